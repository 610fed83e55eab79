//! Drops the states between consecutive edits of one change. Its diff and its undo stay the same.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::state_rows;
use crate::engine::query;
use crate::engine::record::{self, Transaction};
use crate::model::{Cause, Change, ChangeId, Edit, ProjectPath, State, StateId, Time};
use crate::store::{Writer, tables};

/// Thins every change's states from before a time, commits, and returns how many were dropped. The
/// state saved before an undo or a restore stays, since the next edit is another change's.
pub(super) fn thin_states(tx: &mut Transaction, before: Time) -> Result<usize> {
    let mut pinned = state_rows::pinned_states(tx.snapshot())?;
    pinned.extend(state_rows::restore_targets_after(tx.snapshot(), StateId::FIRST)?);
    pinned.extend(record::tested_states(tx.snapshot())?);

    let ids: Vec<_> = query::change_ids(tx.snapshot())?.collect::<Result<_>>()?;
    let mut dropped = 0;
    for id in ids {
        let change = query::get_change(tx.snapshot(), id)?;
        if change.states.len() > 1 && !matches!(change.cause, Cause::Operation(_)) {
            dropped += thin_change(&mut tx.writer, change, before, &pinned)?;
        }
    }
    tx.commit()?;
    Ok(dropped)
}

/// Merges each stretch of a change's states into its last one, and returns how many were dropped.
fn thin_change(
    writer: &mut Writer,
    mut change: Change,
    before: Time,
    pinned: &BTreeSet<StateId>,
) -> Result<usize> {
    let mut states = Vec::new();
    for id in &change.states {
        states.push(query::get_state(writer.snapshot(), *id)?);
    }
    let may_merge = |state: &State| state.time < before && is_wholly_by(state, change.id);
    let stretches = states.chunk_by(|earlier, later| {
        may_merge(earlier)
            && may_merge(later)
            && later.parent == Some(earlier.id)
            && !pinned.contains(&earlier.id)
    });
    let mut dropped = BTreeSet::new();
    for stretch in stretches {
        let [first, .., last] = stretch else { continue };
        let merged = State {
            parent: first.parent,
            unwatched_since: stretch.iter().find_map(|state| state.unwatched_since),
            edits: merged_edits(stretch),
            ..last.clone()
        };
        for state in &stretch[..stretch.len() - 1] {
            state_rows::remove_state(writer, state);
            dropped.insert(state.id);
        }
        state_rows::replace_state(writer, last, &merged)?;
    }
    if !dropped.is_empty() {
        change.states.retain(|state| !dropped.contains(state));
        writer.put(tables::CHANGES, &change.id, &change)?;
    }
    Ok(dropped.len())
}

/// Returns whether a state has edits, and one change made them all.
fn is_wholly_by(state: &State, change: ChangeId) -> bool {
    !state.edits.is_empty() && state.edits.iter().all(|edit| edit.change() == Some(change))
}

/// Returns the edits of consecutive states, as one state would have them. A merged edit counts as
/// inferred if any of its parts does.
fn merged_edits(states: &[State]) -> Vec<Edit> {
    let mut by_path: BTreeMap<ProjectPath, Edit> = BTreeMap::new();
    for mut edit in states.iter().flat_map(|state| state.edits.iter().cloned()) {
        if let Some(earlier) = by_path.remove(&edit.path) {
            edit.before = earlier.before;
            edit.label = earlier.label.filter(|label| label.inferred).or(edit.label);
        }
        by_path.insert(edit.path.clone(), edit);
    }
    by_path.into_values().filter(|edit| edit.before != edit.after).collect()
}
