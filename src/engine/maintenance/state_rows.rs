//! Removes and rewrites states along with their index rows, and finds those that must stay.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::engine::query;
use crate::model::{ContentHash, Edit, State, StateId, digest};
use crate::store::{Order, Snapshot, Writer, tables};

/// Returns the contents on the two sides of an edit.
pub(super) fn hashes_of(edit: &Edit) -> impl Iterator<Item = ContentHash> + use<> {
    [edit.before, edit.after].into_iter().filter_map(|slot| Some(slot.entry()?.hash))
}

/// Returns the keys that a state has in the index of each file's states.
pub(super) fn file_state_keys(state: &State) -> impl Iterator<Item = (u64, StateId)> {
    state.edits.iter().map(|edit| (digest(&[edit.path.as_bytes()]), state.id))
}

/// Returns the states that a milestone, a branch or an unfinished operation names.
pub(super) fn pinned_states(snapshot: &Snapshot) -> Result<BTreeSet<StateId>> {
    let mut pinned = BTreeSet::new();
    for table in [tables::MILESTONES, tables::BRANCHES] {
        for row in snapshot.rows(table, .., Order::Ascending)? {
            let (_, state) = row?;
            pinned.insert(state);
        }
    }
    for unfinished in query::all_unfinished(snapshot)? {
        if let Some(graft) = unfinished.rest.graft {
            pinned.insert(graft.parent);
        }
    }
    Ok(pinned)
}

/// Returns the states that restores and forks after the state `from` went back to.
pub(super) fn restore_targets_after(
    snapshot: &Snapshot,
    from: StateId,
) -> Result<BTreeSet<StateId>> {
    let mut targets = BTreeSet::new();
    let mut previous = from;
    for state in query::states_between(snapshot, from, StateId(u64::MAX))? {
        let state = state?;
        if let Some(parent) = state.parent
            && parent != previous
        {
            targets.insert(parent);
        }
        previous = state.id;
    }
    Ok(targets)
}

/// Stores a state and its index rows.
pub(super) fn put_state(writer: &mut Writer, state: &State) -> Result<()> {
    for key in file_state_keys(state) {
        writer.put(tables::FILE_STATES, &key, &())?;
    }
    writer.put(tables::STATES, &state.id, state)
}

/// Stores a state in the place of `old`, which has the same id and other edits.
pub(super) fn replace_state(writer: &mut Writer, old: &State, new: &State) -> Result<()> {
    remove_index_rows(writer, old);
    put_state(writer, new)
}

/// Removes a state, its index rows and its manifest.
pub(super) fn remove_state(writer: &mut Writer, state: &State) {
    remove_index_rows(writer, state);
    writer.remove(tables::STATES, &state.id);
    writer.remove(tables::MANIFESTS, &state.id);
}

fn remove_index_rows(writer: &mut Writer, state: &State) {
    for key in file_state_keys(state) {
        writer.remove(tables::FILE_STATES, &key);
    }
}
