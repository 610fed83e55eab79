//! Operations that a crash or an error cut short.

use anyhow::Result;

use crate::app::App;
use crate::app::caller::Caller;
use crate::app::project::open;
use crate::engine::{query, record};
use crate::model::Unfinished;

/// An undo, restore or fork that was cut short. `Operation::Resume` settles it.
#[derive(Clone, Debug)]
pub struct Interrupted {
    pub(super) unfinished: Unfinished,
}

/// Says how to settle an interrupted operation. A file edited since is left alone in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Writes the files that it had not reached.
    Finish,
    /// Puts back the files that it had written.
    TakeBack,
    /// Leaves every file as it is.
    Dismiss,
}

impl Interrupted {
    /// Returns what kind of operation it was, such as "undo".
    pub fn kind(&self) -> &'static str {
        self.unfinished.rest.operation.kind()
    }

    /// Returns how many files it had yet to write.
    pub fn files_left(&self) -> usize {
        self.unfinished.rest.steps.len()
    }
}

/// Records what is on disk, and returns the latest operation that was cut short. Warns if the
/// history is not in the project's own directory.
pub fn find_interrupted(app: &App, caller: &Caller) -> Result<Option<Interrupted>> {
    open::warn_of_loss(app.engine.location(), caller);
    record::catch_up(&app.engine)?;
    let unfinished = query::latest_unfinished(&app.engine.snapshot()?)?;
    Ok(unfinished.map(|unfinished| Interrupted { unfinished }))
}
