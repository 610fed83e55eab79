//! Reads the summaries that models have written of changes.

use std::time::Duration;

use anyhow::Result;

use super::{states, turns};
use crate::model::{Cause, Change, ChangeId, Summary, Time};
use crate::store::{Snapshot, tables};

/// Returns a change's summary, if it has one.
pub fn get_summary(snapshot: &Snapshot, change: ChangeId) -> Result<Option<Summary>> {
    snapshot.get(tables::SUMMARIES, &change)
}

/// Returns how often asking for a change's summary has failed.
pub fn failed_summaries(snapshot: &Snapshot, change: ChangeId) -> Result<u32> {
    Ok(snapshot.get(tables::FAILED_SUMMARIES, &change)?.unwrap_or(0))
}

/// Returns the time from which no more edits will join a change, as far as is known now. `quiet` is
/// the pause that ends a burst of hand edits.
pub fn finished_at(snapshot: &Snapshot, change: &Change, quiet: Duration) -> Result<Time> {
    if change.cause == Cause::Hand && states::get_head(snapshot)?.burst == Some(change.id) {
        return Ok(change.time + quiet);
    }
    let mut end = change.time;
    for turn in turns::get_turns(snapshot, change.cause.turns())? {
        end = end.max(turn.active_until());
    }
    Ok(end)
}
