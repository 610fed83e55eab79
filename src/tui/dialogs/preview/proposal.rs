//! The former way to name what a preview is of.
#![allow(deprecated)]

use crate::app::rewind::{Operation, RestoreRequest};
use crate::model::{ChangeId, StateId};

#[deprecated(note = "use app::rewind::Operation")]
#[derive(Clone)]
pub enum Proposal {
    Undo(crate::engine::rewind::UndoRequest, #[allow(dead_code)] Option<String>),
    Restore(RestoreRequest),
    Fork { from: StateId, name: String },
}

impl Proposal {
    pub fn undo(changes: Vec<ChangeId>) -> Operation {
        Operation::undo(changes)
    }
}

impl From<Proposal> for Operation {
    fn from(proposal: Proposal) -> Self {
        match proposal {
            Proposal::Undo(request, _) => Self::Undo(request.into()),
            Proposal::Restore(request) => Self::Restore(request),
            Proposal::Fork { from, name } => Self::Fork { from, name },
        }
    }
}
