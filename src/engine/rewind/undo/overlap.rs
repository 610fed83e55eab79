//! Overlaps, which are files where later work is in an undo's way, and the choices that settle them.

use anyhow::{Result, bail};

use crate::engine::rewind::plan::Obstacle;
use crate::model::{ChangeId, ContentHash, Error, ErrorKind, ProjectPath};
use crate::text::{self, Conflict};

/// A way to settle an overlap. [`Self::meaning`] describes each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Keep,
    Partial,
    Proposal,
    Cascade,
    Whole,
    /// The user resolved the overlap by hand. That holds only while the file is still `base`.
    Edited {
        base: ContentHash,
        bytes: Vec<u8>,
    },
}

impl Choice {
    /// The name and meaning of [`Self::Edited`], which is offered before there are any edited bytes.
    pub const EDIT: (&'static str, &'static str) = (EDIT_NAME, EDIT_MEANING);

    /// Returns the word by which the user picks the choice.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Partial => "partial",
            Self::Proposal => "accept",
            Self::Cascade => "cascade",
            Self::Whole => "whole",
            Self::Edited { .. } => EDIT_NAME,
        }
    }

    /// Returns what the choice does, for a menu.
    pub fn meaning(&self) -> &'static str {
        match self {
            Self::Keep => "leave this file as it is, and undo the rest",
            Self::Partial => "undo the hunks that are free, and leave the blocked ones",
            Self::Proposal => "take the proposed result",
            Self::Cascade => "also undo the later changes that are in the way",
            Self::Whole => "put the file back as it was, without its later edits",
            Self::Edited { .. } => EDIT_MEANING,
        }
    }
}

const EDIT_NAME: &str = "edit";

const EDIT_MEANING: &str = "resolve it in your editor, on a copy";

/// Says why a file cannot be undone without a decision.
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

/// A file in which later work stands in an undo's way.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    /// The name that the file has now.
    pub path: ProjectPath,
    pub dispute: Dispute,
    /// The lines in dispute. There are none if the file is disputed as a whole.
    pub conflicts: Vec<Conflict>,
    /// The later changes in the way, oldest first.
    pub blockers: Vec<ChangeId>,
    /// Whether there is a proposed result for all that is in dispute.
    pub has_proposal: bool,
    /// The file with markers around what is in dispute, for an editor.
    pub draft: Option<Vec<u8>>,
    /// The request's choice for this overlap, or `None` while it is undecided.
    pub choice: Option<Choice>,
    /// The file's current content, which the draft was made from.
    pub(super) base: Option<ContentHash>,
}

impl Overlap {
    /// Returns the undecided overlap for a file that cannot be written at all.
    pub(super) fn unwritable(path: ProjectPath, obstacle: Obstacle) -> Self {
        Self {
            path,
            dispute: Dispute::Unwritable(obstacle),
            conflicts: Vec::new(),
            blockers: Vec::new(),
            has_proposal: false,
            draft: None,
            choice: None,
            base: None,
        }
    }

    /// Returns the choices to offer, apart from editing the `draft`. `Partial` is left out where it
    /// would do the same as `Keep`.
    pub fn choices(&self) -> Vec<Choice> {
        [Choice::Proposal, Choice::Keep, Choice::Partial, Choice::Cascade, Choice::Whole]
            .into_iter()
            .filter(|choice| self.allows(choice))
            .filter(|choice| *choice != Choice::Partial || !self.conflicts.is_empty())
            .collect()
    }

    /// Returns whether a choice can settle this overlap.
    pub(super) fn allows(&self, choice: &Choice) -> bool {
        let is_writable = !matches!(self.dispute, Dispute::Unwritable(_));
        match choice {
            Choice::Keep | Choice::Partial => true,
            Choice::Proposal => is_writable && self.has_proposal,
            Choice::Cascade => is_writable && !self.blockers.is_empty(),
            Choice::Whole => is_writable,
            Choice::Edited { base, .. } => is_writable && self.base == Some(*base),
        }
    }

    /// Returns the choice to use what the user made of the `draft`. It fails if markers are left.
    pub fn edited(&self, bytes: Vec<u8>) -> Result<Choice> {
        let path = &self.path;
        let Self { base: Some(base), draft: Some(_), .. } = *self else {
            bail!(Error::new(ErrorKind::InvalidInput, format!("{path} cannot be edited by lines")));
        };
        if text::has_markers(&bytes) {
            let message = format!("the copy of {path} still has conflict markers");
            bail!(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Choice::Edited { base, bytes })
    }
}
