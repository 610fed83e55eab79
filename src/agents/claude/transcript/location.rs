//! Where Claude Code keeps a project's transcripts.
//!
//! A session's is `projects/NAME/SESSION.jsonl`, where NAME encodes the directory in which the
//! session started. Those of its subagents are below `projects/NAME/SESSION/subagents/`.

use std::fs::{self, DirEntry};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agents::log::LogFile;
use crate::model::{Time, UserDirs};

/// The length at which Claude Code cuts a directory's name, and appends a hash.
const NAME_LIMIT: usize = 200;
/// How long a background subagent may go on writing after its session last did.
const SUBAGENT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// Unicode's combining accents.
const COMBINING_ACCENTS: Range<u16> = 0x300..0x370;

/// Returns the directory that has the transcripts of all projects.
pub fn projects_dir(user: &UserDirs) -> PathBuf {
    user.claude.join("projects")
}

/// Returns the directories that can hold transcripts of sessions started in or below any of `roots`.
pub fn dirs(user: &UserDirs, roots: &[PathBuf]) -> Vec<PathBuf> {
    let root_names: Vec<_> = roots.iter().map(|root| encoded_name(root)).collect();
    let mut dirs = Vec::new();
    for entry in entries(&projects_dir(user)) {
        let name = entry.file_name();
        if root_names.iter().any(|root_name| is_at_or_below(name.as_encoded_bytes(), root_name)) {
            dirs.push(entry.path());
        }
    }
    dirs
}

/// Returns whether a directory in [`projects_dir`] is one of the [`dirs`] of `root`, by its name.
pub fn may_belong(dir: &Path, root: &Path) -> bool {
    dir.file_name().is_some_and(|name| is_at_or_below(name.as_encoded_bytes(), &encoded_name(root)))
}

/// Returns whether a path has the extension of a transcript.
pub fn has_transcript_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

/// Returns the transcripts in `dir` that were modified at or after `since`.
///
/// Sessions come oldest first, so that an original precedes its forks. Each is followed by its
/// subagents.
pub fn files(dir: &Path, since: Time) -> Vec<LogFile> {
    let mut sessions: Vec<_> = entries(dir)
        .filter_map(|entry| DatedFile::if_modified_since(&entry, since - SUBAGENT_LIFETIME))
        .collect();
    sessions.sort();
    let mut found = Vec::new();
    for session in sessions {
        let subagents_dir = session.path.with_extension("").join("subagents");
        if session.modified >= since {
            found.push(session);
        }
        add_subagent_files(&subagents_dir, since, &mut found);
    }
    found.into_iter().map(|file| LogFile { path: file.path, length: file.length }).collect()
}

/// Holds a transcript's path and metadata. The order of the fields sorts the oldest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DatedFile {
    created: Time,
    modified: Time,
    path: PathBuf,
    length: u64,
}

impl DatedFile {
    /// Returns the entry's metadata if it is a transcript that was modified at or after `since`.
    fn if_modified_since(entry: &DirEntry, since: Time) -> Option<Self> {
        let path = entry.path();
        if !has_transcript_name(&path) {
            return None;
        }
        let metadata = entry.metadata().ok()?;
        let modified = Time::from(metadata.modified().ok()?);
        if !metadata.is_file() || modified < since {
            return None;
        }
        let created = metadata.created().map_or(modified, Time::from);
        Some(Self { created, modified, path, length: metadata.len() })
    }
}

/// Adds the transcripts at any depth below `dir` that were modified at or after `since`.
fn add_subagent_files(dir: &Path, since: Time, found: &mut Vec<DatedFile>) {
    for entry in entries(dir) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_subagent_files(&entry.path(), since, found);
        } else if let Some(file) = DatedFile::if_modified_since(&entry, since) {
            found.push(file);
        }
    }
}

/// Lists a directory, and leaves out what cannot be read.
fn entries(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

/// Returns the name under which Claude Code files the sessions that started in `start_dir`,
/// without the hash that follows a cut.
fn encoded_name(start_dir: &Path) -> Vec<u8> {
    let mut name = Vec::new();
    for unit in start_dir.to_string_lossy().encode_utf16() {
        // On macOS Claude Code first joins each accent to its character.
        if cfg!(target_os = "macos") && COMBINING_ACCENTS.contains(&unit) {
            name.pop();
        }
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => name.push(byte),
            _ => name.push(b'-'),
        }
    }
    name.truncate(NAME_LIMIT);
    name
}

/// Returns whether the encoded `name` can be that of the root or of a directory below it.
/// Case is ignored, because a Windows drive letter comes in either.
fn is_at_or_below(name: &[u8], root_name: &[u8]) -> bool {
    let Some((start, rest)) = name.split_at_checked(root_name.len()) else { return false };
    let is_at_separator = rest.is_empty() || rest.starts_with(b"-") || start.ends_with(b"-");
    is_at_separator && start.eq_ignore_ascii_case(root_name)
}
