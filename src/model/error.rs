//! Errors that name their kind and carry what the user can do about them as data.
//!
//! They travel inside `anyhow::Error`, which adds context on the way up. A front end calls
//! [`ErrorReport::of`] to get the whole message, the kind and every hint.

use std::fmt;

use serde::Serialize;

/// What sort of thing went wrong, for a caller that must tell the cases apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The directory is in no project that has a history.
    NoHistory,
    /// The request names something that does not exist.
    NotFound,
    /// The request, or a file that the user wrote, is malformed or past a limit.
    InvalidInput,
    /// Going on could lose or leak something, so nothing was done.
    Refused,
    /// Nothing was written, because the user must decide something first.
    NeedsDecision,
    /// Another process is in the way. Trying again may work.
    Busy,
    /// The history is damaged.
    Damaged,
    /// Anything else, such as a failed write or request.
    Failed,
}

/// One thing that the user can do about an error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hint {
    /// A command line to run, if there is one.
    pub command: Option<String>,
    /// What the command does, or the whole advice if there is no command.
    pub text: String,
}

impl Hint {
    /// Suggests a command. `effect` continues the sentence: "finishes it or takes it back".
    pub fn run(command: impl Into<String>, effect: impl Into<String>) -> Self {
        Self { command: Some(command.into()), text: effect.into() }
    }

    /// Gives advice that is not one command.
    pub fn advice(text: impl Into<String>) -> Self {
        Self { command: None, text: text.into() }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.command {
            Some(command) => write!(f, "`{command}` {}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// An error with a kind and hints. It displays as its message alone.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hints: Vec<Hint>,
    #[source]
    cause: Option<anyhow::Error>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hints: Vec::new(), cause: None }
    }

    /// Adds a hint after those that the error has.
    pub fn hint(mut self, hint: Hint) -> Self {
        self.hints.push(hint);
        self
    }

    /// Wraps another error. Use this, not `anyhow::Context`, which would hide the kind and hints.
    pub fn caused_by(mut self, cause: impl Into<anyhow::Error>) -> Self {
        self.cause = Some(cause.into());
        self
    }
}

/// All that there is to say of an error. It displays as the message and a line for each hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ErrorReport {
    /// The kind of the outermost [`Error`] that has a more exact one than `Failed`.
    pub kind: ErrorKind,
    /// The error and its causes, joined by colons.
    pub message: String,
    pub hints: Vec<Hint>,
}

impl ErrorReport {
    /// Gathers the kind and the hints from an error and all its causes.
    pub fn of(error: &anyhow::Error) -> Self {
        let mut report =
            Self { kind: ErrorKind::Failed, message: format!("{error:#}"), hints: Vec::new() };
        for typed in error.chain().filter_map(|cause| cause.downcast_ref::<Error>()) {
            if report.kind == ErrorKind::Failed {
                report.kind = typed.kind;
            }
            report.hints.extend(typed.hints.iter().cloned());
        }
        report
    }
}

impl fmt::Display for ErrorReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        for hint in &self.hints {
            write!(f, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_has_the_hints_of_every_cause_and_the_first_exact_kind() {
        let inner = Error::new(ErrorKind::Busy, "locked").hint(Hint::advice("try again"));
        let outer = Error::new(ErrorKind::Failed, "cannot save")
            .hint(Hint::run("whydid resume", "finishes it"))
            .caused_by(anyhow::Error::from(inner).context("cannot open"));
        let report = ErrorReport::of(&anyhow::Error::from(outer).context("undo failed"));
        assert_eq!(report.kind, ErrorKind::Busy);
        assert_eq!(
            report.to_string(),
            "undo failed: cannot save: cannot open: locked\n\
             hint: `whydid resume` finishes it\n\
             hint: try again"
        );
    }
}
