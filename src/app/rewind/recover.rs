//! Brings back a history that was deleted from its project. `Operation::RecoverFiles` then brings
//! back the files that went with it.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::apply::Applied;
use super::preview::Preview;
use super::report::Report;
use crate::app::App;
use crate::app::caller::Caller;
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
}

/// Gives the history its directory in the project again, if it has lost that. Warns if another
/// `.whydid` had to make way.
pub fn put_back(app: &App, caller: &Caller) -> Result<PutBack> {
    let outcome = record::put_back(&app.engine)?;
    if let Some(dir) = outcome.set_aside {
        caller.warn(format_args!(
            "the .whydid that was here holds history of its own, and is kept in {}",
            dir.display()
        ));
    }
    Ok(PutBack { was_lost: outcome.was_lost })
}

/// Records what is on disk after a [`put_back`], starts the watcher if one should be running, and
/// returns how many changes the history holds. A watcher that does not start is only a warning.
pub fn restart_recording(app: &App, caller: &Caller) -> Result<usize> {
    record::catch_up(&app.engine)?;
    if let Err(error) = process::revive(app.engine.location()) {
        caller.warn(ErrorReport::of(&error));
    }
    query::change_count(&app.engine.snapshot()?)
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
