//! Reads states, their edits, and the tree at each.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use anyhow::Result;

use super::current_tree;
use crate::model::{
    ContentHash, Edit, Error, ErrorKind, Head, Hint, ProjectPath, Slot, State, StateId, Tree,
    digest,
};
use crate::store::{self, Order, Snapshot, tables};

/// Returns the head, which names the current state and branch.
pub fn get_head(snapshot: &Snapshot) -> Result<Head> {
    find_head(snapshot)?.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, "the first snapshot is not finished")
            .hint(Hint::advice("run `whydid init` to finish it"))
            .into()
    })
}

/// Returns the head, or `None` until the first snapshot is finished.
pub fn find_head(snapshot: &Snapshot) -> Result<Option<Head>> {
    snapshot.cell(tables::HEAD)
}

/// Returns the state with this id.
pub fn get_state(snapshot: &Snapshot, id: StateId) -> Result<State> {
    find_state(snapshot, id)?
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no state {id}")).into())
}

/// Returns the state with this id, or `None` if it is not in the history.
pub fn find_state(snapshot: &Snapshot, id: StateId) -> Result<Option<State>> {
    snapshot.get(tables::STATES, &id)
}

/// Returns the id of the state just before `id` in time. The first snapshot has none.
pub fn previous_state(snapshot: &Snapshot, id: StateId) -> Result<Option<StateId>> {
    let previous = states_in(snapshot, ..id, Order::Descending)?.next().transpose()?;
    Ok(previous.map(|state| state.id))
}

/// Returns all states, oldest first.
pub fn all_states(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<State>>> {
    states_in(snapshot, .., Order::Ascending)
}

/// Returns all states, newest first.
pub fn states_newest_first(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<State>>> {
    states_in(snapshot, .., Order::Descending)
}

/// Returns the states after `from` in time, up to and including `to`.
pub fn states_between(
    snapshot: &Snapshot,
    from: StateId,
    to: StateId,
) -> Result<impl Iterator<Item = Result<State>>> {
    states_in(snapshot, (Bound::Excluded(from), Bound::Included(to)), Order::Ascending)
}

fn states_in(
    snapshot: &Snapshot,
    range: impl RangeBounds<StateId>,
    order: Order,
) -> Result<impl Iterator<Item = Result<State>>> {
    Ok(snapshot.rows(tables::STATES, range, order)?.map(|row| row.map(|(_, state)| state)))
}

/// Returns every edit of one path in the states after `from`, whoever made it.
pub fn edits_of(
    snapshot: &Snapshot,
    path: &ProjectPath,
    from: StateId,
    order: Order,
) -> Result<impl Iterator<Item = Result<(StateId, Edit)>>> {
    let key = digest(&[path.as_bytes()]);
    let range = (key, from.next())..=(key, StateId(u64::MAX));
    let rows = snapshot.rows(tables::FILE_STATES, range, order)?;
    Ok(rows.filter_map(move |row| {
        row.and_then(|((_, state), ())| edit_in(snapshot, state, path)).transpose()
    }))
}

/// Returns a state's edit of one path, with the state's id.
fn edit_in(
    snapshot: &Snapshot,
    state: StateId,
    path: &ProjectPath,
) -> Result<Option<(StateId, Edit)>> {
    Ok(get_state(snapshot, state)?.edit_of(path).map(|edit| (state, edit.clone())))
}

/// Returns what was known of one path at one state.
pub fn slot_at(snapshot: &Snapshot, path: &ProjectPath, state: StateId) -> Result<Slot> {
    match edits_of(snapshot, path, state, Order::Ascending)?.next().transpose()? {
        Some((_, next_edit)) => Ok(next_edit.before),
        None => current_tree::current_files(snapshot).slot(path),
    }
}

/// Returns the paths that differ between two states, each with its slot at `from` and at `to`. The
/// cost grows with the edits between the states, and not with the size of the tree.
pub fn diff_states(
    snapshot: &Snapshot,
    from: StateId,
    to: StateId,
) -> Result<BTreeMap<ProjectPath, (Slot, Slot)>> {
    let mut slots = BTreeMap::new();
    for state in states_between(snapshot, from.min(to), from.max(to))? {
        for edit in state?.edits {
            let (_, later) = slots.entry(edit.path).or_insert((edit.before, edit.after));
            *later = edit.after;
        }
    }
    slots.retain(|_, (earlier, later)| earlier != later);
    if from > to {
        for (earlier, later) in slots.values_mut() {
            std::mem::swap(earlier, later);
        }
    }
    Ok(slots)
}

/// Reads a manifest, which is a whole tree stored as one blob.
pub fn read_manifest(snapshot: &Snapshot, hash: ContentHash) -> Result<Tree> {
    Ok(postcard::from_bytes(&store::read_blob(snapshot, hash)?)?)
}

/// Returns every recorded file at a state.
pub fn tree_at(snapshot: &Snapshot, state: StateId) -> Result<Tree> {
    let (start, mut tree) = nearest_whole_tree(snapshot, state)?;
    for (path, (_, slot)) in diff_states(snapshot, start, state)? {
        match slot.entry() {
            Some(entry) => tree.insert(path, entry),
            None => tree.remove(&path),
        };
    }
    Ok(tree)
}

/// Returns the last manifest at or before a state, with the state that it describes. If that cannot
/// be read, it returns the current tree, from which any state can be reached backwards.
fn nearest_whole_tree(snapshot: &Snapshot, state: StateId) -> Result<(StateId, Tree)> {
    let mut manifests = snapshot.rows(tables::MANIFESTS, ..=state, Order::Descending)?;
    if let Some((manifest_state, hash)) = manifests.next().transpose()?
        && let Ok(tree) = read_manifest(snapshot, hash)
    {
        return Ok((manifest_state, tree));
    }
    Ok((get_head(snapshot)?.state, current_tree::current_tree(snapshot)?))
}
