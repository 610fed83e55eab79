//! Measures how much disk space the history takes, and how much it may take.

use std::cmp::Reverse;
use std::fmt;

use anyhow::Result;

use crate::config::Config;
use crate::engine::project::Engine;
use crate::model::ProjectPath;
use crate::model::wording::size;
use crate::store::{Order, Snapshot, tables};

/// The most files that are named as taking space.
const MAX_NAMED_FILES: usize = 3;

/// A file is named only if its versions take at least this much.
const MIN_NAMED_BYTES: u64 = 1 << 20;

/// Holds the sizes of the history's parts, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct DiskUsage {
    /// The size of the packs, which hold the files' contents.
    pub contents: u64,
    /// The size of the rest, which is mostly the database.
    pub records: u64,
    /// The history's size after its first snapshot. The budget comes on top of this.
    pub first_snapshot: u64,
    pub budget: u64,
    /// The files whose versions have taken the most space since the first snapshot.
    pub largest: Vec<(ProjectPath, u64)>,
    /// Whether the history is over its budget, or the disk is nearly full.
    pub is_tight: bool,
}

impl fmt::Display for DiskUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grown = (self.contents + self.records).saturating_sub(self.first_snapshot);
        write!(f, "{} of file contents, {} of records; ", size(self.contents), size(self.records))?;
        write!(f, "{} of the {} budget used", size(grown), size(self.budget))?;
        for (index, (path, bytes)) in self.largest.iter().enumerate() {
            let separator = if index == 0 { ", most by" } else { "," };
            write!(f, "{separator} {path} ({})", size(*bytes))?;
        }
        if self.is_tight {
            write!(f, ". Short of room, so large files are not being recorded")?;
        }
        Ok(())
    }
}

/// Measures the history.
pub fn disk_usage(engine: &Engine, snapshot: &Snapshot) -> Result<DiskUsage> {
    let config = engine.config();
    let contents = engine.store.pack_usage();
    let mut largest: Vec<_> =
        snapshot.rows(tables::HEAVY_FILES, .., Order::Ascending)?.collect::<Result<_>>()?;
    largest.retain(|(_, bytes)| *bytes >= MIN_NAMED_BYTES);
    largest.sort_by_key(|(_, bytes)| Reverse(*bytes));
    largest.truncate(MAX_NAMED_FILES);
    Ok(DiskUsage {
        contents,
        records: engine.store.disk_usage().saturating_sub(contents),
        first_snapshot: first_snapshot_bytes(snapshot)?,
        budget: budget_bytes(&config),
        largest,
        is_tight: engine.store.lacks_room(0, size_limit(snapshot, &config)?),
    })
}

/// Returns the size that the history may grow to: that of its first snapshot, plus the budget.
pub fn size_limit(snapshot: &Snapshot, config: &Config) -> Result<u64> {
    Ok(first_snapshot_bytes(snapshot)?.saturating_add(budget_bytes(config)))
}

/// Returns whether it is time to thin the history. That is at nine tenths of the budget, somewhat
/// before large files have to be refused.
pub fn needs_room(engine: &Engine) -> bool {
    let config = engine.config();
    let margin = budget_bytes(&config) / 10;
    let limit = engine.snapshot().and_then(|snapshot| size_limit(&snapshot, &config));
    limit.is_ok_and(|limit| engine.store.lacks_room(0, limit - margin))
}

fn first_snapshot_bytes(snapshot: &Snapshot) -> Result<u64> {
    Ok(snapshot.cell(tables::FIRST_SNAPSHOT)?.unwrap_or(0))
}

fn budget_bytes(config: &Config) -> u64 {
    config.budget_mib.saturating_mul(1 << 20)
}
