//! The report of what an operation does about git's index.

use std::fmt;

use crate::model::ProjectPath;
use crate::model::wording::{counted, printable};

/// The most files that a sentence names.
const MAX_NAMED_FILES: usize = 5;

/// Holds what an operation does, or would do, about git's index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexReport {
    /// The files whose entries follow the undo.
    pub updated: Vec<ProjectPath>,
    /// The edits that stay staged.
    pub left: Vec<LeftStaged>,
}

impl IndexReport {
    /// Returns the first few of the updated files, for a sentence, or `None` if there are none.
    pub fn updated_names(&self) -> Option<String> {
        if self.updated.is_empty() {
            return None;
        }
        let mut names: Vec<_> =
            self.updated.iter().take(MAX_NAMED_FILES).map(ToString::to_string).collect();
        let unnamed = self.updated.len() - names.len();
        if unnamed > 0 {
            names.push(format!("and {}", counted(unnamed, "other file")));
        }
        Some(names.join(", "))
    }
}

/// Describes edits that an operation takes out of the files, and that stay in git's index.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftStaged {
    /// Why the index is left as it is.
    pub reason: String,
    /// The shell command that takes the edits out of it.
    pub command: String,
}

impl fmt::Display for LeftStaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = printable(&self.reason);
        let command = printable(&self.command);
        write!(f, "git's index is left as it is ({reason}); before you commit, run: {command}")
    }
}
