//! Proposes to undo a change's lines in another file, to which later work has moved them.

use anyhow::Result;

use super::ground::Ground;
use super::tracks::Track;
use crate::model::{ChangeId, Entry, ProjectPath};
use crate::text;

/// Each is read and merged.
const MOST_TRIED: usize = 40;

pub(super) struct Elsewhere {
    /// The file that the lines left, with its other hunks undone.
    pub home: Option<Entry>,
    pub path: ProjectPath,
    pub entry: Entry,
}

impl Ground<'_> {
    /// `is_free` says whether the undo leaves a file alone otherwise.
    pub(super) fn find_elsewhere(
        &mut self,
        track: &Track,
        now: Option<Entry>,
        blockers: &[ChangeId],
        is_free: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Option<Elsewhere>> {
        let [run] = track.runs[..] else { return Ok(None) };
        let mut candidates = Vec::new();
        for id in blockers.iter().take(MOST_TRIED) {
            let files = self.history.files(&self.history.change(*id)?)?.into_iter();
            let is_alike =
                |path: &ProjectPath| path.extension() == track.path.extension() && is_free(path);
            candidates.extend(files.map(|file| file.path).filter(is_alike));
        }
        candidates.sort();
        candidates.dedup();
        let (before, after, left) =
            (self.read(run.before)?, self.read(run.after)?, self.read(now)?);
        let mut found = Vec::new();
        for path in candidates.into_iter().take(MOST_TRIED) {
            let Some(other) = self.slot(&path)?.entry() else { continue };
            let texts = [&before[..], &after, &left, &self.read(Some(other))?];
            if let Some((home, away)) = text::undo_across(&track.path, texts) {
                let home = now.map(|like| self.make(home, like));
                found.push(Elsewhere { home, path, entry: self.make(away, other) });
            }
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }
}
