//! Works out what an undo would have made of a past state, so that a bisect can test it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::context::UndoContext;
use super::pick;
use super::planner::Planner;
use super::request::UndoRequest;
use crate::model::{ContentHash, Entry, ProjectPath, StateId};
use crate::store::Snapshot;

/// Holds what an undo would have made of a past state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PastUndo {
    /// The entry that each undone file would have. `None` stands for a deleted file.
    pub entries: BTreeMap<ProjectPath, Option<Entry>>,
    /// The contents of those entries that the store does not hold.
    pub merged: HashMap<ContentHash, Vec<u8>>,
    /// The files with an overlap, which are left as they were.
    pub blocked: Vec<ProjectPath>,
}

/// Returns the automatic part of an undo, had it been made at `state`.
pub fn undo_at(snapshot: &Snapshot, state: StateId, request: &UndoRequest) -> Result<PastUndo> {
    let mut context = UndoContext::at_state(snapshot, state);
    let picked = pick::pick_edits(&mut context, request)?;
    let mut planner = Planner { context, request, files: &picked.files };
    let mut undone = PastUndo::default();
    for attempt in planner.attempt(&BTreeSet::new())? {
        if attempt.is_blocked() {
            undone.blocked.push(attempt.lineage.path);
        } else {
            attempt.lineage.set_wanted(attempt.outcome.entry, &mut undone.entries);
        }
    }
    undone.merged = planner.context.into_new_contents(undone.entries.values().copied());
    Ok(undone)
}
