//! Renames are not recorded. A file was renamed if one much like it came as it went.

use std::rc::Rc;

use anyhow::Result;

use super::context::UndoContext;
use crate::engine::query::{self, RenameCandidates};
use crate::model::{ProjectPath, Slot, StateId};
use crate::store::Order;

/// The names that a file has had since a state, ending with the one that it has now. Just its
/// own if it is still there, or is gone for good.
pub(super) fn names_since(
    context: &mut UndoContext,
    path: &ProjectPath,
    mut since: StateId,
) -> Result<Vec<ProjectPath>> {
    let mut names = vec![path.clone()];
    while let Some(name) = names.last().cloned()
        && context.slot(&name)? == Slot::Absent
    {
        match next_name(context, &name, since)?.filter(|(next, _)| !names.contains(next)) {
            Some((next, state)) => {
                names.push(next);
                since = state;
            }
            None => return Ok(vec![path.clone()]),
        }
    }
    Ok(names)
}

fn next_name(
    context: &mut UndoContext,
    path: &ProjectPath,
    since: StateId,
) -> Result<Option<(ProjectPath, StateId)>> {
    let last = context.edits_of(path, since, Order::Descending)?.next().transpose()?;
    let Some((state, deletion)) = last else { return Ok(None) };
    let Some(entry) = deletion.before.entry() else { return Ok(None) };
    // An agent may write the new file well before it deletes the old one.
    let change = deletion.change().map(|id| query::get_change(context.snapshot, id)).transpose()?;
    for states in [Some(vec![state]), change.map(|change| change.states)].into_iter().flatten() {
        if let Some(found) =
            arrivals_in(context, states)?.best_match(path, entry, |entry| context.read(Some(entry)))
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn arrivals_in(context: &mut UndoContext, states: Vec<StateId>) -> Result<Rc<RenameCandidates>> {
    if let Some(known) = context.arrivals.get(&states) {
        return Ok(known.clone());
    }
    let (mut came, mut departed) = (Vec::new(), Vec::new());
    for &state in &states {
        for edit in query::get_state(context.snapshot, state)?.edits {
            match (edit.before, edit.after) {
                (Slot::Absent, Slot::Present(entry)) => came.push((edit.path, entry, state)),
                (Slot::Present(entry), Slot::Absent) => departed.push(entry.hash),
                _ => {}
            }
        }
    }
    Ok(context
        .arrivals
        .entry(states)
        .or_insert(Rc::new(RenameCandidates::new(came, departed)))
        .clone())
}
