//! Follows a file through the renames that later work has made.
//!
//! Renames are not recorded. A file was renamed if one much like it was created as it was deleted.

use std::rc::Rc;

use anyhow::Result;

use super::context::UndoContext;
use crate::engine::query::{self, EditRun, RenameCandidates};
use crate::model::{ProjectPath, Slot, StateId};
use crate::store::Order;

/// Holds the names that one file has had.
pub(super) struct Names {
    pub current: ProjectPath,
    /// The names before the current one, oldest first.
    pub earlier: Vec<ProjectPath>,
}

/// Returns the names that a file has had since the last of its `runs`. That is only `path` if the
/// file is still there, or is gone for good.
pub(super) fn follow_renames(
    context: &mut UndoContext,
    path: &ProjectPath,
    runs: &[EditRun],
) -> Result<Names> {
    let not_renamed = || Names { current: path.clone(), earlier: Vec::new() };
    let Some(last_run) = runs.last().filter(|run| run.after.is_some()) else {
        return Ok(not_renamed());
    };
    let mut names = not_renamed();
    let mut since = last_run.state;
    while context.slot(&names.current)? == Slot::Absent {
        let Some((next, state)) = next_name(context, &names.current, since)? else {
            return Ok(not_renamed());
        };
        if next == names.current || names.earlier.contains(&next) {
            return Ok(not_renamed());
        }
        names.earlier.push(std::mem::replace(&mut names.current, next));
        since = state;
    }
    Ok(names)
}

/// Returns the name that a file got when it was deleted after `since`, and the state in which it did.
fn next_name(
    context: &mut UndoContext,
    path: &ProjectPath,
    since: StateId,
) -> Result<Option<(ProjectPath, StateId)>> {
    let last_edit = context.edits_of(path, since, Order::Descending)?.next().transpose()?;
    let Some((state, deletion)) = last_edit else { return Ok(None) };
    let Some(entry) = deletion.before.entry() else { return Ok(None) };
    let mut searched = vec![vec![state]];
    // An agent may write the new file well before it deletes the old one.
    if let Some(change) = deletion.change() {
        searched.push(query::get_change(context.snapshot, change)?.states);
    }
    for states in searched {
        let created = files_created_in(context, states)?;
        if let Some(found) = created.best_match(path, entry, |entry| context.read(Some(entry))) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Returns the files that were created in some states, from the context's cache if they are there.
fn files_created_in(
    context: &mut UndoContext,
    states: Vec<StateId>,
) -> Result<Rc<RenameCandidates>> {
    if let Some(cached) = context.rename_cache.get(&states) {
        return Ok(cached.clone());
    }
    let mut created = Vec::new();
    let mut deleted_contents = Vec::new();
    for &state in &states {
        for edit in query::get_state(context.snapshot, state)?.edits {
            match (edit.before, edit.after) {
                (Slot::Absent, Slot::Present(entry)) => created.push((edit.path, entry, state)),
                (Slot::Present(entry), Slot::Absent) => deleted_contents.push(entry.hash),
                _ => {}
            }
        }
    }
    let candidates = Rc::new(RenameCandidates::new(created, deleted_contents));
    context.rename_cache.insert(states, candidates.clone());
    Ok(candidates)
}
