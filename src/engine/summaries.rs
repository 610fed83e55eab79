//! What models have said of changes.

use std::collections::HashSet;

use anyhow::Result;

use super::recorder::Recorder;
use super::{Engine, History, Row};
use crate::model::{Cause, Change, ChangeId, Risk, Summary, Time};
use crate::store::tables::FAILED_SUMMARIES;
use crate::store::tables::SUMMARIES;

impl Row {
    pub fn risk(&self) -> Risk {
        Risk::of(self.summary.as_ref())
    }
}

impl History {
    pub fn summary(&self, change: ChangeId) -> Result<Option<Summary>> {
        self.get(SUMMARIES, &change)
    }

    /// How often asking for the change's summary has failed.
    pub fn failed_summaries(&self, change: ChangeId) -> Result<u32> {
        Ok(self.get(FAILED_SUMMARIES, &change)?.unwrap_or(0))
    }

    /// The time from which no more edits will join a change, as far as is known now.
    pub fn finished_at(&self, change: &Change, quiet: std::time::Duration) -> Result<Time> {
        if change.cause == Cause::Hand && self.head()?.burst == Some(change.id) {
            return Ok(change.time + quiet);
        }
        let mut ends = change.cause.turns().iter().map(|id| self.turn(*id));
        ends.try_fold(change.time, |end, turn| Ok(end.max(turn?.active_until())))
    }
}

impl Recorder<'_> {
    pub(super) fn drop_summaries(&mut self, changes: &HashSet<ChangeId>) -> Result<()> {
        self.retain(SUMMARIES, |id, _| !changes.contains(id))?;
        self.retain(FAILED_SUMMARIES, |id, _| !changes.contains(id))
    }
}

impl Engine {
    /// Stores a change's summary, or with `None` counts a failure to get one.
    pub fn note_summary(&self, change: ChangeId, summary: Option<&Summary>) -> Result<()> {
        let mut writer = self.store.write()?;
        // Late evidence may have given its edits to another change meanwhile.
        if writer.find_change(change)?.is_none_or(|found| found.id != change) {
            return Ok(());
        }
        let failures = writer.failed_summaries(change)?;
        let mut summary = summary.cloned();
        writer.mask_forgotten(&mut summary)?;
        match summary {
            Some(summary) => writer.put(SUMMARIES, &change, &summary)?,
            None => writer.put(FAILED_SUMMARIES, &change, &failures.saturating_add(1))?,
        }
        writer.commit()
    }
}
