//! The handle on one open project.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::backup;
use super::location::Location;
use super::settings::{self, Settings, read};
use crate::model::{Clock, Config, GitHead, ProjectPath, Time, UserDirs};
use crate::store::{Folders, Snapshot, Store};
use crate::worktree::{IgnoreCheck, Repository};

/// One project. Threads may share it.
pub struct Engine {
    location: Location,
    user: UserDirs,
    pub(in crate::engine) store: Store,
    /// The last settings that were valid.
    settings: Mutex<Arc<settings::Settings>>,
    pub(in crate::engine) caught_up: Mutex<Option<Instant>>,
}

impl Engine {
    /// Opens the project that holds `folder`.
    pub fn open(folder: &Path, user: UserDirs) -> Result<Self> {
        Self::open_at(Location::find(folder, &user)?, user, Store::open)
    }

    pub(in crate::engine) fn open_at(
        location: Location,
        user: UserDirs,
        open: fn(&Folders) -> Result<Store>,
    ) -> Result<Self> {
        backup::prefer_newer_copy(&location);
        let settings = Mutex::new(Arc::new(settings::Settings::load(&location)?));
        Ok(Self {
            store: open(&location.folders)?,
            location,
            user,
            settings,
            caught_up: Mutex::new(None),
        })
    }

    /// Returns the engine with another clock than the system's.
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.store.clock = clock;
        self
    }

    /// Returns the time by the engine's clock.
    pub fn now(&self) -> Time {
        self.store.clock.now()
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn root(&self) -> &Path {
        &self.location.root
    }

    pub fn user(&self) -> &UserDirs {
        &self.user
    }

    /// The history as recorded so far; see [`Self::catch_up`]. Hold it only briefly.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.store.read()
    }

    /// The config as it is on disk now, or as it last was valid: a slip in editing it must not stop
    /// a running watcher.
    pub fn config(&self) -> Config {
        self.settings().config.clone()
    }

    /// Checks a config and stores it. It is in force at once, in every process.
    pub fn save_config(&self, config: Config) -> Result<()> {
        settings::save_config(&self.location, config)
    }

    /// A test for files that the config's `include` brought in. They never reach an AI request or an
    /// export.
    pub fn private_files(&self) -> impl Fn(&ProjectPath) -> bool + use<> {
        let settings = self.settings();
        move |path| settings.patterns.includes(path)
    }

    /// Returns a test for whether the ignore rules on disk now hide a path, which need not exist.
    pub fn ignore_check(&self) -> IgnoreCheck {
        IgnoreCheck::new(self.root(), &self.settings().patterns, &self.user)
    }

    pub fn settings(&self) -> Arc<Settings> {
        let mut settings = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(config) = read(&self.location)
            && config != settings.config
            && let Ok(fresh) = Settings::new(&self.location, config)
        {
            *settings = Arc::new(fresh);
        }
        settings.clone()
    }

    /// Where git stands now, if the project is in a repository.
    pub fn git_head(&self) -> Option<GitHead> {
        Repository::around(self.root())?.head()
    }
}
