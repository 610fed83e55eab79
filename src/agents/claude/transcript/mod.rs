//! Follows the transcripts that Claude Code writes anyway, so that it needs no set-up.

pub(super) mod evidence;
mod location;
pub(in crate::agents) mod reader;
mod record;
mod session;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use crate::agents::log::{Log, LogChange, LogFile, LogUpdate};
use crate::model::{Time, TranscriptCursor, UserDirs};

/// Stands for Claude Code's log: a file of JSON lines for each session and each subagent.
pub struct Transcripts;

impl Log for Transcripts {
    fn root(&self, user: &UserDirs) -> PathBuf {
        location::projects_dir(user)
    }

    fn parent_dirs(&self, user: &UserDirs) -> Vec<PathBuf> {
        // Until Claude Code first runs, neither `projects` nor its own directory exists.
        let projects = location::projects_dir(user);
        let mut dirs: Vec<_> = projects.ancestors().take(3).map(Path::to_owned).collect();
        dirs.reverse();
        dirs
    }

    fn dirs(&self, user: &UserDirs, session_roots: &[PathBuf]) -> Vec<PathBuf> {
        location::dirs(user, session_roots)
    }

    fn files(&self, dir: &Path, since: Time) -> Vec<LogFile> {
        location::files(dir, since)
    }

    fn classify(&self, root: &Path, path: &Path, session_roots: &[PathBuf]) -> LogChange {
        let Ok(below_root) = path.strip_prefix(root) else { return LogChange::Unrelated };
        if let Some(dir) = below_root.iter().next().map(Path::new)
            && !session_roots.iter().any(|session_root| location::may_belong(dir, session_root))
        {
            return LogChange::Unrelated;
        }
        if location::has_transcript_name(path) {
            LogChange::Transcript
        } else if path.is_dir() {
            LogChange::Directory
        } else {
            LogChange::Unrelated
        }
    }

    fn read(
        &self,
        path: &Path,
        cursor: &mut TranscriptCursor,
        user: &UserDirs,
        is_ours: &dyn Fn(&Path) -> bool,
    ) -> io::Result<LogUpdate> {
        let mut update = reader::read(path, cursor, is_ours)?;
        // The transcript was found in this directory, so the session had its settings and its login.
        for report in &mut update.routes {
            report.evidence.folders.insert(user.claude.to_string_lossy().into_owned());
        }
        Ok(update)
    }
}
