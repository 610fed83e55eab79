//! The steps of an undo, restore or fork, as the journal stores them.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use serde::{Deserialize, Serialize};

use super::{ChangeId, ContentHash, Entry, Operation, ProjectPath, StateId};

/// One file to be created, replaced or deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub path: ProjectPath,
    pub from: Option<Entry>,
    pub to: Option<Entry>,
}

impl Step {
    /// Returns the contents on both sides of the step.
    pub fn hashes(&self) -> impl Iterator<Item = ContentHash> + use<> {
        [self.from, self.to].into_iter().flatten().map(|entry| entry.hash)
    }
}

/// All that an undo, restore or fork is to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    pub operation: Operation,
    /// Sorted by path.
    pub steps: Vec<Step>,
    /// Set when the result continues from another state than the present one.
    pub graft: Option<Graft>,
}

/// The state that a restore or fork continues from, and the branch that it continues on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graft {
    pub parent: StateId,
    #[serde(rename = "line")]
    pub branch: String,
}

/// An operation under way. It is stored before the first file is touched, so that the next process
/// can tell how far it got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    /// Part of the name of each of its temporary files.
    pub token: u32,
    pub intent: Intent,
    /// The change to add to, when this finishes an operation that was cut short.
    pub resumes: Option<ChangeId>,
}

/// An operation that was cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    /// The change that holds the steps that it did take, if it took any.
    pub done: Option<ChangeId>,
    /// The steps that are left.
    pub rest: Intent,
}
