//! Undoing changes that were recorded with a database's side files, as if their logs had been folded in.

use std::borrow::Cow;

use anyhow::Result;

use super::ground::Ground;
use crate::engine::{FileChange, Point, Run};
use crate::model::{Entry, ProjectPath, StateId};
use crate::worktree::database::{WAL, database_of};

impl Ground<'_> {
    /// Returns the files without any side file. An edit of a log becomes an edit of its database.
    pub(super) fn without_side_files<'f>(
        &mut self,
        files: impl Iterator<Item = &'f FileChange>,
    ) -> Result<Vec<Cow<'f, FileChange>>> {
        let mut kept = Vec::new();
        let mut logs = Vec::new();
        for file in files {
            let is_side_file = |run: &Run| self.history.is_side_file(&file.path, run.state);
            if database_of(file.path.name()).is_none() || !file.runs.iter().any(is_side_file) {
                kept.push(Cow::Borrowed(file));
            } else if let Some(database) = file.path.as_bytes().strip_suffix(WAL) {
                logs.push((ProjectPath::new(database), file));
            }
        }
        for (database, log) in logs {
            let own = kept.iter().position(|file| file.path == database).map(|at| kept.remove(at));
            let runs: Vec<_> = own.iter().flat_map(|file| &file.runs).chain(&log.runs).collect();
            let Some(last) = runs.iter().map(|run| run.state).max() else { continue };
            let mut first = last;
            for file in own.as_deref().into_iter().chain([log]) {
                first = first.min(self.start_of(file)?);
            }
            let before = self.history.state_before(&Point::State(first))?;
            let run = Run {
                before: self.folded(&database, &log.path, before)?,
                after: self.folded(&database, &log.path, last)?,
                state: last,
            };
            if run.before != run.after {
                kept.push(Cow::Owned(FileChange { path: database, runs: vec![run], ..*log }));
            }
        }
        Ok(kept)
    }

    /// Returns the state of the first edit in a file's first run.
    fn start_of(&self, file: &FileChange) -> Result<StateId> {
        let run = file.runs[0];
        let mut start = run.state;
        for row in
            self.history.edits_of(&file.path, StateId::FIRST, crate::engine::Order::Descending)?
        {
            let (state, edit) = row?;
            if state <= run.state {
                start = state;
                if edit.before.entry() == run.before {
                    break;
                }
            }
        }
        Ok(start)
    }

    fn folded(
        &mut self,
        database: &ProjectPath,
        log: &ProjectPath,
        state: StateId,
    ) -> Result<Option<Entry>> {
        Ok(match self.history.with_recorded_log(log, state)? {
            Some((_, entry, bytes)) => Some(self.make(bytes, entry)),
            None => self.history.slot_at(database, state)?.entry(),
        })
    }
}
