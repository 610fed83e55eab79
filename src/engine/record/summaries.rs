use std::collections::HashSet;

use anyhow::Result;

use super::forgotten;
use super::transaction::Transaction;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ChangeId, Summary};
use crate::store::tables::{FAILED_SUMMARIES, SUMMARIES};

pub fn drop_summaries(tx: &mut Transaction, changes: &HashSet<ChangeId>) -> Result<()> {
    tx.writer.retain(SUMMARIES, |id, _| !changes.contains(id))?;
    tx.writer.retain(FAILED_SUMMARIES, |id, _| !changes.contains(id))
}

/// Stores a change's summary, or with `None` counts a failure to get one.
pub fn put_summary(engine: &Engine, change: ChangeId, summary: Option<&Summary>) -> Result<()> {
    let mut writer = engine.store.write()?;
    // Late evidence may have given its edits to another change meanwhile.
    if query::find_change(writer.snapshot(), change)?.is_none_or(|found| found.id != change) {
        return Ok(());
    }
    let failures = query::failed_summaries(writer.snapshot(), change)?;
    let mut summary = summary.cloned();
    forgotten::mask_forgotten(writer.snapshot(), &mut summary)?;
    match summary {
        Some(summary) => writer.put(SUMMARIES, &change, &summary)?,
        None => writer.put(FAILED_SUMMARIES, &change, &failures.saturating_add(1))?,
    }
    writer.commit()
}
