//! Several undos in one past state.

use anyhow::Result;

use crate::engine::query;
use crate::engine::rewind::{self, UndoRequest, Undone};
use crate::model::{ContentHash, Entry, StateId};
use crate::store::{self, Snapshot};
use crate::text;

/// Each is planned alone, and the results are merged. Only the last one's overlaps are reported.
pub(super) fn undo_each_at<'a>(
    snapshot: &Snapshot,
    state: StateId,
    requests: impl Iterator<Item = &'a UndoRequest>,
) -> Result<Undone> {
    let mut all = Undone::default();
    for request in requests {
        let next = rewind::undo_at(snapshot, state, request)?;
        all.merged.extend(next.merged);
        all.blocked = next.blocked;
        for (path, mut entry) in next.entries {
            if let (Some(own), Some(&Some(earlier))) = (entry, all.entries.get(&path)) {
                let read = |entry: Entry| {
                    all.merged.get(&entry.hash).map_or_else(
                        || store::read_blob(snapshot, entry.hash),
                        |bytes| Ok(bytes.clone()),
                    )
                };
                let base =
                    query::entry_bytes(snapshot, query::slot_at(snapshot, &path, state)?.entry())?;
                let bytes = text::undo(&path, &read(own)?, &base, &read(earlier)?).render(false);
                let hash = ContentHash::of(&bytes);
                all.merged.insert(hash, bytes);
                entry = Some(Entry { hash, ..own });
            }
            all.entries.insert(path, entry);
        }
    }
    Ok(all)
}
