//! Drops old changes, when the user asks.
//!
//! The oldest state that stays becomes the first snapshot. Milestones, branch tips and the states
//! that later restores went to stay too, each as one change that merges all since the one before.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::{preconditions, prune_turns, state_rows};
use crate::engine::query;
use crate::engine::record::{self, Transaction};
use crate::model::{Cause, Change, ChangeId, Edit, Label, State, StateId, Time, Tree};
use crate::store::{self, Order, Snapshot, Writer, tables};

/// The message of a change that stands for pruned ones. The stored format has no other mark for it.
const MERGED_MESSAGE: &str = "older changes, merged by gc";

/// Holds how much a prune dropped.
pub(super) struct Pruned {
    pub changes: usize,
    pub turns: usize,
}

/// Drops the changes and turns from before a time, and commits.
pub(super) fn prune(tx: &mut Transaction, before: Time) -> Result<Pruned> {
    preconditions::ensure_nothing_unfinished(tx.snapshot())?;
    let changes = changes_before(tx.snapshot(), before)?;
    if !changes.is_empty() {
        let cut = cut_before(tx.snapshot(), before)?;
        drop_changes(tx, &changes, cut)?;
    }
    let dropped: HashSet<_> = changes.iter().map(|change| change.id).collect();
    drop_dead_forwards(&mut tx.writer)?;
    record::drop_notices(tx, &dropped)?;
    record::drop_summaries(tx, &dropped)?;
    let turns = prune_turns::prune_turns(tx, &dropped, before)?;
    tx.commit()?;
    Ok(Pruned { changes: changes.len(), turns })
}

/// Returns the changes that pruning at `time` would drop, oldest first.
pub fn changes_before(snapshot: &Snapshot, time: Time) -> Result<Vec<Change>> {
    let end = (cut_before(snapshot, time)?.next(), Time::default(), ChangeId::default());
    let mut changes = Vec::new();
    for id in query::change_ids_in(snapshot, ..end, Order::Ascending)? {
        let change = query::get_change(snapshot, id?)?;
        if !matches!(change.cause, Cause::Init { .. }) {
            changes.push(change);
        }
    }
    // If all that is left is what an earlier gc kept for the pinned states, there is nothing to gain.
    let pinned = state_rows::pinned_states(snapshot)?;
    let would_be_made_again = changes.iter().enumerate().all(|(index, change)| {
        let leads_to_cut = index + 1 == changes.len() && !pinned.is_empty();
        is_merged_by_gc(change) && (leads_to_cut || pinned.contains(&change.last_state()))
    });
    Ok(if would_be_made_again { Vec::new() } else { changes })
}

fn is_merged_by_gc(change: &Change) -> bool {
    change.message.as_deref() == Some(MERGED_MESSAGE)
}

/// Returns the last state before `time` that leaves no change partly on either side of it.
fn cut_before(snapshot: &Snapshot, time: Time) -> Result<StateId> {
    let mut cut = StateId::FIRST;
    for state in query::all_states(snapshot)? {
        let state = state?;
        if state.time >= time {
            break;
        }
        cut = state.id;
    }
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if change.last_state() <= cut {
            break;
        }
        let before_change = query::previous_state(snapshot, change.first_state())?;
        cut = cut.min(before_change.unwrap_or(StateId::FIRST));
    }
    Ok(cut)
}

/// Drops these changes, which are all that end by the state `cut`, along with their states.
fn drop_changes(tx: &mut Transaction, changes: &[Change], cut: StateId) -> Result<()> {
    let mut kept = state_rows::pinned_states(tx.snapshot())?;
    kept.extend(state_rows::restore_targets_after(tx.snapshot(), cut)?);
    kept.retain(|state| *state < cut);
    kept.insert(cut);
    for change in changes {
        record::unlist_change(&mut tx.writer, change.order_key())?;
        tx.writer.remove(tables::CHANGES, &change.id);
    }
    keep_only_states(tx, &kept)?;
    // The first state now has another tree, so a result on it does not hold.
    record::retain_test_results(tx, |state| {
        state > cut || (state > StateId::FIRST && kept.contains(&state))
    })?;
    let start = query::get_state(tx.snapshot(), StateId::FIRST)?.time;
    record::drop_deleted_dirs(tx, start)
}

