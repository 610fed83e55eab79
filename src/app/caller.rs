//! What a use case knows of whoever called it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use super::errors;
use crate::engine::project::Engine;
use crate::engine::record;

/// Holds something to tell the user that does not stop the use case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    Warning(String),
    Note(String),
}

/// Describes the caller of a use case. The default has no terminal, and drops every notice.
#[derive(Clone)]
pub struct Caller {
    /// The name of the terminal that the user types in. With one, a change's number means the row
    /// that the last list on that terminal showed.
    pub terminal: Option<String>,
    /// The directory that the user's paths are relative to. With one, a path that stands where a
    /// change belongs is pointed out.
    pub dir: Option<PathBuf>,
    /// Receives each notice as it arises, even if the use case then fails.
    pub notify: Arc<dyn Fn(Notice) + Send + Sync>,
}

impl Default for Caller {
    fn default() -> Self {
        Self { terminal: None, dir: None, notify: Arc::new(drop) }
    }
}

impl Caller {
    /// Returns the caller with no terminal. This is for a list that a program reads, whose numbers
    /// must not replace those that the user saw.
    pub fn without_terminal(self) -> Self {
        Self { terminal: None, ..self }
    }

    /// Gives the user a warning.
    pub(super) fn warn(&self, text: impl Display) {
        (self.notify)(Notice::Warning(text.to_string()));
    }

    /// Gives the user a remark.
    pub(super) fn note(&self, text: impl Display) {
        (self.notify)(Notice::Note(text.to_string()));
    }

    /// Records the latest edits, for a use case that only reads. A failure is only a warning, since
    /// the history is still worth showing if it cannot be added to.
    pub(super) fn catch_up(&self, engine: &Engine) {
        if let Err(error) = record::catch_up(engine) {
            self.warn(format_args!(
                "the latest edits are not recorded: {}",
                errors::report(&error)
            ));
        }
    }
}
