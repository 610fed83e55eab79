//! Reads the undos, restores and forks that a crash or an error cut short.

use anyhow::Result;

use crate::model::Unfinished;
use crate::store::{Snapshot, tables};

/// Returns the latest operation that was cut short.
pub fn latest_unfinished(snapshot: &Snapshot) -> Result<Option<Unfinished>> {
    snapshot.cell(tables::UNFINISHED)
}

/// Returns every operation that was cut short, oldest first.
pub fn all_unfinished(snapshot: &Snapshot) -> Result<Vec<Unfinished>> {
    let mut all = snapshot.cell(tables::EARLIER_UNFINISHED)?.unwrap_or_default();
    all.extend(latest_unfinished(snapshot)?);
    Ok(all)
}
