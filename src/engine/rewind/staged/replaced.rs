//! Stores the entries of git's index that each undo replaced.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::query;
use crate::engine::record::Transaction;
use crate::model::{ChangeId, ContentHash, ProjectPath};
use crate::store::tables::REPLACED_ENTRIES;
use crate::store::{Order, ReplacedEntry, Snapshot, Writer};

/// Returns the entries that one change replaced.
pub(super) fn entries_of(snapshot: &Snapshot, change: ChangeId) -> Result<Vec<ReplacedEntry>> {
    Ok(snapshot.get(REPLACED_ENTRIES, &change)?.unwrap_or_default())
}

/// Adds to the entries that one change replaced.
pub(super) fn add_entries(
    writer: &mut Writer,
    change: ChangeId,
    entries: &[ReplacedEntry],
) -> Result<()> {
    let mut all = entries_of(writer.snapshot(), change)?;
    all.extend_from_slice(entries);
    writer.put(REPLACED_ENTRIES, &change, &all)
}

/// Drops the stored entries of changes that are gone, and returns the contents that the others need.
pub fn tidy_index_entries(tx: &mut Transaction) -> Result<HashSet<ContentHash>> {
    let mut needed = HashSet::new();
    for (change, entries) in all_entries(tx.snapshot())? {
        if query::find_change(tx.snapshot(), change)?.is_some() {
            needed.extend(entries.iter().filter_map(|entry| entry.content));
        } else {
            tx.writer.remove(REPLACED_ENTRIES, &change);
        }
    }
    Ok(needed)
}

/// Drops the stored entries of the paths that `is_secret` picks, and those that hold any of
/// `contents`. It commits.
pub fn forget_index_entries(
    tx: &mut Transaction,
    is_secret: impl Fn(&ProjectPath) -> bool,
    contents: &HashSet<ContentHash>,
) -> Result<()> {
    for (change, mut entries) in all_entries(tx.snapshot())? {
        entries.retain(|entry| {
            !is_secret(&entry.path) && entry.content.is_none_or(|hash| !contents.contains(&hash))
        });
        tx.writer.put(REPLACED_ENTRIES, &change, &entries)?;
    }
    tx.commit()
}

fn all_entries(snapshot: &Snapshot) -> Result<Vec<(ChangeId, Vec<ReplacedEntry>)>> {
    snapshot.rows(REPLACED_ENTRIES, .., Order::Ascending)?.collect()
}
