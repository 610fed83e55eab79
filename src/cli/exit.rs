//! Ends a command: prints its error, and picks the exit code.

use std::io::{self, Write};

use super::render::style::{ERROR, HINT};
use crate::app::errors;
use crate::model::wording::printable_lines;
use crate::model::{ErrorKind, ErrorReport};

/// Ends the command with this code, when all has been said already.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
pub struct Exit(pub u8);

/// Prints an error and returns its exit code. A closed pipe is no error.
pub fn report_error(error: &anyhow::Error) -> u8 {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    if let Some(Exit(code)) = error.downcast_ref() {
        return *code;
    }
    let report = errors::report(error);
    print_report(&report);
    if report.kind == ErrorKind::NeedsDecision { 3 } else { 1 }
}

/// Prints an error's message and hints to stderr.
pub fn print_report(report: &ErrorReport) {
    let label = if report.kind == ErrorKind::NeedsDecision { "stopped" } else { "error" };
    let mut stderr = anstream::stderr();
    let _ = writeln!(stderr, "{ERROR}{label}:{ERROR:#} {}", printable_lines(&report.message));
    for hint in &report.hints {
        let _ = writeln!(stderr, "{HINT}hint:{HINT:#} {}", printable_lines(&hint.to_string()));
    }
}
