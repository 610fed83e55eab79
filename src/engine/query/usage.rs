//! How much disk the history takes, and may take.

use std::fmt;

use anyhow::Result;

use crate::engine::project::Engine;
use crate::model::wording::size;
use crate::model::{Config, ProjectPath};
use crate::store::tables::{FIRST_SNAPSHOT, HEAVY_FILES};
use crate::store::{self, Order, Snapshot};

const NAMED_FILES: usize = 3;

const WORTH_NAMING: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub contents: u64,
    pub records: u64,
    pub first_snapshot: u64,
    pub budget: u64,
    /// The files whose versions have taken most since the first snapshot.
    pub largest: Vec<(ProjectPath, u64)>,
    /// It is over its budget, or the disk is nearly full.
    pub is_tight: bool,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grown = (self.contents + self.records).saturating_sub(self.first_snapshot);
        write!(f, "{} of file contents, {} of records; ", size(self.contents), size(self.records))?;
        write!(f, "{} of the {} budget used", size(grown), size(self.budget))?;
        for (index, (path, bytes)) in self.largest.iter().enumerate() {
            write!(f, "{} {path} ({})", if index == 0 { ", most by" } else { "," }, size(*bytes))?;
        }
        if self.is_tight {
            write!(f, ". Short of room, so large files are not being recorded")?;
        }
        Ok(())
    }
}

fn budget(config: &Config) -> u64 {
    config.budget_mib.saturating_mul(1 << 20)
}

pub fn size_limit(snapshot: &Snapshot, config: &Config) -> Result<u64> {
    Ok(snapshot.cell(FIRST_SNAPSHOT)?.unwrap_or(0).saturating_add(budget(config)))
}

pub fn disk_usage(engine: &Engine, snapshot: &Snapshot) -> Result<Usage> {
    let (config, contents) = (engine.config(), engine.store.pack_use());
    let mut largest: Vec<_> =
        snapshot.rows(HEAVY_FILES, .., Order::Ascending)?.collect::<Result<_>>()?;
    largest.retain(|(_, bytes)| *bytes >= WORTH_NAMING);
    largest.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    largest.truncate(NAMED_FILES);
    Ok(Usage {
        contents,
        records: engine.store.disk_use().saturating_sub(contents),
        first_snapshot: snapshot.cell(FIRST_SNAPSHOT)?.unwrap_or(0),
        budget: budget(&config),
        largest,
        is_tight: store::lacks_room(&engine.store, 0, size_limit(snapshot, &config)?),
    })
}

/// Whether it is time to thin the history: somewhat before large files have to be refused.
pub fn needs_room(engine: &Engine) -> bool {
    let config = engine.config();
    let limit = engine.snapshot().and_then(|snapshot| size_limit(&snapshot, &config));
    limit.is_ok_and(|limit| store::lacks_room(&engine.store, 0, limit - budget(&config) / 10))
}
