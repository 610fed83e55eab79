//! The state that a restore or fork goes to, and copies of a state outside the project.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::app::caller::Caller;
use crate::app::history::{self, IfMoved, Side};
use crate::app::{App, json};
use crate::engine::query;
use crate::engine::rewind::{self, RestoreRequest};
use crate::model::StateId;

/// Names the state that a restore or a fork goes to, as the user gave it.
pub struct Destination<'a> {
    /// A change's number or id, a state, a milestone or a branch of the history.
    pub name: &'a str,
    /// Whether to go to just before that, or just after it.
    pub side: Side,
    /// What to do if the name is a number that has moved since the user's last list.
    pub if_moved: IfMoved,
}

impl Destination<'_> {
    /// Returns the state. Call this before anything is recorded, since that moves the numbers.
    pub fn resolve(&self, app: &App, caller: &Caller) -> Result<StateId> {
        history::resolve_state(&app.engine, caller, self.name, self.side, self.if_moved)
    }

    /// Returns the request to restore the whole project. If the name is that of a branch, work
    /// carries on in that branch.
    pub fn restore_request(&self, app: &App, caller: &Caller) -> Result<RestoreRequest> {
        let to = self.resolve(app, caller)?;
        let branches = query::list_branches(&app.engine.snapshot()?)?;
        let branch = branches.into_iter().map(|(name, _)| name).find(|name| name == self.name);
        Ok(RestoreRequest { to, only: Vec::new(), branch })
    }
}

/// Describes a copy of a state's files outside the project.
#[derive(Serialize)]
pub struct StateCopy {
    /// The state that is copied.
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// The directory, as the user named it.
    #[serde(rename = "folder")]
    pub dir: String,
    /// How many files the state has.
    pub file_count: usize,
}

/// Returns what [`copy_state`] would write, and writes nothing.
pub fn preview_copy(app: &App, state: StateId, dir: &Path) -> Result<StateCopy> {
    let file_count = query::tree_at(&app.engine.snapshot()?, state)?.len();
    Ok(StateCopy { state, dir: dir.to_string_lossy().into_owned(), file_count })
}

/// Writes a state's files to `dir`, which is relative to `current_dir`. It must be new or empty and
/// lie outside the project, so nothing is overwritten and no consent is needed.
pub fn copy_state(app: &App, state: StateId, current_dir: &Path, dir: &Path) -> Result<StateCopy> {
    let file_count = rewind::write_state(&app.engine, state, &current_dir.join(dir))?;
    Ok(StateCopy { state, dir: dir.to_string_lossy().into_owned(), file_count })
}
