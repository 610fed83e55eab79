//! What the settings need to know of an open project.

use std::path::PathBuf;

use anyhow::Result;

use super::table::Config;
use crate::model::{ContentHash, UserDirs};

/// Gives the settings access to a project. The engine implements it.
pub trait Project {
    /// Returns where the project is.
    fn dirs(&self) -> ProjectDirs;

    /// Returns where the project of the main checkout is, if this one is a linked git worktree.
    fn main_checkout(&self) -> Option<ProjectDirs>;

    /// Returns the project's config as it is now.
    fn config(&self) -> Config;

    /// Checks a config and stores it.
    fn save_config(&self, config: Config) -> Result<()>;

    /// Returns whether git tracks the project's config, so that a pull can change it.
    fn is_config_tracked(&self) -> bool;
}

/// Says where a project is.
pub struct ProjectDirs {
    pub root: PathBuf,
    /// The project's `.whydid/`.
    pub own: PathBuf,
}

impl ProjectDirs {
    /// Returns this project's file in the directory `topic` of the user's state. It lies outside
    /// the project, where a clone cannot bring one and `git clean` cannot remove it.
    pub(super) fn state_file(&self, user: &UserDirs, topic: &str) -> PathBuf {
        let name = ContentHash::of(self.root.as_os_str().as_encoded_bytes());
        user.state.join(topic).join(format!("{name}.json"))
    }
}
