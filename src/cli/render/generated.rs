//! Prints text that whydid or a model wrote, problems with the set-up, and the state of AI.

use std::io::Write;

use anyhow::Result;

use super::style::{HINT, WARNING};
use crate::app::explain::{AiStatusView, EditedFiles, GeneratedText};
use crate::cli::context::Context;
use crate::cli::output::{note, warn};
use crate::model::Problem;
use crate::model::wording::printable;

/// Prints a generated text. Its note goes to stderr, so that the text alone can be piped.
pub fn print_generated(context: &Context, generated: &GeneratedText) -> Result<()> {
    for line in generated.note.as_deref().unwrap_or_default().lines() {
        note(line);
    }
    let mut out = context.output();
    if context.json {
        out.json(generated)?;
    } else {
        for line in generated.text.lines() {
            writeln!(out, "{}", printable(line))?;
        }
    }
    out.finish()
}

/// Writes each problem as a warning, with its fix beneath.
pub fn write_problems(out: &mut impl Write, problems: &[Problem]) -> Result<()> {
    for Problem { what, fix } in problems {
        writeln!(out, "{WARNING}warning:{WARNING:#} {}", printable(what))?;
        writeln!(out, "    {HINT}fix:{HINT:#} {}", printable(fix))?;
    }
    Ok(())
}

/// Writes whether summaries are on, what they send, how to turn them off, and any problem.
pub fn write_ai_status(out: &mut impl Write, status: &AiStatusView) -> Result<()> {
    if let Some(description) = &status.description {
        writeln!(out, "{description}")?;
    }
    if let Some(advice) = status.how_to_turn_off {
        writeln!(out, "{advice}")?;
    }
    write_problems(out, &status.problems)
}

/// Names the files that got the instructions for agents, and warns of those that could not.
pub fn write_installed(out: &mut impl Write, files: &EditedFiles) -> Result<()> {
    for failure in &files.failures {
        warn(failure);
    }
    if !files.edited.is_empty() {
        let names: Vec<_> = files.edited.iter().map(ToString::to_string).collect();
        writeln!(out, "Told agents to run `whydid context`, in {}.", names.join(", "))?;
    }
    Ok(())
}
