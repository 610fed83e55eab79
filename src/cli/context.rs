//! What a command knows of where and how it was called.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::caller::caller;
use super::output::Output;
use crate::app::App;
use crate::app::project::open::{self, Revive};
use crate::app::project::paths;
use crate::model::wording::printable;
use crate::model::{ProjectPath, UserDirs};

/// Holds the global options and the environment of one command.
pub struct Context {
    /// The current directory, after `-C`.
    pub dir: PathBuf,
    pub user: UserDirs,
    pub json: bool,
    /// Whether long output may go through the user's pager.
    pub may_page: bool,
}

impl Context {
    /// Opens the project, revives its daemon, and says what the user must know before anything else.
    pub fn open(&self) -> Result<App> {
        open::open(&self.dir, &self.user, Revive::InBackground, &caller())
    }

    /// Opens the project as [`Self::open`] does, and waits for a revived watcher to catch up.
    pub fn open_with_watcher(&self) -> Result<App> {
        open::open(&self.dir, &self.user, Revive::AndWait, &caller())
    }

    /// Opens the project and says nothing.
    pub fn open_quietly(&self) -> Result<App> {
        open::open_quietly(&self.dir, &self.user)
    }

    /// Records the latest edits for a command that only reads. A failure is only a warning.
    pub fn catch_up(&self, app: &App) {
        open::catch_up(app, &caller());
    }

    pub fn output(&self) -> Output {
        Output::plain()
    }

    /// Returns an output that goes through the user's pager on a terminal.
    pub fn paged_output(&self) -> Output {
        if self.may_page { Output::paged() } else { Output::plain() }
    }

    /// Prints exact bytes to a pipe or a file. A terminal gets them as text that it cannot obey.
    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        if !io::stdout().is_terminal() {
            let mut out = io::stdout().lock();
            return Ok(out.write_all(bytes).and_then(|()| out.flush())?);
        }
        let mut out = self.paged_output();
        for line in String::from_utf8_lossy(bytes).lines() {
            writeln!(out, "{}", printable(line))?;
        }
        out.finish()
    }

    /// Resolves a path as the user gave it, which is relative to the current directory.
    pub fn path(&self, app: &App, path: &Path) -> Result<ProjectPath> {
        paths::resolve_path(app, &self.dir, path)
    }

    /// Resolves several paths, any of which may be a list with commas.
    pub fn paths(&self, app: &App, paths: &[PathBuf]) -> Result<Vec<ProjectPath>> {
        paths::resolve_paths(app, &self.dir, paths)
    }
}
