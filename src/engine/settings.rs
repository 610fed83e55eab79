//! The project's `config.json`.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use anyhow::{Result, anyhow, ensure};

use super::{Engine, Location};
use crate::model::{Config, LARGEST_FILE, ProjectPath};
use crate::platform;
use crate::worktree::{IgnoreCheck, Patterns, read_once_saved};

pub(super) struct Settings {
    pub config: Config,
    pub patterns: Arc<Patterns>,
}

impl Location {
    pub fn config_file(&self) -> PathBuf {
        self.dir().join("config.json")
    }

    pub(super) fn save_config(&self, config: Config) -> Result<()> {
        let text = serde_json::to_string_pretty(&Settings::new(self, config)?.config)? + "\n";
        Ok(platform::replace_private_file(&self.config_file(), text.as_bytes())?)
    }
}

impl Settings {
    pub fn load(location: &Location) -> Result<Self> {
        let file = location.config_file();
        read(location).and_then(|config| Self::new(location, config)).map_err(|error| {
            anyhow!(
                "{} is not valid: {error:#}\nhint: correct it, or delete it to get the defaults",
                file.display()
            )
        })
    }

    fn new(location: &Location, config: Config) -> Result<Self> {
        ensure!(config.test_timeout_s > 0, "\"test_timeout_s\" must be at least 1");
        ensure!(config.max_file_mib > 0, "\"max_file_mib\" must be at least 1");
        ensure!(
            config.max_file_bytes() <= LARGEST_FILE,
            "\"max_file_mib\" can be at most {}",
            LARGEST_FILE >> 20
        );
        Ok(Self { patterns: Arc::new(Patterns::new(&location.root, &config)?), config })
    }
}

fn read(location: &Location) -> Result<Config> {
    let file = location.config_file();
    let changed = || Ok(file.metadata()?.modified()?.into());
    let bytes = match read_once_saved(changed, || platform::read_private_file(&file)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    match str::from_utf8(&bytes)?.trim_start_matches('\u{feff}') {
        text if text.trim().is_empty() => Ok(Config::default()),
        text => Ok(serde_json::from_str(text)?),
    }
}

impl Engine {
    /// The config as it is on disk now, or as it last was valid: a slip in editing it must not stop
    /// a running watcher.
    pub fn config(&self) -> Config {
        self.settings().config.clone()
    }

    /// Checks a config and stores it. It is in force at once, in every process.
    pub fn save_config(&self, config: Config) -> Result<()> {
        self.location.save_config(config)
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

    pub(super) fn settings(&self) -> Arc<Settings> {
        let mut settings = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(config) = read(&self.location)
            && config != settings.config
            && let Ok(fresh) = Settings::new(&self.location, config)
        {
            *settings = Arc::new(fresh);
        }
        settings.clone()
    }
}
