//! The handle on one open project.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::location::Location;
use super::settings::{self, Settings};
use super::store_copy;
use crate::config::Config;
use crate::model::{Clock, GitHead, ProjectPath, Time, UserDirs};
use crate::store::{Snapshot, Store, StoreDirs};
use crate::worktree::{IgnoreCheck, Repository};

/// Holds one open project. Threads may share it.
pub struct Engine {
    location: Location,
    user: UserDirs,
    pub(in crate::engine) store: Store,
    /// The last settings that were valid.
    settings: Mutex<Arc<Settings>>,
    /// When this process last made sure that the disk was recorded.
    caught_up: Mutex<Option<Instant>>,
}

impl Engine {
    /// Opens the project that holds `dir`.
    pub fn open(dir: &Path, user: UserDirs) -> Result<Self> {
        Self::open_at(Location::find(dir, &user)?, user, Store::open)
    }

    /// Opens the project at `location`, and gets its store from `open_store`.
    pub(in crate::engine) fn open_at(
        location: Location,
        user: UserDirs,
        open_store: fn(&StoreDirs) -> Result<Store>,
    ) -> Result<Self> {
        store_copy::prefer_newer_copy(&location);
        let settings = Mutex::new(Arc::new(Settings::load(&location)?));
        Ok(Self {
            store: open_store(&location.store_dirs)?,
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

    /// Returns where the project and its store are.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Returns the project's directory.
    pub fn root(&self) -> &Path {
        &self.location.root
    }

    /// Returns the directories of the user who opened the project.
    pub fn user(&self) -> &UserDirs {
        &self.user
    }

    /// Returns the history as recorded so far, which `record::catch_up` brings up to date. Hold it
    /// only briefly.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.store.read()
    }

    /// Returns the config of [`Self::settings`].
    pub fn config(&self) -> Config {
        self.settings().config.clone()
    }

    /// Checks a config and stores it. It is in force at once, in every process.
    pub fn save_config(&self, config: Config) -> Result<()> {
        settings::save_config(&self.location, config)
    }

    /// Returns a test for files that the config's `include` brought in. They never reach an AI
    /// request or an export.
    pub fn private_files(&self) -> impl Fn(&ProjectPath) -> bool + use<> {
        let settings = self.settings();
        move |path| settings.patterns.includes(path)
    }

    /// Returns a test for whether the ignore rules on disk now hide a path, which need not exist.
    pub fn ignore_check(&self) -> IgnoreCheck {
        IgnoreCheck::new(self.root(), &self.settings().patterns, &self.user)
    }

    /// Returns the settings as they are on disk, or as they last were valid: a slip in editing them
    /// must not stop a running watcher.
    pub fn settings(&self) -> Arc<Settings> {
        let mut settings = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(config) = settings::read(&self.location)
            && config != settings.config
            && let Ok(fresh) = Settings::new(&self.location, config)
        {
            *settings = Arc::new(fresh);
        }
        settings.clone()
    }

    /// Returns git's branch and commit, if the project is in a repository.
    pub fn git_head(&self) -> Option<GitHead> {
        Repository::discover(self.root())?.head()
    }

    /// Returns how long ago this process last made sure that the disk was recorded, if it ever did.
    pub(in crate::engine) fn time_since_catch_up(&self) -> Option<Duration> {
        self.caught_up.lock().unwrap_or_else(PoisonError::into_inner).map(|time| time.elapsed())
    }

    /// Notes that everything on disk has just been recorded.
    pub(in crate::engine) fn mark_caught_up(&self) {
        *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }
}
