//! Starts, stops and reports on the watcher as a background process.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::view::WatcherView;
use crate::agents;
use crate::app::caller::Caller;
use crate::app::project::open::{open_quietly, warn_of_loss};
use crate::config::{self};
use crate::daemon::{Log, process, worktrees};
use crate::engine::project::{self, Location, WatcherInfo};
use crate::engine::query;
use crate::model::UserDirs;

/// Says what to do with the daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DaemonRequest {
    /// Starts it, and waits until it has caught up.
    Start,
    /// Stops it until it is started again.
    Stop,
    /// Reports on it, after reviving it if it should be running.
    Status,
    /// Starts it now, and at every login.
    Enable,
    /// Stops starting it at login.
    Disable,
}

/// Reports on the daemon after a request.
#[derive(Clone, Debug, Serialize)]
pub struct DaemonView {
    /// The state of the watcher.
    #[serde(flatten)]
    pub watcher: WatcherView,
    /// Whether it starts at login.
    pub at_login: bool,
    /// What the request did.
    #[serde(skip)]
    pub outcome: DaemonOutcome,
}

/// Says what a request did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DaemonOutcome {
    /// The watcher is running.
    Started,
    /// The watcher with this process id was stopped.
    Stopped(u32),
    /// There was no watcher to stop.
    WasNotRunning,
    /// Nothing was changed. The watcher's log is this file.
    Reported(PathBuf),
    /// This file starts the watcher at login.
    Enabled(PathBuf),
    /// The login item was removed.
    Disabled,
    /// There was no login item to remove.
    WasNotEnabled,
}

/// Carries out a request for the project that holds `dir`. Only starting needs the history to open.
pub fn control(
    dir: &Path,
    user: &UserDirs,
    request: DaemonRequest,
    caller: &Caller,
) -> Result<DaemonView> {
    worktrees::adopt_enclosing_worktree(dir, user)?;
    let location = Location::find(dir, user)?;
    warn_of_loss(&location, caller);
    let login_item = process::login_item(&location, user);
    let (watcher, outcome) = match request {
        DaemonRequest::Start => (Some(start(dir, user, &location)?), DaemonOutcome::Started),
        DaemonRequest::Enable => {
            let watcher = start(dir, user, &location)?;
            login_item.enable(&env::current_exe()?, &location.root, &login_environment())?;
            (Some(watcher), DaemonOutcome::Enabled(login_item.file()))
        }
        DaemonRequest::Disable => {
            let was_enabled = login_item.disable()?;
            let outcome =
                if was_enabled { DaemonOutcome::Disabled } else { DaemonOutcome::WasNotEnabled };
            (project::watcher_info(&location), outcome)
        }
        DaemonRequest::Stop => match process::stop(&location)? {
            Some(watcher) => (None, DaemonOutcome::Stopped(watcher.pid)),
            None => (None, DaemonOutcome::WasNotRunning),
        },
        DaemonRequest::Status => {
            process::revive_and_wait(&location)?;
            (project::watcher_info(&location), DaemonOutcome::Reported(Log::of(&location).path()))
        }
    };
    let at_login = login_item.file().exists();
    Ok(DaemonView { watcher: WatcherView::of(watcher), at_login, outcome })
}

fn start(dir: &Path, user: &UserDirs, location: &Location) -> Result<WatcherInfo> {
    // Whatever would stop the watcher from starting is reported better from this process.
    let app = open_quietly(dir, user)?;
    query::get_head(&app.engine.snapshot()?)?;
    // A watcher may be running already, and the one at login gets another environment.
    config::keep_own_ai_off(app.engine.as_ref(), &app.env())?;
    drop(app);
    process::start(location)
}

/// Returns the variables of this process that a watcher started at login needs too.
fn login_environment() -> Vec<(&'static str, String)> {
    let mut names = vec!["PATH"];
    names.extend(agents::ALL.iter().filter_map(|adapter| adapter.variables.config_dir));
    names.extend(["XDG_CONFIG_HOME", "XDG_STATE_HOME"]);
    names.into_iter().filter_map(|name| Some((name, env::var(name).ok()?))).collect()
}
