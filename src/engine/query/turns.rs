use anyhow::{Context, Result};

use crate::model::{Time, Turn, TurnId};
use crate::store::{Order, Snapshot, tables};

pub fn get_turn(snapshot: &Snapshot, id: TurnId) -> Result<Turn> {
    snapshot.get(tables::TURNS, &id)?.context("a turn is missing from the history")
}

/// The turns that can have written anything at or after `time`.
pub fn turns_active_since(snapshot: &Snapshot, time: Time) -> Result<Vec<Turn>> {
    let ends = snapshot.rows(tables::TURN_ENDS, (time, TurnId(0)).., Order::Ascending)?;
    ends.map(|row| get_turn(snapshot, row?.0.1)).collect()
}

pub fn running_turns(snapshot: &Snapshot) -> Result<Vec<Turn>> {
    let now = Time::now();
    Ok(turns_active_since(snapshot, now)?.into_iter().filter(|turn| turn.is_running(now)).collect())
}
