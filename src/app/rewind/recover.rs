//! Brings back a history that was deleted from its project. `Operation::RecoverFiles` then brings
//! back the files that went with it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::apply::Applied;
use super::preview::Preview;
use super::report::Report;
use crate::app::App;
use crate::daemon::process;
use crate::engine::project::{self, Engine};
use crate::engine::{query, record};
use crate::model::wording::printable;
use crate::model::{ErrorReport, UserDirs};

/// Opens the project that holds `dir`, from its backup if need be. `dir` need not exist any more.
pub fn open_lost(dir: &Path, user: &UserDirs) -> Result<App> {
    let location = project::find_lost(dir, user)?;
    Ok(App::new(Engine::open(&location.root, user.clone())?))
}

/// Says what [`put_back`] did.
pub struct PutBack {
    /// Whether the history had been lost, as opposed to being in its place all along.
    pub was_lost: bool,
    /// Where a `.whydid` went that was in the way and holds history of its own.
    pub set_aside: Option<PathBuf>,
}

/// Gives the history its directory in the project again, if it has lost that.
pub fn put_back(app: &App) -> Result<PutBack> {
    let outcome = project::put_back(&app.engine)?;
    Ok(PutBack { was_lost: outcome.was_lost, set_aside: outcome.set_aside })
}

/// Describes a history that is recording again.
pub struct Recovery {
    /// How many changes the history holds.
    pub change_count: usize,
    /// Why the watcher could not be started again, if it could not.
    pub watcher_error: Option<ErrorReport>,
}

/// Records what is on disk after a [`put_back`], and starts the watcher if one should be running.
pub fn restart_recording(app: &App) -> Result<Recovery> {
    record::catch_up(&app.engine)?;
    let watcher_error = process::revive(app.engine.location()).err();
    Ok(Recovery {
        change_count: query::change_count(&app.engine.snapshot()?)?,
        watcher_error: watcher_error.as_ref().map(ErrorReport::of),
    })
}

/// The JSON view of a recovery.
#[derive(Serialize)]
pub struct RecoveryReport<'a> {
    root: String,
    recovered: bool,
    #[serde(flatten)]
    files: Report<'a>,
}

impl<'a> RecoveryReport<'a> {
    /// Describes a recovery that left the missing files missing.
    pub fn without_files(app: &App, history: &PutBack, preview: &'a Preview) -> Self {
        let mut files = preview.report(&preview.expected);
        files.clear_files();
        Self::new(app, history, files)
    }

    /// Describes a recovery that brought back the missing files too.
    pub fn with_files(app: &App, history: &PutBack, applied: &'a Applied) -> Self {
        Self::new(app, history, applied.preview.report(&applied.result))
    }

    fn new(app: &App, history: &PutBack, files: Report<'a>) -> Self {
        Self { root: printable(&app.root().to_string_lossy()), recovered: history.was_lost, files }
    }
}
