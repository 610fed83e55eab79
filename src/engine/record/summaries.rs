//! Stores what models have said of changes.

use std::collections::HashSet;

use anyhow::Result;

use super::forgotten;
use super::transaction::Transaction;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ChangeId, Summary, TextDigest};
use crate::store::tables::{FAILED_SUMMARIES, SUMMARIES};
use crate::store::{Snapshot, Writer};

/// Stores a change's summary, or with `None` counts a failure to get one.
pub fn put_summary(engine: &Engine, change: ChangeId, summary: Option<&Summary>) -> Result<()> {
    let mut writer = engine.store.write()?;
    // Late evidence may have given its edits to another change meanwhile.
    if query::find_change(writer.snapshot(), change)?.is_none_or(|found| found.id != change) {
        return Ok(());
    }
    if let Some(mut summary) = summary.cloned() {
        forgotten::mask_forgotten(writer.snapshot(), [&mut summary])?;
        writer.put(SUMMARIES, &change, &summary)?;
    } else {
        let failures = query::failed_summaries(writer.snapshot(), change)?;
        writer.put(FAILED_SUMMARIES, &change, &failures.saturating_add(1))?;
    }
    writer.commit()
}

/// Drops the summaries of these changes, and their counts of failures.
pub fn drop_summaries(tx: &mut Transaction, changes: &HashSet<ChangeId>) -> Result<()> {
    tx.writer.retain(SUMMARIES, |id, _| !changes.contains(id))?;
    tx.writer.retain(FAILED_SUMMARIES, |id, _| !changes.contains(id))
}

/// Returns how many summaries quote any of the texts.
pub fn count_quoting_summaries(snapshot: &Snapshot, texts: &[TextDigest]) -> Result<usize> {
    Ok(forgotten::masked_rows(snapshot, SUMMARIES, texts)?.len())
}

/// Masks the texts in every summary.
pub fn mask_summaries(writer: &mut Writer, texts: &[TextDigest]) -> Result<()> {
    forgotten::mask_rows(writer, SUMMARIES, texts)
}
