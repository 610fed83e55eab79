//! Loads and saves the project's `config.json`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::location::Location;
use crate::config::{self, Config, Scope};
use crate::model::{Error, ErrorKind, Hint};
use crate::platform;
use crate::worktree::{Patterns, read_once_saved};

/// Holds a valid config, with its `include` and `exclude` patterns compiled.
pub struct Settings {
    pub config: Config,
    pub patterns: Arc<Patterns>,
}

impl Settings {
    /// Reads and checks the project's config. An error names the file.
    pub fn load(location: &Location) -> Result<Self> {
        read(location).and_then(|config| Self::new(location, config)).map_err(|cause| {
            let message = format!("{} is not valid", config_file(location).display());
            Error::new(ErrorKind::InvalidInput, message)
                .hint(Hint::advice("correct it, or delete it to get the defaults"))
                .caused_by(cause)
                .into()
        })
    }

    /// Compiles a config's patterns, and fails if one is malformed.
    pub(super) fn new(location: &Location, config: Config) -> Result<Self> {
        Ok(Self { patterns: Arc::new(Patterns::new(&location.root, &config)?), config })
    }
}

/// Returns where the project's config is, or would be.
pub fn config_file(location: &Location) -> PathBuf {
    location.dir().join("config.json")
}

/// Reads the project's config. A missing one gives the defaults.
pub fn read(location: &Location) -> Result<Config> {
    let path = config_file(location);
    let modified = || Ok(path.metadata()?.modified()?.into());
    let bytes = match read_once_saved(modified, || platform::read_private_file(&path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    config::parse(&bytes, Scope::Project).map(Config::of)
}

/// Checks a config and stores it, as the text that it was read from plus what has been changed.
pub fn save_config(location: &Location, config: Config) -> Result<()> {
    let checked = Settings::new(location, Config::of(config::file_with_changes(&config)?))?;
    let text = &checked.config.file.text;
    Ok(platform::replace_private_file(&config_file(location), text.as_bytes())?)
}
