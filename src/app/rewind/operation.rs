//! What a user can ask the workflow to do.

use std::collections::BTreeMap;

use super::resume::{Interrupted, Resolution};
use super::targets::Targets;
use crate::engine::rewind::{Choice, RestoreRequest, UndoRequest};
use crate::model::{ChangeId, ProjectPath, StateId};

/// A request to write the project's files.
#[derive(Clone, Debug)]
pub enum Operation {
    /// Takes changes out, and keeps everything since.
    Undo(Undo),
    /// Puts the project, or some files, back exactly as they were.
    Restore(RestoreRequest),
    /// Goes back to a state, on a new branch of the history.
    Fork { from: StateId, name: String },
    /// Settles an operation that was cut short.
    Resume { interrupted: Interrupted, resolution: Resolution },
    /// Brings back the files that were deleted with the history. It overwrites none.
    RecoverFiles,
}

/// Says what to undo, and what to do where later work is in the way.
#[derive(Clone, Debug, Default)]
pub struct Undo {
    /// The changes to take out.
    pub targets: Targets,
    /// The files and directories to undo. With neither these nor `hunks`, everything is undone.
    pub only: Vec<ProjectPath>,
    /// The files and directories to leave out.
    pub except: Vec<ProjectPath>,
    /// The files to undo in part, each with its hunks, counted from 0 as its diff shows them.
    pub hunks: BTreeMap<ProjectPath, Vec<usize>>,
    /// What to do at the overlap in each file.
    pub choices: BTreeMap<ProjectPath, Choice>,
    /// What to do at any other overlap: the first of these that applies.
    pub on_overlap: Vec<Choice>,
}

impl Undo {
    /// Returns the undo of all of these changes.
    pub fn of(changes: Vec<ChangeId>) -> Self {
        Self { targets: Targets::Changes(changes), ..Self::default() }
    }

    /// Returns whether files or hunks are picked or left out.
    pub(super) fn has_picks(&self) -> bool {
        !self.only.is_empty() || !self.except.is_empty() || !self.hunks.is_empty()
    }

    /// Returns the engine's request, given the changes that the targets stand for.
    pub(super) fn to_request(&self, changes: Vec<ChangeId>) -> UndoRequest {
        UndoRequest {
            changes,
            only: self.only.clone(),
            except: self.except.clone(),
            hunks: self.hunks.clone(),
            choices: self.choices.clone(),
            otherwise: self.on_overlap.clone(),
        }
    }
}

impl From<UndoRequest> for Undo {
    fn from(request: UndoRequest) -> Self {
        Self {
            targets: Targets::Changes(request.changes),
            only: request.only,
            except: request.except,
            hunks: request.hunks,
            choices: request.choices,
            on_overlap: request.otherwise,
        }
    }
}

impl Operation {
    /// Returns the undo of all of these changes.
    pub fn undo(changes: Vec<ChangeId>) -> Self {
        Self::Undo(Undo::of(changes))
    }

    /// Returns the undo of an agent session's own edits.
    pub fn undo_session(name: String) -> Self {
        Self::Undo(Undo { targets: Targets::Session(name), ..Undo::default() })
    }

    /// Notes what to do at the overlap in a file. Only an undo has overlaps.
    pub fn choose(&mut self, path: ProjectPath, choice: Choice) {
        if let Self::Undo(undo) = self {
            undo.choices.insert(path, choice);
        }
    }

    /// Returns an undo of just these hunks, in place of the files that it had picked.
    pub fn with_only_hunks(self, hunks: BTreeMap<ProjectPath, Vec<usize>>) -> Self {
        match self {
            Self::Undo(undo) => {
                Self::Undo(Undo { hunks, only: Vec::new(), except: Vec::new(), ..undo })
            }
            operation => operation,
        }
    }

    /// Returns whether [`Self::without_files`] has any effect.
    pub fn can_leave_out_files(&self) -> bool {
        matches!(self, Self::Undo(_) | Self::Restore(_))
    }

    /// Returns the operation less some of its files. `kept` are all the others.
    pub fn without_files(self, left_out: Vec<ProjectPath>, kept: Vec<ProjectPath>) -> Self {
        match self {
            Self::Undo(undo) => Self::Undo(Undo { except: left_out, ..undo }),
            // A restore of some files does not move to another branch.
            Self::Restore(request) if !left_out.is_empty() => {
                Self::Restore(RestoreRequest { only: kept, branch: None, ..request })
            }
            operation => operation,
        }
    }
}
