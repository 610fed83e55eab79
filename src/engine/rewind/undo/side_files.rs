//! Undoing changes that were recorded with a database's side files, as if their logs had been folded in.

use std::borrow::Cow;

use anyhow::Result;

use super::context::UndoContext;
use crate::engine::query::{self, FileChange, Point, Run};
use crate::engine::rewind::databases;
use crate::model::{Entry, ProjectPath, StateId};
use crate::worktree::database::{WAL, database_of};

/// Returns the files without any side file. An edit of a log becomes an edit of its database.
pub(super) fn without_side_files<'f>(
    context: &mut UndoContext,
    files: impl Iterator<Item = &'f FileChange>,
) -> Result<Vec<Cow<'f, FileChange>>> {
    let mut kept = Vec::new();
    let mut logs = Vec::new();
    for file in files {
        let is_side_file =
            |run: &Run| databases::is_side_file(context.snapshot, &file.path, run.state);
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
            first = first.min(start_of(context, file)?);
        }
        let before = query::state_before(context.snapshot, &Point::State(first))?;
        let run = Run {
            before: folded(context, &database, &log.path, before)?,
            after: folded(context, &database, &log.path, last)?,
            state: last,
        };
        if run.before != run.after {
            kept.push(Cow::Owned(FileChange { path: database, runs: vec![run], ..*log }));
        }
    }
    Ok(kept)
}

/// Returns the state of the first edit in a file's first run.
fn start_of(context: &UndoContext, file: &FileChange) -> Result<StateId> {
    let run = file.runs[0];
    let mut start = run.state;
    for row in query::edits_of(
        context.snapshot,
        &file.path,
        StateId::FIRST,
        crate::store::Order::Descending,
    )? {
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
    context: &mut UndoContext,
    database: &ProjectPath,
    log: &ProjectPath,
    state: StateId,
) -> Result<Option<Entry>> {
    Ok(match databases::with_recorded_log(context.snapshot, log, state)? {
        Some((_, entry, bytes)) => Some(context.make(bytes, entry)),
        None => query::slot_at(context.snapshot, database, state)?.entry(),
    })
}