/// Drops every state before the last of `kept` that is not one of them.
fn keep_only_states(tx: &mut Transaction, kept: &BTreeSet<StateId>) -> Result<()> {
    let Some(&oldest_id) = kept.first() else { return Ok(()) };
    let cut = kept.last().copied().unwrap_or(oldest_id);
    let oldest_tree = query::tree_at(tx.snapshot(), oldest_id)?;
    let oldest = query::get_state(tx.snapshot(), oldest_id)?;
    let first = State { id: StateId::FIRST, parent: None, edits: Vec::new(), ..oldest.clone() };
    let mut rewritten = Vec::new();
    if oldest_id != first.id {
        // The oldest state keeps its own id too, since something may name it.
        rewritten.push(State { parent: Some(first.id), edits: Vec::new(), ..oldest });
    }
    for (&parent, &id) in kept.iter().zip(kept.iter().skip(1)) {
        rewritten.push(state_following(tx.snapshot(), parent, id)?);
    }

    remove_states_up_to(&mut tx.writer, cut)?;
    replace_first_snapshot(tx, &first, &oldest_tree)?;
    for state in rewritten {
        put_as_merged_change(tx, state)?;
    }
    Ok(())
}

/// Returns the state `id` as it would be if it directly followed `parent`, with unlabelled edits.
fn state_following(snapshot: &Snapshot, parent: StateId, id: StateId) -> Result<State> {
    let state = query::get_state(snapshot, id)?;
    let edits = query::diff_states(snapshot, parent, id)?
        .into_iter()
        .map(|(path, (before, after))| Edit::new(path, before, after, state.time))
        .collect();
    Ok(State { parent: Some(parent), edits, unwatched_since: None, ..state })
}

/// Removes the states after the first snapshot, up to and including `last`. It reads them one at a
/// time, so that they need not all be in memory.
fn remove_states_up_to(writer: &mut Writer, last: StateId) -> Result<()> {
    let mut removed = StateId::FIRST;
    loop {
        let next = query::states_between(writer.snapshot(), removed, last)?.next().transpose()?;
        let Some(state) = next else { return Ok(()) };
        state_rows::remove_state(writer, &state);
        removed = state.id;
    }
}

/// Stores a new first state with its tree, and makes the first snapshot's change agree with it.
fn replace_first_snapshot(tx: &mut Transaction, first: &State, tree: &Tree) -> Result<()> {
    let manifest = store::put_blob(&tx.writer, &postcard::to_stdvec(tree)?, None)?;
    tx.writer.put(tables::MANIFESTS, &first.id, &manifest)?;
    tx.writer.put(tables::STATES, &first.id, first)?;
    let old = query::change_at(tx.snapshot(), first.id)?;
    let cause = Cause::Init { files: tree.len() as u64 };
    record::put_change(tx, Some(&old), &Change { cause, time: first.time, ..old.clone() })
}

/// Stores a rewritten state, and gives its edits to a new change that stands for the pruned ones.
fn put_as_merged_change(tx: &mut Transaction, mut state: State) -> Result<()> {
    if state.edits.iter().any(Edit::is_observed) {
        let change = Change {
            states: vec![state.id],
            message: Some(MERGED_MESSAGE.into()),
            time: state.time,
            ..record::new_change(tx, Cause::Hand)
        };
        for edit in state.edits.iter_mut().filter(|edit| edit.is_observed()) {
            edit.label = Some(Label { change: change.id, inferred: false });
        }
        record::put_change(tx, None, &change)?;
    }
    state_rows::put_state(&mut tx.writer, &state)
}

/// Removes the forwards that lead to no change.
fn drop_dead_forwards(writer: &mut Writer) -> Result<()> {
    let forwards: Vec<_> =
        writer.snapshot().rows(tables::FORWARDS, .., Order::Ascending)?.collect::<Result<_>>()?;
    for (id, _) in forwards {
        if query::find_change(writer.snapshot(), id)?.is_none() {
            writer.remove(tables::FORWARDS, &id);
        }
    }
    Ok(())
}
