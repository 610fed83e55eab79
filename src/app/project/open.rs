//! Opens a project, and says what the user must know before anything else.

use std::path::Path;

use anyhow::Result;

use crate::app::caller::Caller;
use crate::app::config;
use crate::app::handle::App;
use crate::daemon::{process, worktrees};
use crate::engine::project::{self, Engine, Location};
use crate::engine::query;
use crate::model::{ErrorReport, UserDirs};
use crate::store;

/// Says how to treat a watcher that should be running and is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revive {
    /// Starts one, and goes on at once.
    InBackground,
    /// Starts one and waits until it has caught up. This is for a command that reports on it.
    AndWait,
}

/// Opens the project that holds `dir` and revives its watcher. Warns of a damaged history, an unknown
/// setting, or an operation that was cut short.
pub fn open(dir: &Path, user: &UserDirs, revive: Revive, caller: &Caller) -> Result<App> {
    let app = open_quietly(dir, user)?;
    let engine = &app.engine;
    warn_of_loss(engine.location(), caller);
    for warning in config::warnings(&app) {
        caller.warn(warning);
    }
    let mut snapshot = engine.snapshot()?;
    if store::is_newest_pack_truncated(&snapshot)? {
        caller.warn("the history is damaged: the end of its newest pack is missing");
        caller.note(
            "`whydid verify --repair` names the changes that this affects, and heals what it can",
        );
    }
    let revived = match revive {
        Revive::InBackground => process::revive(engine.location()),
        Revive::AndWait => process::revive_and_wait(engine.location()),
    };
    if let Err(error) = revived {
        caller.warn(ErrorReport::of(&error));
    }
    // Recording settles the journal of an operation that died, which shows how far it got.
    if store::read_journal(&snapshot)?.is_some() {
        drop(snapshot);
        caller.catch_up(engine);
        snapshot = engine.snapshot()?;
    }
    if let Some(unfinished) = query::latest_unfinished(&snapshot)? {
        caller.warn(format_args!("an earlier {} was cut short", unfinished.rest.operation.kind()));
        caller.note("`whydid resume` finishes it or takes it back");
    }
    Ok(app)
}

/// Opens the project that holds `dir`, and says nothing. A new worktree of a project gets its history
/// here.
pub fn open_quietly(dir: &Path, user: &UserDirs) -> Result<App> {
    worktrees::adopt_enclosing_worktree(dir, user)?;
    Ok(App::new(Engine::open(dir, user.clone())?))
}

/// Records the latest edits for a command that only reads. A failure is only a warning.
pub fn catch_up(app: &App, caller: &Caller) {
    caller.catch_up(&app.engine);
}

/// Warns if the history is not in the project's own directory.
pub(in crate::app) fn warn_of_loss(location: &Location, caller: &Caller) {
    if let Some(warning) = project::loss_warning(location) {
        caller.warn(warning);
    }
}
