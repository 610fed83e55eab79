//! Several undos in one past state.

use anyhow::Result;

use crate::engine::{History, UndoRequest, Undone};
use crate::model::{ContentHash, Entry, StateId};
use crate::text;

impl History {
    /// Each is planned alone, and the results are merged. Only the last one's overlaps are reported.
    pub(super) fn undo_each_at<'a>(
        &self,
        state: StateId,
        requests: impl Iterator<Item = &'a UndoRequest>,
    ) -> Result<Undone> {
        let mut all = Undone::default();
        for request in requests {
            let next = self.undo_at(state, request)?;
            all.merged.extend(next.merged);
            all.blocked = next.blocked;
            for (path, mut entry) in next.entries {
                if let (Some(own), Some(&Some(earlier))) = (entry, all.entries.get(&path)) {
                    let read = |entry: Entry| {
                        all.merged
                            .get(&entry.hash)
                            .map_or_else(|| self.content(entry.hash), |bytes| Ok(bytes.clone()))
                    };
                    let base = self.bytes_of(self.slot_at(&path, state)?.entry())?;
                    let bytes =
                        text::undo(&path, &read(own)?, &base, &read(earlier)?).render(false);
                    let hash = ContentHash::of(&bytes);
                    all.merged.insert(hash, bytes);
                    entry = Some(Entry { hash, ..own });
                }
                all.entries.insert(path, entry);
            }
        }
        Ok(all)
    }
}
