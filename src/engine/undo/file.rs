//! Undoing the runs of one file, newest first, in memory.

use std::collections::HashMap;

use anyhow::Result;

use crate::engine::{FileChange, History, Run};
use crate::model::{ChangeId, ContentHash, Entry, FileKind, ProjectPath};
use crate::store::Order;
use crate::text::{self, Conflict};

type Merged = HashMap<ContentHash, Vec<u8>>;

pub(super) enum Outcome {
    Undone(Option<Entry>),
    Blocked { conflicts: Vec<Conflict>, blockers: Vec<ChangeId> },
}

impl History {
    pub(super) fn undo_file(
        &self,
        file: &FileChange,
        mut now: Option<Entry>,
        merged: &mut Merged,
    ) -> Result<Outcome> {
        for run in file.runs.iter().rev() {
            match self.undo_run(&file.path, run, now, merged)? {
                Ok(entry) => now = entry,
                Err(conflicts) => {
                    return Ok(Outcome::Blocked {
                        conflicts,
                        blockers: self.blockers(&file.path, run)?,
                    });
                }
            }
        }
        Ok(Outcome::Undone(now))
    }

    fn undo_run(
        &self,
        path: &ProjectPath,
        run: &Run,
        now: Option<Entry>,
        merged: &mut Merged,
    ) -> Result<Result<Option<Entry>, Vec<Conflict>>> {
        if let Some(entry) = as_a_whole(run.before, run.after, now) {
            return Ok(Ok(entry));
        }
        let (Some(before), Some(after), Some(now)) = (run.before, run.after, now) else {
            return Ok(Err(Vec::new()));
        };
        let links =
            [before, after, now].iter().filter(|entry| entry.kind == FileKind::Symlink).count();
        let kind = as_a_whole(before.kind, after.kind, now.kind).filter(|_| links == 0);
        let Some(kind) = kind else { return Ok(Err(Vec::new())) };
        if let Some(hash) = as_a_whole(before.hash, after.hash, now.hash) {
            return Ok(Ok(Some(Entry { hash, kind })));
        }
        let read = |entry: Entry| {
            merged
                .get(&entry.hash)
                .map_or_else(|| self.content(entry.hash), |bytes| Ok(bytes.clone()))
        };
        let (before, after, now) = (read(before)?, read(after)?, read(now)?);
        if [&before, &after, &now].iter().any(|bytes| text::is_binary(bytes)) {
            return Ok(Err(Vec::new()));
        }
        let merge = text::undo(path, &before, &after, &now);
        if !merge.conflicts().is_empty() {
            return Ok(Err(merge.conflicts().into_iter().cloned().collect()));
        }
        let bytes = merge.render(false);
        let hash = ContentHash::of(&bytes);
        merged.insert(hash, bytes);
        Ok(Ok(Some(Entry { hash, kind })))
    }

    /// The later changes whose edits each made the run harder to undo.
    fn blockers(&self, path: &ProjectPath, run: &Run) -> Result<Vec<ChangeId>> {
        let (mut blockers, mut disputed) = (Vec::new(), Ok(()));
        for row in self.edits_of(path, run.state, Order::Ascending)? {
            let (_, edit) = row?;
            let outcome = self.undo_run(path, run, edit.after.entry(), &mut Merged::new())?;
            let now = outcome
                .map(drop)
                .map_err(|conflicts| conflicts.into_iter().map(|c| c.current).collect::<Vec<_>>());
            match &now {
                Ok(()) => blockers.clear(),
                Err(lines) if lines.is_empty() || now != disputed => {
                    blockers.extend(edit.change().filter(|id| !blockers.contains(id)));
                }
                Err(_) => {}
            }
            disputed = now;
        }
        Ok(blockers)
    }
}

/// Undoes `before` to `after` in a value that cannot be split. `None` if it has changed again since.
fn as_a_whole<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after { Some(before) } else { (now == before || before == after).then_some(now) }
}
