//! The project's `config.json`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::location::Location;
use crate::model::{Config, LARGEST_FILE};
use crate::platform;
use crate::worktree::{Patterns, read_once_saved};

pub struct Settings {
    pub config: Config,
    pub patterns: Arc<Patterns>,
}

pub fn config_file(location: &Location) -> PathBuf {
    location.dir().join("config.json")
}

pub fn save_config(location: &Location, config: Config) -> Result<()> {
    let text = serde_json::to_string_pretty(&Settings::new(location, config)?.config)? + "\n";
    Ok(platform::replace_private_file(&config_file(location), text.as_bytes())?)
}

impl Settings {
    pub fn load(location: &Location) -> Result<Self> {
        let file = config_file(location);
        read(location).and_then(|config| Self::new(location, config)).map_err(|error| {
            anyhow!(
                "{} is not valid: {error:#}\nhint: correct it, or delete it to get the defaults",
                file.display()
            )
        })
    }

    pub(super) fn new(location: &Location, config: Config) -> Result<Self> {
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

pub fn read(location: &Location) -> Result<Config> {
    let file = config_file(location);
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
