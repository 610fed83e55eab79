//! A cache of the blobs and pieces that were decoded lately. Neighbouring versions share a chain of
//! deltas, so with these at hand each further one costs about one step.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::ContentHash;

/// The size of one generation of the cache, which holds two.
const GENERATION_BYTES: usize = 16 << 20;
/// A reader that has asked for more blobs than this is taken to be walking the history.
const MAX_OCCASIONAL_READS: usize = 16;

/// Holds decoded bytes by their hash. When the newer generation is full, the older is dropped.
#[derive(Default)]
pub(super) struct BlobCache {
    newer: HashMap<ContentHash, Arc<Vec<u8>>>,
    older: HashMap<ContentHash, Arc<Vec<u8>>>,
    newer_bytes: usize,
    reads: usize,
}

impl BlobCache {
    pub fn get(&self, hash: ContentHash) -> Option<Arc<Vec<u8>>> {
        self.newer.get(&hash).or(self.older.get(&hash)).cloned()
    }

    /// Counts a read, and returns how many of the newest versions in its chain are worth caching.
    pub fn count_read(&mut self) -> usize {
        self.reads += 1;
        if self.reads > MAX_OCCASIONAL_READS { usize::MAX } else { 2 }
    }

    pub fn insert(&mut self, hash: ContentHash, bytes: Arc<Vec<u8>>) {
        if self.newer_bytes > GENERATION_BYTES {
            self.older = std::mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
        self.newer_bytes += bytes.len() + size_of::<(ContentHash, Vec<u8>)>();
        self.newer.insert(hash, bytes);
    }
}
