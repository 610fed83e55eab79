//! Removes whydid from a project, and deletes its history.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::open::open_quietly;
use crate::agents;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::daemon::process;
use crate::engine::project::{self, Location};
use crate::engine::record;
use crate::model::wording::printable;
use crate::model::{ErrorReport, UserDirs};

/// Holds a project that whydid is about to be removed from, while the user is asked.
pub struct Deinit {
    location: Location,
    app: App,
}

/// Reports what was removed.
#[derive(Clone, Debug, Serialize)]
pub struct DeinitView {
    /// The project's directory.
    pub root: String,
    /// The files that whydid's hooks or sections were taken out of.
    pub edited: Vec<String>,
    /// The directory that still holds histories which `reset` set aside, if there is one.
    #[serde(skip)]
    pub set_aside: Option<PathBuf>,
}

impl Deinit {
    /// Finds the project that holds `dir`, and makes sure that its history opens.
    pub fn prepare(dir: &Path, user: &UserDirs) -> Result<Self> {
        let location = Location::find(dir, user)?;
        let app = open_quietly(dir, user).context("nothing was removed")?;
        Ok(Self { location, app })
    }

    /// Returns the project's directory, fit for a terminal.
    pub fn root(&self) -> String {
        printable(&self.location.root.to_string_lossy())
    }

    /// Stops the watcher, takes whydid out of the project's files, and deletes the history. A file
    /// that cannot be edited is only a warning.
    pub fn apply(self, caller: &Caller) -> Result<DeinitView> {
        let root = self.root();
        let Self { location, app } = self;
        process::login_item(&location, app.engine.user()).disable()?;
        // The stop is noted even when no watcher runs, so that no hook starts one meanwhile.
        process::stop(&location)?;
        let mut edited = Vec::new();
        for adapter in agents::ALL {
            match adapter.disconnect(&location.root) {
                Ok(true) => edited.push(adapter.setup.file().to_owned()),
                Ok(false) => {}
                Err(error) => caller.warn(ErrorReport::of(&error)),
            }
        }
        caller.catch_up(&app.engine);
        let removals =
            record::remove_sections(&app.engine).unwrap_or_else(|error| vec![Err(error)]);
        for removal in removals {
            match removal {
                Ok(path) => edited.push(path.to_string()),
                Err(error) => caller.warn(ErrorReport::of(&error)),
            }
        }
        drop(app);
        project::delete_history(&location)?;
        let set_aside = Some(project::set_aside_dir(&location)).filter(|dir| dir.exists());
        Ok(DeinitView { root, edited, set_aside })
    }
}
