//! Sets a project's history aside, and starts a new one. The old one need not open.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::config::{self, Config};
use crate::daemon::process::{self, Autostart};
use crate::engine::project::{self, Location};
use crate::engine::query;
use crate::engine::record::{self, InitMode};
use crate::model::UserDirs;
use crate::model::wording::printable;

/// Holds a project whose history is about to be set aside, while the user is asked.
pub struct Reset {
    location: Location,
    user: UserDirs,
}

/// Reports on the old history and the new.
#[derive(Clone, Debug, Serialize)]
pub struct ResetView {
    /// Where the old history is.
    pub backup: Option<String>,
    /// The number of files in the new history's first snapshot.
    pub files: u64,
}

impl Reset {
    /// Finds the project that holds `dir`, even if its history is broken or another program's.
    pub fn prepare(dir: &Path, user: &UserDirs) -> Result<Self> {
        Ok(Self { location: Location::find_any(dir, user)?, user: user.clone() })
    }

    /// Returns the project's directory, fit for a terminal.
    pub fn root(&self) -> String {
        printable(&self.location.root.to_string_lossy())
    }

    /// Moves the history out of the project and takes a new first snapshot. `on_set_aside` is told
    /// where the history and any copy of it went, before the snapshot begins.
    pub fn apply(self, on_set_aside: impl FnOnce(&[PathBuf]) -> Result<()>) -> Result<ResetView> {
        let location = &self.location;
        let autostart = process::autostart(location);
        let config = project::config_after_reset(location);
        if project::watcher_info(location).is_some() {
            process::stop(location)?;
        }
        let places = project::move_history_out(location)?;
        on_set_aside(&places)?;
        let files = self.start_afresh(config, autostart).with_context(|| {
            let dir = project::set_aside_dir(location);
            format!("the old history is in {}, but no new one began", dir.display())
        })?;
        let backup = places.first().map(|place| place.to_string_lossy().into_owned());
        Ok(ResetView { backup, files })
    }

    /// Starts a history with the old one's settings and watcher, and returns how many files it has.
    fn start_afresh(&self, config: Option<Config>, autostart: Autostart) -> Result<u64> {
        let location = &self.location;
        // The config comes first, so that the snapshot leaves out what it excludes.
        if let Some(config) = config {
            project::write_initial_config(location, config)?;
        }
        let engine =
            record::init_project(&location.root, self.user.clone(), InitMode::Forced, &())?.engine;
        config::record_initial_settings(&engine)?;
        match autostart {
            Autostart::On => drop(process::start(location)?),
            Autostart::Off => drop(process::stop(location)?),
            Autostart::Unset => {}
        }
        Ok(query::get_head(&engine.snapshot()?)?.files)
    }
}
