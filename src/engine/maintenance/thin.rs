//! Dropping the states between consecutive edits of one change. Its diff and its undo stay the same.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::gc;
use crate::engine::query;
use crate::engine::record::Transaction;
use crate::model::{Cause, ChangeId, Edit, State, StateId, Time};
use crate::store::Order;
use crate::store::tables::{self, TEST_RESULTS};

/// The change that made every edit of a state, if one did.
fn sole_change(state: &State) -> Option<ChangeId> {
    let change = state.edits.first()?.change();
    change.filter(|_| state.edits.iter().all(|edit| edit.change() == change))
}

/// The edits of consecutive states, as one state would have them.
fn merged_edits(states: &[State]) -> Vec<Edit> {
    let mut edits = BTreeMap::<_, Edit>::new();
    for mut edit in states.iter().flat_map(|state| state.edits.iter().cloned()) {
        if let Some(first) = edits.remove(&edit.path) {
            edit.before = first.before;
            edit.label = first.label.filter(|label| label.inferred).or(edit.label);
        }
        edits.insert(edit.path.clone(), edit);
    }
    edits.into_values().filter(|edit| edit.before != edit.after).collect()
}

/// Returns how many states were dropped. The one saved before an undo or a restore stays, since
/// the next edit is another change's.
pub fn thin_states(tx: &mut Transaction, before: Time) -> Result<usize> {
    let mut pinned = gc::pinned_states(tx.snapshot())?;
    pinned.extend(gc::grafts_after(tx.snapshot(), StateId::FIRST)?);
    for row in tx.snapshot().rows(TEST_RESULTS, .., Order::Ascending)? {
        pinned.insert(row?.0.0);
    }
    let mut count = 0;
    let ids: Vec<_> = query::change_ids(tx.snapshot())?.collect::<Result<_>>()?;
    for id in ids {
        let mut change = query::get_change(tx.snapshot(), id)?;
        if change.states.len() < 2 || matches!(change.cause, Cause::Operation(_)) {
            continue;
        }
        let states: Vec<_> = change
            .states
            .iter()
            .map(|state| query::get_state(tx.snapshot(), *state))
            .collect::<Result<_>>()?;
        let is_sole = |state: &State| sole_change(state) == Some(id) && state.time < before;
        let joins = |earlier: &State, later: &State| {
            is_sole(earlier)
                && is_sole(later)
                && later.parent == Some(earlier.id)
                && !pinned.contains(&earlier.id)
        };
        let mut dropped = BTreeSet::new();
        for run in states.chunk_by(joins) {
            let Some((last, earlier @ [first, ..])) = run.split_last() else { continue };
            let joined = State {
                parent: first.parent,
                unwatched_since: run.iter().find_map(|state| state.unwatched_since),
                edits: merged_edits(run),
                ..last.clone()
            };
            earlier.iter().for_each(|state| gc::remove_state(tx, state));
            gc::replace_state(tx, last, &joined)?;
            dropped.extend(earlier.iter().map(|state| state.id));
        }
        if !dropped.is_empty() {
            count += dropped.len();
            change.states.retain(|state| !dropped.contains(state));
            tx.writer.put(tables::CHANGES, &id, &change)?;
        }
    }
    tx.commit()?;
    Ok(count)
}
