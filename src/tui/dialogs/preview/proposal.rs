//! What a preview is of.

use anyhow::Result;

use super::outlook::Outlook;
use super::{restore, undo};
use crate::app::App;
use crate::engine::record;
use crate::engine::rewind::{Choice, RestoreRequest, UndoRequest};
use crate::model::{ChangeId, ProjectPath, StateId};

/// It names changes and states by id, so it means the same whatever is recorded meanwhile.
#[derive(Clone)]
pub enum Proposal {
    /// With a note on what stays.
    Undo(UndoRequest, Option<String>),
    Restore(RestoreRequest),
    Fork {
        from: StateId,
        name: String,
    },
}

/// The files that the user has kept in the plan, and those left out.
pub type Picks = (Vec<ProjectPath>, Vec<ProjectPath>);

impl Proposal {
    pub fn undo(changes: Vec<ChangeId>) -> Self {
        Self::Undo(UndoRequest { changes, ..UndoRequest::default() }, None)
    }

    pub(super) fn outlook(self, engine: &App, (kept, left_out): Picks) -> Result<Outlook> {
        record::catch_up(engine)?;
        match self {
            Self::Undo(request, note) => {
                undo::outlook(engine, UndoRequest { except: left_out, ..request }, note)
            }
            Self::Restore(request) if left_out.is_empty() => restore::restore(engine, request),
            Self::Restore(request) => {
                restore::restore(engine, RestoreRequest { only: kept, line: None, ..request })
            }
            Self::Fork { from, name } => restore::fork(engine, from, name),
        }
    }

    pub(super) fn can_leave_out_files(&self) -> bool {
        !matches!(self, Self::Fork { .. })
    }

    pub(super) fn choose(&mut self, path: ProjectPath, choice: Choice) {
        if let Self::Undo(request, _) = self {
            request.choices.insert(path, choice);
        }
    }

    pub(super) fn forget_choices(&mut self) {
        if let Self::Undo(request, _) = self {
            request.choices.clear();
        }
    }
}
