//! A fault in the set-up, and its remedy.

use serde::Serialize;

use super::error::ErrorReport;

/// Describes something that is wrong with the set-up, and what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    #[serde(rename = "problem")]
    pub what: String,
    pub fix: String,
}

impl Problem {
    pub fn new(what: impl ToString, fix: impl ToString) -> Self {
        Self { what: what.to_string(), fix: fix.to_string() }
    }
}

/// The error's message is the problem, and its hints are the fix.
impl From<ErrorReport> for Problem {
    fn from(report: ErrorReport) -> Self {
        if report.hints.is_empty() {
            return Self::new(report.message, "correct it");
        }
        let hints: Vec<_> = report.hints.iter().map(ToString::to_string).collect();
        Self::new(report.message, hints.join("; "))
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        ErrorReport::of(&error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Error, ErrorKind, Hint};

    #[test]
    fn the_hints_of_an_error_become_the_fix() {
        let error = Error::new(ErrorKind::NotFound, "no key")
            .hint(Hint::run("whydid key openai", "stores one"))
            .hint(Hint::advice("or set the variable"));
        assert_eq!(
            Problem::from(anyhow::Error::from(error).context("cannot ask")),
            Problem::new(
                "cannot ask: no key",
                "`whydid key openai` stores one; or set the variable"
            )
        );
    }

    #[test]
    fn an_error_with_no_hint_still_has_a_fix() {
        assert_eq!(Problem::from(anyhow::anyhow!("bad")), Problem::new("bad", "correct it"));
    }
}
