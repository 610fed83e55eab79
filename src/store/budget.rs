//! Refusing large contents when there is no room for them.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::{Store, Writer};
use crate::model::{ContentHash, Gap, Refused};
use crate::platform;

/// A version that takes less than this is always stored, which covers any ordinary source file.
const LARGE_BYTES: u64 = 128 << 10;
/// Below this, what a version took is not worth keeping count of.
const NOTABLE_BYTES: u64 = 16 << 10;
/// A disk is nearly full with less than this free, or a twentieth of a small one.
const RESERVE_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Spending {
    /// The most that the store may take. There is none during the first snapshot.
    limit: Option<u64>,
    costs: Mutex<HashMap<ContentHash, u64>>,
}

impl Spending {
    pub fn note(&self, hash: ContentHash, bytes: u64) {
        if bytes >= NOTABLE_BYTES {
            self.costs.lock().unwrap_or_else(PoisonError::into_inner).insert(hash, bytes);
        }
    }
}

impl Store {
    /// Whether `bytes` more would take the store past `limit`, or leave its disk nearly full.
    pub fn lacks_room(&self, bytes: u64, limit: u64) -> bool {
        let is_full =
            |disk: platform::Space| disk.free < bytes + RESERVE_BYTES.min(disk.total / 20);
        self.disk_use() + bytes > limit || platform::space(self.dir()).is_ok_and(is_full)
    }
}

impl Writer<'_> {
    pub fn limit_size(&mut self, limit: u64) {
        self.spending.limit = Some(limit);
    }

    /// The space that this writer has just spent on a content; zero if that is little.
    pub fn cost_of(&self, hash: ContentHash) -> u64 {
        let costs = self.spending.costs.lock().unwrap_or_else(PoisonError::into_inner);
        costs.get(&hash).copied().unwrap_or(0)
    }

    pub(super) fn afford(&self, bytes: u64) -> Result<()> {
        let limit = self.spending.limit.filter(|_| bytes >= LARGE_BYTES);
        let lacks_room = limit.is_some_and(|limit| self.store.lacks_room(bytes, limit));
        ensure!(!lacks_room, Refused(Gap::OverBudget));
        Ok(())
    }
}
