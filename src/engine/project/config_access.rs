//! Lets `config` work out and change the settings of an open project.

use anyhow::Result;

use super::engine::Engine;
use super::location::Location;
use super::settings::config_file;
use crate::config::{self, Config, ProjectDirs};
use crate::worktree::{Repository, git};

impl config::Project for Engine {
    fn dirs(&self) -> ProjectDirs {
        dirs_of(self.location())
    }

    fn main_checkout(&self) -> Option<ProjectDirs> {
        super::parent_project(self.location()).as_ref().map(dirs_of)
    }

    fn config(&self) -> Config {
        Engine::config(self)
    }

    fn save_config(&self, config: Config) -> Result<()> {
        Engine::save_config(self, config)
    }

    fn is_config_tracked(&self) -> bool {
        Repository::discover(self.root())
            .is_some_and(|repository| git::is_tracked(&repository, &config_file(self.location())))
    }
}

fn dirs_of(location: &Location) -> ProjectDirs {
    ProjectDirs { root: location.root.clone(), own: location.dir().to_owned() }
}
