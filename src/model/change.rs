//! Changes, and what caused each.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use serde::{Deserialize, Serialize};

use super::{ChangeId, StateId, Time, TurnId};

/// What a person would call one thing: one row in every list. It owns the edits labelled with its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: ChangeId,
    pub cause: Cause,
    /// The states that hold its edits, oldest first. Never empty.
    pub states: Vec<StateId>,
    /// When its last edit was made.
    pub time: Time,
    /// What the user called it at a checkpoint.
    pub message: Option<String>,
    /// Every undo that was aimed at it, including those that have been undone in turn.
    pub undos: Vec<ChangeId>,
}

impl Change {
    pub fn first_state(&self) -> StateId {
        self.states.first().copied().unwrap_or_default()
    }

    /// Returns the state that the change stands for where a state is wanted.
    pub fn last_state(&self) -> StateId {
        self.states.last().copied().unwrap_or_default()
    }

    /// Returns whether this is a hand edit with no message. Lists fold runs of these into one row.
    pub fn is_plain_edit(&self) -> bool {
        self.cause == Cause::Hand && self.message.is_none()
    }

    /// Returns the key that orders changes by their last edits, oldest first.
    pub fn order_key(&self) -> (StateId, Time, ChangeId) {
        (self.last_state(), self.time, self.id)
    }
}

/// Who or what made a change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cause {
    /// The first snapshot.
    Init { files: u64 },
    /// A burst of edits that no agent accounts for.
    Hand,
    /// One turn of an agent.
    Turn(TurnId),
    /// These turns fit equally well, or their edits could not be told from others'.
    Candidates(Vec<TurnId>),
    /// HEAD moved. `action` is git's own account of it, such as `pull: Fast-forward`.
    Git { action: String, turn: Option<TurnId> },
    /// Written by whydid itself. Never relabelled.
    Operation(Operation),
}

/// Something that whydid does to the project's files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    /// Took out all of the `whole` changes, and some files or hunks of the `partly` ones.
    Undo {
        whole: Vec<ChangeId>,
        partly: Vec<ChangeId>,
    },
    Restore {
        to: StateId,
        some_files: bool,
    },
    Fork {
        from: StateId,
        name: String,
    },
}

impl Cause {
    /// Returns the `kind` that scripts see. Code matches on the variants instead.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Init { .. } => "init",
            Self::Hand | Self::Turn(_) | Self::Candidates(_) => "edit",
            Self::Git { .. } => "git",
            Self::Operation(operation) => operation.kind(),
        }
    }

    /// Returns whether a person or an agent edited the files, as opposed to git or whydid.
    pub fn is_edit(&self) -> bool {
        matches!(self, Self::Hand | Self::Turn(_) | Self::Candidates(_))
    }

    /// Returns every turn that the cause names.
    pub fn turns(&self) -> &[TurnId] {
        match self {
            Self::Turn(turn) | Self::Git { turn: Some(turn), .. } => std::slice::from_ref(turn),
            Self::Candidates(turns) => turns,
            _ => &[],
        }
    }

    /// Returns the changes that an undo took out, wholly or in part. Other causes have none.
    pub fn undone(&self) -> Vec<ChangeId> {
        match self {
            Self::Operation(Operation::Undo { whole, partly }) => [&whole[..], partly].concat(),
            _ => Vec::new(),
        }
    }

    /// Returns the one turn that made the change or ran the command behind it.
    pub fn turn(&self) -> Option<TurnId> {
        match self {
            Self::Turn(turn) => Some(*turn),
            Self::Git { turn, .. } => *turn,
            _ => None,
        }
    }
}

impl Operation {
    /// Returns the operation to record when only some of its files were written.
    pub fn in_part(&self) -> Self {
        match self {
            Self::Undo { whole, partly } => {
                Self::Undo { whole: Vec::new(), partly: [&whole[..], partly].concat() }
            }
            Self::Restore { to, .. } | Self::Fork { from: to, .. } => {
                Self::Restore { to: *to, some_files: true }
            }
        }
    }

    /// Returns the `kind` that scripts see, which is also the command's name.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Undo { .. } => "undo",
            Self::Restore { .. } => "restore",
            Self::Fork { .. } => "fork",
        }
    }
}
