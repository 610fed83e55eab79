//! Measuring the store's size, and refusing large blobs when there is no room for them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::dirs::StoreDirs;
use super::layout::PACKS_DIR;
use crate::model::{ContentHash, Refused, SkipReason};
use crate::platform;

/// A version that takes less than this is always stored, which covers any ordinary source file.
const LARGE_BYTES: u64 = 128 << 10;
/// What a version took is kept count of only from this size on.
const MIN_COUNTED_BYTES: u64 = 16 << 10;
/// A disk is nearly full with less than this free, or a twentieth of a small one.
const RESERVE_BYTES: u64 = 1 << 30;

/// Holds one writer's size limit, and the space that it has spent on each large blob.
#[derive(Default)]
pub(super) struct Budget {
    /// The most that the store may take. There is no limit during the first snapshot.
    pub limit: Option<u64>,
    costs: Mutex<HashMap<ContentHash, u64>>,
}

impl Budget {
    /// Fails with [`Refused`] if `bytes` is large, and the store or its disk has no room for that.
    pub fn check_room(&self, dirs: &StoreDirs, bytes: u64) -> Result<()> {
        if let Some(limit) = self.limit
            && bytes >= LARGE_BYTES
        {
            ensure!(!lacks_room(dirs, bytes, limit), Refused(SkipReason::OverBudget));
        }
        Ok(())
    }

    /// Remembers that storing a blob took `bytes`, unless that is little.
    pub fn add_cost(&self, hash: ContentHash, bytes: u64) {
        if bytes >= MIN_COUNTED_BYTES {
            self.costs.lock().unwrap_or_else(PoisonError::into_inner).insert(hash, bytes);
        }
    }

    /// Returns what [`Self::add_cost`] has remembered for a blob, or zero.
    pub fn cost_of(&self, hash: ContentHash) -> u64 {
        let costs = self.costs.lock().unwrap_or_else(PoisonError::into_inner);
        costs.get(&hash).copied().unwrap_or(0)
    }
}

/// Returns whether `bytes` more would take the store past `limit`, or leave its disk nearly full.
pub(super) fn lacks_room(dirs: &StoreDirs, bytes: u64, limit: u64) -> bool {
    if disk_usage(dirs) + bytes > limit {
        return true;
    }
    platform::disk_space(dirs.current())
        .is_ok_and(|disk| disk.free < bytes + RESERVE_BYTES.min(disk.total / 20))
}

/// Returns the bytes that the store takes on disk.
pub(super) fn disk_usage(dirs: &StoreDirs) -> u64 {
    disk_use_of_entries(dirs.current()) + pack_usage(dirs)
}

/// Returns the bytes that the packs take on disk.
pub(super) fn pack_usage(dirs: &StoreDirs) -> u64 {
    disk_use_of_entries(&dirs.current().join(PACKS_DIR))
}

/// Returns the bytes that the entries directly in `dir` take on disk.
fn disk_use_of_entries(dir: &Path) -> u64 {
    let Ok(entries) = fs::read_dir(dir) else { return 0 };
    entries
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| platform::disk_usage(&metadata))
        .sum()
}
