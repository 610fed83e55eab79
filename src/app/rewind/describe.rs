//! The views of the changes and states that a preview or a bisect names by id.
//!
//! They are read only when a front end shows them, so that an operation which nobody previews neither
//! pays for them nor fails on them.

use anyhow::Result;

use crate::app::App;
use crate::app::history::{ChangeInfo, StateView};
use crate::engine::query;
use crate::model::{ChangeId, StateId};

/// Returns what a line that names a change needs, such as its title and author.
pub fn describe_change(app: &App, id: ChangeId) -> Result<ChangeInfo> {
    let snapshot = app.engine.snapshot()?;
    ChangeInfo::read(&snapshot, query::get_change(&snapshot, id)?)
}

/// Returns when a state was recorded, and as part of which change.
pub fn describe_state(app: &App, state: StateId) -> Result<StateView> {
    StateView::read(&app.engine.snapshot()?, state)
}
