//! Applies several undos to one past state.

use std::collections::HashMap;

use anyhow::Result;

use crate::engine::query;
use crate::engine::rewind::{self, PastUndo, UndoRequest};
use crate::model::{ContentHash, Entry, StateId};
use crate::store::{self, Snapshot};
use crate::text;

/// Plans each undo alone, and merges the results. Only the last one's overlaps are reported.
pub fn undo_all_at<'a>(
    snapshot: &Snapshot,
    state: StateId,
    requests: impl Iterator<Item = &'a UndoRequest>,
) -> Result<PastUndo> {
    let mut combined = PastUndo::default();
    for request in requests {
        let next = rewind::undo_at(snapshot, state, request)?;
        combined.merged.extend(next.merged);
        combined.blocked = next.blocked;
        for (path, mut entry) in next.entries {
            if let Some(next_entry) = entry
                && let Some(&Some(earlier_entry)) = combined.entries.get(&path)
            {
                // Both undos write this file, so the next one is merged into the earlier's result.
                let base =
                    query::entry_bytes(snapshot, query::slot_at(snapshot, &path, state)?.entry())?;
                let next_bytes = read_blob(snapshot, &combined.merged, next_entry.hash)?;
                let earlier_bytes = read_blob(snapshot, &combined.merged, earlier_entry.hash)?;
                let bytes =
                    text::undo(&path, &next_bytes, &base, &earlier_bytes).without_proposals();
                let hash = ContentHash::of(&bytes);
                combined.merged.insert(hash, bytes);
                entry = Some(Entry { hash, ..next_entry });
            }
            combined.entries.insert(path, entry);
        }
    }
    Ok(combined)
}

/// Reads a blob from those that undos have `merged`, or else from the store.
pub fn read_blob(
    snapshot: &Snapshot,
    merged: &HashMap<ContentHash, Vec<u8>>,
    hash: ContentHash,
) -> Result<Vec<u8>> {
    match merged.get(&hash) {
        Some(bytes) => Ok(bytes.clone()),
        None => store::read_blob(snapshot, hash),
    }
}
