//! Undoes changes that were recorded with a database's side files, as if the logs had been folded in.

use std::borrow::Cow;

use anyhow::Result;

use super::context::UndoContext;
use crate::engine::query::{self, EditRun, FileChange, Point};
use crate::engine::rewind::recorded_logs;
use crate::model::{Entry, ProjectPath, StateId};
use crate::store::{Order, Snapshot};
use crate::worktree::database::{WAL_SUFFIX, database_of};

/// Returns the files without any side file. An edit of a log becomes an edit of its database.
pub(super) fn without_side_files<'a>(
    context: &mut UndoContext,
    files: impl Iterator<Item = &'a FileChange>,
) -> Result<Vec<Cow<'a, FileChange>>> {
    let mut kept = Vec::new();
    let mut logs = Vec::new();
    for file in files {
        if !is_side_file(context.snapshot, file) {
            kept.push(Cow::Borrowed(file));
        } else if let Some(database) = file.path.as_bytes().strip_suffix(WAL_SUFFIX) {
            logs.push((ProjectPath::new(database), file));
        }
    }
    for (database, log) in logs {
        let index = kept.iter().position(|file| file.path == database);
        let database_edits = index.map(|index| kept.remove(index));
        if let Some(run) = folded_run(context, &database, database_edits.as_deref(), log)? {
            let folded = FileChange { path: database, runs: vec![run], inferred: log.inferred };
            kept.push(Cow::Owned(folded));
        }
    }
    Ok(kept)
}

fn is_side_file(snapshot: &Snapshot, file: &FileChange) -> bool {
    database_of(file.path.name()).is_some()
        && file.runs.iter().any(|run| recorded_logs::is_side_file(snapshot, &file.path, run.state))
}

/// Returns one run of a database that spans the edits of its own file and of its log. It returns
/// `None` if they leave the database as it was.
fn folded_run(
    context: &mut UndoContext,
    database: &ProjectPath,
    database_edits: Option<&FileChange>,
    log: &FileChange,
) -> Result<Option<EditRun>> {
    let files: Vec<_> = database_edits.into_iter().chain([log]).collect();
    let states = files.iter().flat_map(|file| &file.runs).map(|run| run.state);
    let Some(last_state) = states.max() else { return Ok(None) };
    let mut first_state = last_state;
    for file in files {
        first_state = first_state.min(first_edit_state(context.snapshot, file)?);
    }
    let state_before = query::state_before(context.snapshot, &Point::State(first_state))?;
    let before = folded_entry(context, database, &log.path, state_before)?;
    let after = folded_entry(context, database, &log.path, last_state)?;
    Ok((before != after).then_some(EditRun { before, after, state: last_state }))
}

/// Returns the state of the first edit in a file's first run. A run itself names only its last.
fn first_edit_state(snapshot: &Snapshot, file: &FileChange) -> Result<StateId> {
    let run = file.runs[0];
    let mut first = run.state;
    for row in query::edits_of(snapshot, &file.path, StateId::FIRST, Order::Descending)? {
        let (state, edit) = row?;
        if state <= run.state {
            first = state;
            if edit.before.entry() == run.before {
                break;
            }
        }
    }
    Ok(first)
}

/// Returns a database as it was at a state, with its log folded in.
fn folded_entry(
    context: &mut UndoContext,
    database: &ProjectPath,
    log: &ProjectPath,
    state: StateId,
) -> Result<Option<Entry>> {
    Ok(match recorded_logs::fold_log(context.snapshot, log, state)? {
        Some(folded) => Some(context.new_entry(folded.bytes, folded.entry)),
        None => query::slot_at(context.snapshot, database, state)?.entry(),
    })
}
