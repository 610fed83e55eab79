//! Queues, for each agent's session, the operations that it is yet to be told of.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query::{self, session_key};
use crate::model::{Cause, Change, ChangeId, Operation, StateId, TurnId};
use crate::store::tables::{self, PENDING_NOTICES};
use crate::store::{Order, Snapshot};

/// A restore is announced to the sessions of at most this many of the turns that it goes back past.
const MAX_RESTORED_TURNS: usize = 200;

/// Queues an operation for the sessions whose work it affects.
pub(super) fn queue_notices(tx: &mut Transaction, operation: &Change) -> Result<()> {
    if !tx.settings.config.tell_agents {
        return Ok(());
    }
    for id in affected_turns(tx.snapshot(), operation)? {
        let turn = query::get_turn(tx.snapshot(), id)?;
        tx.writer.put(
            PENDING_NOTICES,
            &(session_key(&turn.agent, &turn.session), operation.id),
            &(),
        )?;
    }
    Ok(())
}

/// Returns the operations that are queued for a session, oldest first.
pub(super) fn pending_notices(snapshot: &Snapshot, session: u64) -> Result<Vec<ChangeId>> {
    let range = (session, ChangeId(0))..=(session, ChangeId(u64::MAX));
    let rows = snapshot.rows(PENDING_NOTICES, range, Order::Ascending)?;
    rows.map(|row| row.map(|((_, operation), ())| operation)).collect()
}

/// Empties a session's queue, and returns the operations that were in it, oldest first.
pub(super) fn dequeue_notices(tx: &mut Transaction, session: u64) -> Result<Vec<ChangeId>> {
    let operations = pending_notices(tx.snapshot(), session)?;
    for operation in &operations {
        tx.writer.remove(PENDING_NOTICES, &(session, *operation));
    }
    Ok(operations)
}

/// Takes these operations out of every session's queue.
pub fn drop_notices(tx: &mut Transaction, operations: &HashSet<ChangeId>) -> Result<()> {
    tx.writer.retain(PENDING_NOTICES, |(_, operation), ()| !operations.contains(operation))
}

/// Returns the turns whose work an operation takes out or brings back, also by way of the
/// operations that it undoes.
fn affected_turns(snapshot: &Snapshot, operation: &Change) -> Result<BTreeSet<TurnId>> {
    let mut turns = BTreeSet::new();
    let mut visited = BTreeSet::new();
    let mut to_visit = vec![operation.clone()];
    while let Some(change) = to_visit.pop() {
        turns.extend(change.cause.turns());
        for id in change.cause.undone() {
            if visited.insert(id) {
                to_visit.extend(query::find_change(snapshot, id)?);
            }
        }
        if let Cause::Operation(Operation::Restore { to, .. } | Operation::Fork { from: to, .. }) =
            change.cause
        {
            turns.extend(latest_turns_since(snapshot, to)?);
        }
    }
    Ok(turns)
}

/// Returns the latest of the turns that were active after a state.
fn latest_turns_since(snapshot: &Snapshot, state: StateId) -> Result<Vec<TurnId>> {
    let since = snapshot.get(tables::STATES, &state)?.map(|state| state.time).unwrap_or_default();
    let rows = snapshot.rows(tables::TURN_ENDS, (since, TurnId(0)).., Order::Descending)?;
    rows.take(MAX_RESTORED_TURNS).map(|row| row.map(|((_, turn), ())| turn)).collect()
}
