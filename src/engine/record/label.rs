//! Puts each edit into a change of its owner, and moves it when evidence arrives late.
//!
//! The owner itself is decided in `attribution/edit_owner.rs`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::changes;
use super::transaction::Transaction;
use crate::engine::attribution::{self, LastLook, Owner, TRANSCRIPT_ROUNDING};
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, Edit, Label, State, StateId, Time};
use crate::store::{Order, tables};

/// Says whether anybody was watching the disk while some edits were made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Watched,
    Unwatched,
}

/// Labels edits and adds them as a state, if there are any.
pub(super) fn add_labelled_state(
    tx: &mut Transaction,
    edits: Vec<Edit>,
    coverage: Coverage,
) -> Result<Option<StateId>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let mut state = tx.next_state(edits);
    if coverage == Coverage::Unwatched {
        state.unwatched_since = Some(tx.head.time.max(tx.head.boundary));
    }
    let earliest = earliest_edit_time(&state, tx.head.time);
    let turns = query::turns_active_since(tx.snapshot(), earliest - TRANSCRIPT_ROUNDING)?;
    let last_look = LastLook::new(tx.head.time, state.unwatched_since);
    let mut burst = tx.head.burst;
    label_edits(tx, &mut state, &mut burst, |edit, _| {
        Some(attribution::owner(edit, &turns, last_look))
    })?;
    tx.head.burst = burst;
    tx.add_state(&state)?;
    Ok(Some(state.id))
}

/// Weighs the evidence again for every edit made since `time`.
pub(super) fn relabel(tx: &mut Transaction, time: Time) -> Result<()> {
    let mut newest_first = Vec::new();
    let mut previous_state_time = Time::default();
    let mut earliest = time;
    for row in tx.snapshot().rows(tables::STATES, .., Order::Descending)? {
        let (id, state) = row?;
        previous_state_time = state.time;
        if state.time < attribution::earliest_effect(time) || state.parent.is_none() {
            break;
        }
        newest_first.push(id);
        earliest = earliest_edit_time(&state, earliest);
    }
    if newest_first.is_empty() {
        return Ok(());
    }

    let active_since = earliest.min(previous_state_time) - TRANSCRIPT_ROUNDING;
    let turns = query::turns_active_since(tx.snapshot(), active_since)?;
    let mut burst = None;
    for id in newest_first.into_iter().rev() {
        let mut state = query::get_state(tx.snapshot(), id)?;
        let last_look = LastLook::new(previous_state_time, state.unwatched_since);
        let has_changed = label_edits(tx, &mut state, &mut burst, |edit, current| {
            attribution::revised_owner(edit, current?, &turns, last_look)
        })?;
        if has_changed {
            tx.writer.put(tables::STATES, &id, &state)?;
        }
        previous_state_time = state.time;
    }
    Ok(())
}

/// Returns the time of a state's earliest edit, or `limit` if that is earlier.
fn earliest_edit_time(state: &State, limit: Time) -> Time {
    state.edits.iter().map(|edit| edit.time).fold(limit, Time::min)
}

/// Labels each observed edit of `state` with a change of its owner, and keeps the changes in step.
/// Returns whether any label changed; the caller then stores the state.
///
/// `find_owner` gets an edit and its current cause, and gives `None` to leave the label alone.
/// `burst` is the change that edits with no turn may join, and becomes any new such change.
pub(super) fn label_edits(
    tx: &mut Transaction,
    state: &mut State,
    burst: &mut Option<ChangeId>,
    find_owner: impl Fn(&Edit, Option<&Cause>) -> Option<Owner>,
) -> Result<bool> {
    let mut involved = BTreeMap::new();
    for id in state.edits.iter().filter_map(Edit::change).collect::<BTreeSet<_>>() {
        involved.insert(id, query::get_change(tx.snapshot(), id)?);
    }
    let mut change_of_cause = HashMap::new();
    // For each change that loses an edit, the change that gets it.
    let mut successors = BTreeMap::new();
    let mut has_changed = false;
    for edit in state.edits.iter_mut().filter(|edit| edit.is_observed()) {
        let current = edit.change().and_then(|id| involved.get(&id));
        let Some(owner) = find_owner(edit, current.map(|change| &change.cause)) else { continue };
        let id = if let Some(current) = current
            && current.cause == owner.cause
        {
            current.id
        } else if let Some(&id) = change_of_cause.get(&owner.cause) {
            id
        } else {
            let change = change_to_join(tx, &owner.cause, edit.time, burst)?;
            let id = change.id;
            change_of_cause.insert(owner.cause, id);
            involved.entry(id).or_insert(change);
            id
        };
        if let Some(old_id) = edit.change()
            && old_id != id
        {
            successors.insert(old_id, id);
        }
        let label = Some(Label { change: id, inferred: owner.is_inferred });
        has_changed |= edit.label != label;
        edit.label = label;
    }

    if has_changed {
        // Those that gain are stored first, so that an emptied change finds its successor.
        let (losers, gainers): (Vec<_>, Vec<_>) =
            involved.into_values().partition(|change| successors.contains_key(&change.id));
        for change in gainers.into_iter().chain(losers) {
            let successor = successors.get(&change.id).copied();
            changes::sync_with_state(tx, change, state, successor)?;
        }
    }
    Ok(has_changed)
}

/// Returns the change that an edit with this cause and time joins, or a new one.
///
/// An edit of a turn joins that turn's latest change with the same cause. Any other joins the
/// `burst`, if that has the same cause and has not been quiet for the configured time.
fn change_to_join(
    tx: &mut Transaction,
    cause: &Cause,
    time: Time,
    burst: &mut Option<ChangeId>,
) -> Result<Change> {
    if let Some(&turn) = cause.turns().first() {
        for id in query::get_turn(tx.snapshot(), turn)?.changes.into_iter().rev() {
            if let Some(change) = tx.snapshot().get(tables::CHANGES, &id)?
                && change.cause == *cause
            {
                return Ok(change);
            }
        }
        return Ok(changes::new_change(tx, cause.clone()));
    }
    if let Some(id) = burst
        && let Some(change) = tx.snapshot().get(tables::CHANGES, id)?
        && change.cause == *cause
        && time.since(change.time) < tx.settings.config.quiet_period()
    {
        return Ok(change);
    }
    let change = changes::new_change(tx, cause.clone());
    *burst = Some(change.id);
    Ok(change)
}
