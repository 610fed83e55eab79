//! Reads and writes the user's own `config.json`, which holds for all projects.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file::ConfigFile;
use super::parse::parse;
use super::setting::Scope;
use super::state_file::{not_valid, read_or_empty, write_private};
use crate::model::UserDirs;

/// Returns where the user's config is, or would be.
pub fn user_config_path(user: &UserDirs) -> PathBuf {
    user.config.join("config.json")
}

/// Reads the user's config. A missing one sets nothing.
pub fn read_user_config(user: &UserDirs) -> Result<ConfigFile> {
    read_user_config_at(&user_config_path(user))
}

/// Reads a user's config from any path, such as one under another `XDG_CONFIG_HOME`.
pub(super) fn read_user_config_at(path: &Path) -> Result<ConfigFile> {
    parse(&read_or_empty(path)?, Scope::User).with_context(|| not_valid(path))
}

pub(super) fn write_user_config(user: &UserDirs, file: &ConfigFile) -> Result<()> {
    write_private(&user_config_path(user), file.text.as_bytes())
}
