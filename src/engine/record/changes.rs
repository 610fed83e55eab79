//! Stores changes, and keeps each in step with the labels of its edits.

use anyhow::Result;

use super::change_order;
use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, State, StateId, Time};
use crate::store::tables;

/// Returns a change with the next id and no edits. It is not stored until it has one.
pub fn new_change(tx: &mut Transaction, cause: Cause) -> Change {
    let id = tx.head.next_change;
    tx.head.next_change.0 += 1;
    Change {
        id,
        cause,
        states: Vec::new(),
        time: Time::default(),
        message: None,
        undos: Vec::new(),
    }
}

/// Stores a change in place of `old`, or as a new one.
pub fn put_change(tx: &mut Transaction, old: Option<&Change>, change: &Change) -> Result<()> {
    match old {
        Some(old) => change_order::unlist_change(&mut tx.writer, old.order_key())?,
        None => update_turn_links(tx, change, |changes| changes.push(change.id))?,
    }
    change_order::list_change(&mut tx.writer, change.order_key())?;
    tx.writer.put(tables::CHANGES, &change.id, change)
}

/// Brings a change in step with the labels in `state`. If it has no edit left, it is removed in
/// favour of its `successor`.
pub(super) fn sync_with_state(
    tx: &mut Transaction,
    old: Change,
    state: &State,
    successor: Option<ChangeId>,
) -> Result<()> {
    let mut change = old.clone();
    let last_edit_here = last_edit_time(state, change.id);
    match (change.states.binary_search(&state.id), last_edit_here) {
        (Err(index), Some(_)) => change.states.insert(index, state.id),
        (Ok(index), None) => {
            change.states.remove(index);
        }
        _ => {}
    }
    let new_time = match change.states.last() {
        None => return remove_emptied_change(tx, &old, successor),
        Some(&last) if last == state.id => last_edit_here,
        Some(&last) if last == old.last_state() => None,
        Some(&last) => last_edit_time(&query::get_state(tx.snapshot(), last)?, change.id),
    };
    change.time = new_time.unwrap_or(change.time);
    let was_stored = !old.states.is_empty();
    put_change(tx, was_stored.then_some(&old), &change)
}

/// Returns the time of a change's last edit in one state.
fn last_edit_time(state: &State, change: ChangeId) -> Option<Time> {
    state.edits.iter().filter(|edit| edit.change() == Some(change)).map(|edit| edit.time).max()
}

/// Removes a change that has lost all its edits. Its id forwards to its `successor`, which also
/// takes its undos, and its message if it has none.
fn remove_emptied_change(
    tx: &mut Transaction,
    change: &Change,
    successor: Option<ChangeId>,
) -> Result<()> {
    change_order::unlist_change(&mut tx.writer, change.order_key())?;
    tx.writer.remove(tables::CHANGES, &change.id);
    update_turn_links(tx, change, |changes| changes.retain(|&id| id != change.id))?;
    let Some(successor) = successor else { return Ok(()) };
    tx.writer.put(tables::FORWARDS, &change.id, &successor)?;
    let mut successor = query::get_change(tx.snapshot(), successor)?;
    successor.message = successor.message.or(change.message.clone());
    successor.undos.extend(&change.undos);
    tx.writer.put(tables::CHANGES, &successor.id, &successor)
}

/// Edits the list of changes in each turn that `change` names.
fn update_turn_links(
    tx: &mut Transaction,
    change: &Change,
    update: impl Fn(&mut Vec<ChangeId>),
) -> Result<()> {
    for id in change.cause.turns() {
        let mut turn = query::get_turn(tx.snapshot(), *id)?;
        update(&mut turn.changes);
        tx.writer.put(tables::TURNS, id, &turn)?;
    }
    Ok(())
}

/// Returns whether a checkpoint can close this change, given the state at the last checkpoint.
pub(super) fn can_checkpoint(change: &Change, last_checkpoint: StateId) -> bool {
    change.last_state() > last_checkpoint && !matches!(change.cause, Cause::Operation(_))
}

/// Ends the burst of hand edits, and gives the newest change the `message` if it can be closed.
pub(super) fn apply_checkpoint(tx: &mut Transaction, message: Option<String>) -> Result<()> {
    if let Some(mut newest) = query::nth_change(tx.snapshot(), 1)?
        && can_checkpoint(&newest, tx.head.checkpointed)
        && message.is_some()
    {
        newest.message = message;
        tx.writer.put(tables::CHANGES, &newest.id, &newest)?;
    }
    tx.head.burst = None;
    tx.head.checkpointed = tx.head.state;
    Ok(())
}
