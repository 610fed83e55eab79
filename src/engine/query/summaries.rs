//! What models have said of changes.

use anyhow::Result;

use super::changes::Row;
use super::{states, turns};
use crate::model::{Cause, Change, ChangeId, Risk, Summary, Time};
use crate::store::Snapshot;
use crate::store::tables::{FAILED_SUMMARIES, SUMMARIES};

impl Row {
    pub fn risk(&self) -> Risk {
        Risk::of(self.summary.as_ref())
    }
}

pub fn get_summary(snapshot: &Snapshot, change: ChangeId) -> Result<Option<Summary>> {
    snapshot.get(SUMMARIES, &change)
}

/// How often asking for the change's summary has failed.
pub fn failed_summaries(snapshot: &Snapshot, change: ChangeId) -> Result<u32> {
    Ok(snapshot.get(FAILED_SUMMARIES, &change)?.unwrap_or(0))
}

/// The time from which no more edits will join a change, as far as is known now.
pub fn finished_at(
    snapshot: &Snapshot,
    change: &Change,
    quiet: std::time::Duration,
) -> Result<Time> {
    if change.cause == Cause::Hand && states::get_head(snapshot)?.burst == Some(change.id) {
        return Ok(change.time + quiet);
    }
    let mut ends = change.cause.turns().iter().map(|id| turns::get_turn(snapshot, *id));
    ends.try_fold(change.time, |end, turn| Ok(end.max(turn?.active_until())))
}
