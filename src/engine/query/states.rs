//! Reading states and the trees at them.

use std::collections::BTreeMap;
use std::ops::Bound;

use anyhow::{Context, Result};

use super::current_tree;
use crate::model::{ContentHash, Edit, Head, ProjectPath, Slot, State, StateId, Tree, digest};
use crate::store::{self, Order, Snapshot, tables};

pub fn get_head(snapshot: &Snapshot) -> Result<Head> {
    snapshot
        .cell(tables::HEAD)?
        .context("the first snapshot is not finished\nhint: run `whydid init` to finish it")
}

pub fn get_state(snapshot: &Snapshot, id: StateId) -> Result<State> {
    snapshot.get(tables::STATES, &id)?.with_context(|| format!("there is no state {id}"))
}

/// The states after `from` in time, up to and including `to`.
pub fn states_between(
    snapshot: &Snapshot,
    from: StateId,
    to: StateId,
) -> Result<impl Iterator<Item = Result<State>>> {
    let range = (Bound::Excluded(from), Bound::Included(to));
    Ok(snapshot.rows(tables::STATES, range, Order::Ascending)?.map(|row| Ok(row?.1)))
}

/// Every edit of one path in the states after `from`, by whomever.
pub fn edits_of(
    snapshot: &Snapshot,
    path: &ProjectPath,
    from: StateId,
    order: Order,
) -> Result<impl Iterator<Item = Result<(StateId, Edit)>>> {
    let key = digest(&[path.as_bytes()]);
    let ids =
        snapshot.rows(tables::FILE_STATES, (key, from.next())..=(key, StateId(u64::MAX)), order)?;
    let edit = |id| Ok(get_state(snapshot, id)?.edit_of(path).map(|edit| (id, edit.clone())));
    Ok(ids.filter_map(move |row| row.and_then(|((_, id), ())| edit(id)).transpose()))
}

/// One path at one state.
pub fn slot_at(snapshot: &Snapshot, path: &ProjectPath, state: StateId) -> Result<Slot> {
    match edits_of(snapshot, path, state, Order::Ascending)?.next().transpose()? {
        Some((_, next)) => Ok(next.before),
        None => current_tree::current_files(snapshot).slot(path),
    }
}

/// The paths that differ between two states, as at `from` and as at `to`. It costs what was
/// edited between them, whatever the tree's size.
pub fn diff_states(
    snapshot: &Snapshot,
    from: StateId,
    to: StateId,
) -> Result<BTreeMap<ProjectPath, (Slot, Slot)>> {
    let mut slots = BTreeMap::new();
    for state in states_between(snapshot, from.min(to), from.max(to))? {
        for edit in state?.edits {
            slots.entry(edit.path).or_insert((edit.before, edit.after)).1 = edit.after;
        }
    }
    slots.retain(|_, (earlier, later)| earlier != later);
    if from > to {
        slots.values_mut().for_each(|(earlier, later)| std::mem::swap(earlier, later));
    }
    Ok(slots)
}

pub fn read_manifest(snapshot: &Snapshot, hash: ContentHash) -> Result<Tree> {
    Ok(postcard::from_bytes(&store::read_blob(snapshot, hash)?)?)
}

/// Every recorded file at a state.
pub fn tree_at(snapshot: &Snapshot, state: StateId) -> Result<Tree> {
    let nearest =
        snapshot.rows(tables::MANIFESTS, ..=state, Order::Descending)?.next().transpose()?;
    let stored = nearest.and_then(|(at, hash)| Some((at, read_manifest(snapshot, hash).ok()?)));
    // Without its manifest, a tree can still be reached backwards from the present.
    let (start, mut tree): (_, Tree) = match stored {
        Some(stored) => stored,
        None => (get_head(snapshot)?.state, current_tree::current_tree(snapshot)?),
    };
    for (path, (_, slot)) in diff_states(snapshot, start, state)? {
        match slot.entry() {
            Some(entry) => tree.insert(path, entry),
            None => tree.remove(&path),
        };
    }
    Ok(tree)
}
