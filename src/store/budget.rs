//! Refusing large contents when there is no room for them.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::Store;
use super::writer::Writer;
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

/// Whether `bytes` more would take the store past `limit`, or leave its disk nearly full.
pub fn lacks_room(store: &Store, bytes: u64, limit: u64) -> bool {
    let is_full = |disk: platform::Space| disk.free < bytes + RESERVE_BYTES.min(disk.total / 20);
    store.disk_use() + bytes > limit || platform::space(store.dir()).is_ok_and(is_full)
}

pub fn limit_size(writer: &mut Writer, limit: u64) {
    writer.spending.limit = Some(limit);
}

/// The space that this writer has just spent on a content; zero if that is little.
pub fn cost_of(writer: &Writer, hash: ContentHash) -> u64 {
    let costs = writer.spending.costs.lock().unwrap_or_else(PoisonError::into_inner);
    costs.get(&hash).copied().unwrap_or(0)
}

pub fn afford(writer: &Writer, bytes: u64) -> Result<()> {
    let limit = writer.spending.limit.filter(|_| bytes >= LARGE_BYTES);
    let lacks_room = limit.is_some_and(|limit| self::lacks_room(writer.store, bytes, limit));
    ensure!(!lacks_room, Refused(Gap::OverBudget));
    Ok(())
}
