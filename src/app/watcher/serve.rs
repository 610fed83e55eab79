//! Runs the watcher in this process, with no dashboard.

use std::env;
use std::path::Path;

use anyhow::Result;

use crate::app::project::open::open_quietly;
use crate::daemon::process::{self, Autostart};
use crate::daemon::{self, Log};
use crate::engine::project;
use crate::model::UserDirs;
use crate::platform;

/// Says who started this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServeMode {
    /// The user ran it, and sees its log on stderr.
    Foreground,
    /// Another whydid spawned it as the daemon. It ends quietly if it is not needed after all.
    Detached,
}

/// Watches the project that holds `dir` until the watcher is told to stop.
pub fn serve(dir: &Path, user: &UserDirs, mode: ServeMode) -> Result<()> {
    let is_detached = mode == ServeMode::Detached;
    if is_detached {
        platform::leave_terminal();
    }
    let engine = open_quietly(dir, user)?.engine;
    let location = engine.location();
    // Being inside the project would keep its drive mounted, and on Windows its directory in place.
    if let Some(top) = location.root.ancestors().last() {
        env::set_current_dir(top)?;
    }
    let is_unwanted = || is_detached && process::autostart(location) == Autostart::Off;
    if !is_unwanted() {
        process::retire_outdated(&engine)?;
    }
    // Since this was spawned, another command may have revived the watcher, or stopped it.
    if is_unwanted() || (is_detached && project::watcher_info(location).is_some()) {
        return Ok(());
    }
    let log = if is_detached { Log::of(location) } else { Log::of(location).echo_to_stderr() };
    daemon::run(engine, log)
}
