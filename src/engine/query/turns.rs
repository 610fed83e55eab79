//! Reads agents' turns.

use anyhow::{Context, Result};

use crate::model::{Time, Turn, TurnId};
use crate::store::{Order, Snapshot, tables};

/// Returns the turn with this id.
pub fn get_turn(snapshot: &Snapshot, id: TurnId) -> Result<Turn> {
    snapshot.get(tables::TURNS, &id)?.context("a turn is missing from the history")
}

/// Returns the turns with these ids, in the same order.
pub(super) fn get_turns(snapshot: &Snapshot, ids: &[TurnId]) -> Result<Vec<Turn>> {
    ids.iter().map(|id| get_turn(snapshot, *id)).collect()
}

/// Returns the turns that can have written anything at or after `time`.
pub fn turns_active_since(snapshot: &Snapshot, time: Time) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for row in snapshot.rows(tables::TURN_ENDS, (time, TurnId(0)).., Order::Ascending)? {
        let ((_, id), ()) = row?;
        turns.push(get_turn(snapshot, id)?);
    }
    Ok(turns)
}

/// Returns the turns that an agent is still working on.
pub fn running_turns(snapshot: &Snapshot) -> Result<Vec<Turn>> {
    let now = snapshot.now();
    let mut turns = turns_active_since(snapshot, now)?;
    turns.retain(|turn| turn.is_running(now));
    Ok(turns)
}
