//! States of the disk, and the edits between them.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ChangeId, Entry, ProjectPath, Slot, StateId, Time};

/// Every recorded file at one moment.
pub type Tree = BTreeMap<ProjectPath, Entry>;

/// A fact about the disk. Only the labels of its edits ever change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub id: StateId,
    /// The state that this one grew from: the one before it in time, except after a restore or fork.
    pub parent: Option<StateId>,
    /// The branch (to users, the line of work) that the state is on.
    #[serde(rename = "line")]
    pub branch: String,
    pub time: Time,
    /// When the disk was last looked at, if the state was found by catching up and not by a watcher.
    pub unwatched_since: Option<Time>,
    pub git: Option<GitHead>,
    /// What differs from the state before it in time, sorted by path. The first state has none: it
    /// is held as a manifest.
    pub edits: Vec<Edit>,
}

impl State {
    /// Returns the state's edit of a path, if it has one.
    pub fn edit_of(&self, path: &ProjectPath) -> Option<&Edit> {
        let index = self.edits.binary_search_by(|edit| edit.path.cmp(path)).ok()?;
        Some(&self.edits[index])
    }
}

/// Where git's HEAD stood.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitHead {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
}

/// How one path differs from the state before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: ProjectPath,
    pub before: Slot,
    pub after: Slot,
    /// When the file was last written, by the filesystem's account.
    pub time: Time,
    /// The edit's owner. It has none when the file only came into view or went out of it.
    pub label: Option<Label>,
}

impl Edit {
    pub fn new(path: ProjectPath, before: Slot, after: Slot, time: Time) -> Self {
        Self { path, before, after, time, label: None }
    }

    /// Returns whether both sides were seen, so that the edit is a real creation, deletion or
    /// modification.
    pub fn is_observed(&self) -> bool {
        self.before != Slot::Unobserved && self.after != Slot::Unobserved
    }

    /// Returns the change that owns the edit.
    pub fn change(&self) -> Option<ChangeId> {
        self.label.map(|label| label.change)
    }
}

/// Ties an edit to the change that owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub change: ChangeId,
    /// Whether the owner was inferred from timing alone. No tool named the file, so someone else may
    /// have saved it during the turn.
    pub inferred: bool,
}
