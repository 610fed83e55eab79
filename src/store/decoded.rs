//! Pieces that were decoded lately. Neighbouring versions share a chain of deltas, so with these at
//! hand each further one costs about one step.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::ContentHash;

/// Up to twice this is held.
const ROOM: usize = 16 << 20;

/// A reader that has asked for this many is taken to be walking the history.
const MANY_READS: usize = 16;

#[derive(Default)]
pub(super) struct Decoded {
    recent: HashMap<ContentHash, Arc<Vec<u8>>>,
    older: HashMap<ContentHash, Arc<Vec<u8>>>,
    recent_bytes: usize,
    reads: usize,
}

impl Decoded {
    pub fn get(&self, hash: ContentHash) -> Option<Arc<Vec<u8>>> {
        self.recent.get(&hash).or(self.older.get(&hash)).cloned()
    }

    /// Counts a read, and says how many of its chain's last steps are worth the memory.
    pub fn steps_to_keep(&mut self) -> usize {
        self.reads += 1;
        if self.reads > MANY_READS { usize::MAX } else { 2 }
    }

    pub fn insert(&mut self, hash: ContentHash, bytes: Arc<Vec<u8>>) {
        if self.recent_bytes > ROOM {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        self.recent_bytes += bytes.len() + size_of::<(ContentHash, Vec<u8>)>();
        self.recent.insert(hash, bytes);
    }
}
