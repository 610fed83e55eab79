//! Shrinks the history on disk, and drops old changes if asked: a preview, and then an apply.

use anyhow::Result;
use serde::Serialize;

use super::caller::Caller;
use super::handle::App;
use crate::ai;
use crate::engine::maintenance;
use crate::model::Time;

/// Says what [`apply`] would drop for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GcPreview {
    /// The number of changes, which go with their prompts.
    pub changes: usize,
    /// The number of turns that changed nothing.
    pub idle_turns: usize,
}

impl GcPreview {
    /// Returns whether anything would be lost, in which case the user should be asked first.
    pub fn needs_consent(&self) -> bool {
        self.changes + self.idle_turns > 0
    }
}

/// Says what [`apply`] did.
#[derive(Clone, Debug, Serialize)]
pub struct GcView {
    /// The number of changes that were dropped.
    pub pruned_changes: usize,
    /// The number of turns whose prompts and replies were dropped.
    pub pruned_turns: usize,
    /// The number of states inside old changes that were dropped for want of room.
    pub thinned_states: usize,
    /// The history's size before.
    pub bytes_before: u64,
    /// The history's size now.
    pub store_bytes: u64,
    /// False if the disk was too full to finish, which harms nothing.
    pub finished: bool,
}

/// Counts what dropping the history from before `prune_before` would lose.
pub fn preview(app: &App, caller: &Caller, prune_before: Time) -> Result<GcPreview> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    Ok(GcPreview {
        changes: maintenance::changes_before(&snapshot, prune_before)?.len(),
        idle_turns: maintenance::idle_turns_before(&snapshot, prune_before)?,
    })
}

/// Shrinks the history, after dropping the changes and turns from before `prune_before`.
pub fn apply(app: &App, prune_before: Option<Time>) -> Result<GcView> {
    let collected = maintenance::gc(&app.engine, prune_before)?;
    if collected.pruned_changes + collected.pruned_turns > 0 {
        ai::erase_last_errors(&app.env())?;
    }
    Ok(GcView {
        pruned_changes: collected.pruned_changes,
        pruned_turns: collected.pruned_turns,
        thinned_states: collected.thinned_states,
        bytes_before: collected.bytes_before,
        store_bytes: collected.bytes_after,
        finished: !collected.lacked_room,
    })
}
