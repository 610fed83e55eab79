//! The request for an undo: what to take out, and what to do where later work is in the way.

use std::collections::BTreeMap;

use super::overlap::{Choice, Overlap};
use crate::model::{ChangeId, ProjectPath};

/// Says which edits to undo, and how to settle their overlaps with later work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UndoRequest {
    pub changes: Vec<ChangeId>,
    /// The files and directories to undo. With neither these nor `hunks`, everything is undone.
    pub only: Vec<ProjectPath>,
    /// The files and directories to leave out.
    pub except: Vec<ProjectPath>,
    /// The files to undo in part, each with the numbers of its hunks, as `query::file_diffs` gives them.
    pub hunks: BTreeMap<ProjectPath, Vec<usize>>,
    /// The choice for the overlap in each file.
    pub choices: BTreeMap<ProjectPath, Choice>,
    /// The choices for any other overlap, of which the first that applies is taken.
    pub otherwise: Vec<Choice>,
}

impl UndoRequest {
    /// Returns the first of the request's choices that an overlap allows.
    pub(super) fn choice_for(&self, overlap: &Overlap) -> Option<Choice> {
        let mut choices = self.choices.get(&overlap.path).into_iter().chain(&self.otherwise);
        choices.find(|choice| overlap.allows(choice)).cloned()
    }
}
