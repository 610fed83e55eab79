//! What the user must be told of an operation, in the words that every front end uses.

use std::fmt;

use crate::engine::rewind::{Caution, Dependent};
use crate::model::ProjectPath;

/// One thing that speaks against an operation, or that it leaves undone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// A reason to stop. This is the only kind that keeps an unattended operation from writing.
    Caution(Caution),
    /// Later code needs a name or a file that would be missing.
    LaterUse {
        dependent: Dependent,
        /// The title, on one line, of the change that `dependent` names.
        title: Option<String>,
    },
    /// The search for later uses failed with this error.
    LaterUsesUnknown(String),
    /// The agent edited a file that is not recorded, and so cannot be put back.
    Unrecorded(ProjectPath),
    /// A file cannot be written without destroying something else.
    LeftAlone { path: ProjectPath, reason: String },
    /// A sentence about git's index, a database in use, or a file that a program has open.
    SideEffect(String),
}

impl Warning {
    /// Returns what follows the warning's own sentence: the change that is behind a later use.
    pub fn detail(&self) -> Option<String> {
        let Self::LaterUse { dependent, title: Some(title) } = self else { return None };
        let verb = if dependent.is_restored { "removed by" } else { "that use came with" };
        Some(format!("{verb} {}  {title}", dependent.change?))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Caution(caution) => write!(f, "{caution}"),
            Self::LaterUse { dependent, .. } => write!(f, "{dependent}"),
            Self::LaterUsesUnknown(error) => {
                write!(f, "cannot tell whether later work needs this change: {error}")
            }
            Self::Unrecorded(path) => {
                write!(f, "the agent also edited {path}, which is not recorded and stays as it is")
            }
            Self::LeftAlone { path, reason } => write!(f, "{path} is left alone: {reason}"),
            Self::SideEffect(sentence) => f.write_str(sentence),
        }
    }
}
