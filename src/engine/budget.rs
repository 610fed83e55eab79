//! How much disk the history takes, and may take.

use std::fmt;

use anyhow::Result;

use super::recorder::Recorder;
use super::{Engine, History, Order};
use crate::model::{Config, Edit, ProjectPath};
use crate::store::tables::FIRST_SNAPSHOT;
use crate::store::tables::HEAVY_FILES;
use crate::text::size;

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

impl History {
    fn size_limit(&self, config: &Config) -> Result<u64> {
        Ok(self.cell(FIRST_SNAPSHOT)?.unwrap_or(0).saturating_add(budget(config)))
    }
}

impl Engine {
    pub(super) fn usage(&self, history: &History) -> Result<Usage> {
        let (config, contents) = (self.config(), self.store.pack_use());
        let mut largest: Vec<_> =
            history.rows(HEAVY_FILES, .., Order::Ascending)?.collect::<Result<_>>()?;
        largest.retain(|(_, bytes)| *bytes >= WORTH_NAMING);
        largest.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        largest.truncate(NAMED_FILES);
        Ok(Usage {
            contents,
            records: self.store.disk_use().saturating_sub(contents),
            first_snapshot: history.cell(FIRST_SNAPSHOT)?.unwrap_or(0),
            budget: budget(&config),
            largest,
            is_tight: self.store.lacks_room(0, history.size_limit(&config)?),
        })
    }

    /// Whether it is time to thin the history: somewhat before large files have to be refused.
    pub fn needs_room(&self) -> bool {
        let config = self.config();
        let limit = self.history().and_then(|history| history.size_limit(&config));
        limit.is_ok_and(|limit| self.store.lacks_room(0, limit - budget(&config) / 10))
    }
}

impl Recorder<'_> {
    pub(super) fn start_budget(&mut self) -> Result<()> {
        let bytes = self.engine.store.disk_use();
        self.set(FIRST_SNAPSHOT, &bytes)?;
        self.commit()
    }

    pub(super) fn apply_budget(&mut self) -> Result<()> {
        let limit = self.size_limit(&self.settings.config)?;
        self.limit_size(limit);
        Ok(())
    }

    fn cost(&self, edit: &Edit) -> u64 {
        edit.after.entry().map_or(0, |entry| self.cost_of(entry.hash))
    }

    pub(super) fn costs(&self, edits: &[Edit]) -> Vec<(ProjectPath, u64)> {
        let is_rewrite = |edit: &&Edit| edit.before.entry().and(edit.after.entry()).is_some();
        edits.iter().filter(is_rewrite).map(|edit| (edit.path.clone(), self.cost(edit))).collect()
    }

    pub(super) fn charge(&mut self, edit: &Edit) -> Result<()> {
        match self.cost(edit) {
            0 => Ok(()),
            cost => {
                let bytes = self.get(HEAVY_FILES, &edit.path)?.unwrap_or(0).saturating_add(cost);
                self.put(HEAVY_FILES, &edit.path, &bytes)
            }
        }
    }
}
