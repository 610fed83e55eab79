//! What to undo, and what to do where later work is in the way.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::engine::rewind::plan::Obstacle;
use crate::model::{ChangeId, ContentHash, ProjectPath};
use crate::text::{self, Conflict};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UndoRequest {
    pub changes: Vec<ChangeId>,
    /// Files and folders. With neither these nor `hunks`, everything is undone.
    pub only: Vec<ProjectPath>,
    /// Files and folders to leave out.
    pub except: Vec<ProjectPath>,
    /// Files to undo in part: the hunks of their runs, counted from 0 in the order they are shown.
    pub hunks: BTreeMap<ProjectPath, Vec<usize>>,
    /// What to do at the overlap in each file.
    pub choices: BTreeMap<ProjectPath, Choice>,
    /// For any other overlap, the first of these that applies.
    pub otherwise: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Keep,
    Partial,
    Proposal,
    Cascade,
    Whole,
    /// Resolved by hand. It holds only while the file is still `base`.
    Edited {
        base: ContentHash,
        bytes: Vec<u8>,
    },
}

impl Choice {
    /// The name and meaning of [`Self::Edited`], which is on offer before there is one.
    pub const EDIT: (&'static str, &'static str) = ("edit", "resolve it in your editor, on a copy");

    pub fn name(&self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Partial => "partial",
            Self::Proposal => "accept",
            Self::Cascade => "cascade",
            Self::Whole => "whole",
            Self::Edited { .. } => Self::EDIT.0,
        }
    }

    pub fn meaning(&self) -> &'static str {
        match self {
            Self::Keep => "leave this file as it is, and undo the rest",
            Self::Partial => "undo the hunks that are free, and leave the blocked ones",
            Self::Proposal => "take the proposed result",
            Self::Cascade => "also undo the later changes that are in the way",
            Self::Whole => "put the file back as it was, without its later edits",
            Self::Edited { .. } => Self::EDIT.1,
        }
    }
}

/// Why a file cannot be undone without a decision.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dispute {
    #[error("later work changed the same lines")]
    Lines,
    #[error("later work moved the lines to {0}")]
    MovedTo(ProjectPath),
    #[error("the change created it, and it has been edited since")]
    EditedSinceCreated,
    #[error("it has been deleted since")]
    Deleted,
    #[error("the change deleted it, and another file has taken its name")]
    Recreated,
    #[error("the change renamed it, and so has later work")]
    RenamedAgain,
    #[error("it was changed again, and a binary file, a link or a mode cannot be merged")]
    Unmergeable,
    #[error("the database has been written to since, and rows cannot be merged")]
    Rows,
    #[error("{0}")]
    Unwritable(Obstacle),
}

/// A file in which later work stands in the way.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    /// Under the name that it has now.
    pub path: ProjectPath,
    pub dispute: Dispute,
    /// The lines in dispute. None if the file is disputed as a whole.
    pub conflicts: Vec<Conflict>,
    /// The later changes in the way, oldest first.
    pub blockers: Vec<ChangeId>,
    pub has_proposal: bool,
    /// The file with markers around what is in dispute, for an editor.
    pub draft: Option<Vec<u8>>,
    pub choice: Option<Choice>,
    pub(super) base: Option<ContentHash>,
}

impl Overlap {
    /// The ways on that differ from each other here, but for editing the `draft`.
    pub fn choices(&self) -> Vec<Choice> {
        let all = [Choice::Proposal, Choice::Keep, Choice::Partial, Choice::Cascade, Choice::Whole];
        let is_distinct =
            |choice: &Choice| *choice != Choice::Partial || !self.conflicts.is_empty();
        all.into_iter().filter(|choice| self.allows(choice) && is_distinct(choice)).collect()
    }

    pub(super) fn allows(&self, choice: &Choice) -> bool {
        match choice {
            Choice::Keep | Choice::Partial => true,
            _ if matches!(self.dispute, Dispute::Unwritable(_)) => false,
            Choice::Proposal => self.has_proposal,
            Choice::Cascade => !self.blockers.is_empty(),
            Choice::Whole => true,
            Choice::Edited { base, .. } => self.base == Some(*base),
        }
    }

    /// The choice to use what the user made of the `draft`.
    pub fn edited(&self, bytes: Vec<u8>) -> Result<Choice> {
        let base = self.base.filter(|_| self.draft.is_some());
        let base =
            base.ok_or_else(|| anyhow::anyhow!("{} cannot be edited by lines", self.path))?;
        ensure!(!text::has_markers(&bytes), "the copy of {} still has conflict markers", self.path);
        Ok(Choice::Edited { base, bytes })
    }
}

impl UndoRequest {
    pub(super) fn choice_for(&self, overlap: &Overlap) -> Option<Choice> {
        let mut wishes = self.choices.get(&overlap.path).into_iter().chain(&self.otherwise);
        wishes.find(|choice| overlap.allows(choice)).cloned()
    }
}
