//! Prints what a bisect found.

use std::io::Write;

use anyhow::Result;

use super::change;
use super::diff::{write_diff, write_stat};
use super::style::{DIM, GOOD, HINT, STRONG, WARNING};
use crate::app::bisect::{BisectReport, CulpritView, Failure};
use crate::app::history::read_change;
use crate::app::{App, rewind};
use crate::model::wording::{counted, printable};

/// A list of changes or of files is cut to this many.
const LISTED: usize = 20;

/// A longer diff gives way to a list of its files.
const DIFF_LINES: usize = 60;

const FAILURE_WIDTH: usize = 240;

/// Writes the whole report as text.
pub fn write(out: &mut impl Write, app: &App, report: &BisectReport) -> Result<()> {
    writeln!(out, "\n{STRONG}{}{STRONG:#}", report.headline)?;
    if let Some(culprit) = &report.culprit {
        write_culprit(out, app, culprit, report.failure.as_ref())?;
    } else {
        for id in report.changes.iter().take(LISTED) {
            let view = read_change(app, *id)?;
            change::write_row(out, &view.number.to_string(), &view, app.now())?;
        }
        if report.changes.len() > LISTED {
            writeln!(out, "and {} older ones", report.changes.len() - LISTED)?;
        }
        write_failure(out, report.failure.as_ref())?;
    }
    for warning in report.warnings() {
        writeln!(out, "{WARNING}warning:{WARNING:#} {warning}")?;
    }
    for hint in &report.hints {
        writeln!(out, "{HINT}hint:{HINT:#} {hint}")?;
    }
    let extra = match report.extra_runs {
        0 => String::new(),
        runs => format!(", and {runs} more to narrow it down and check the undo"),
    };
    Ok(writeln!(out, "{DIM}{}{extra}.{DIM:#}", counted(report.runs, "run"))?)
}

fn write_failure(out: &mut impl Write, failure: Option<&Failure>) -> Result<()> {
    let Some(failure) = failure else { return Ok(()) };
    let ending = match failure.status {
        Some(status) => format!("exit status {status}"),
        None => "it timed out".to_owned(),
    };
    writeln!(out, "\n{STRONG}How it failed{STRONG:#} {DIM}({ending}){DIM:#}")?;
    for line in &failure.lines {
        let line: String = line.chars().take(FAILURE_WIDTH).collect();
        writeln!(out, "  {}", printable(&line))?;
    }
    Ok(writeln!(out)?)
}

fn write_culprit(
    out: &mut impl Write,
    app: &App,
    culprit: &CulpritView,
    failure: Option<&Failure>,
) -> Result<()> {
    let view = read_change(app, culprit.change)?;
    change::write_heading(out, view.number, &view.info, app.now())?;
    if let Some(id) = culprit.brought_by {
        let title = rewind::describe_change(app, id)?.title;
        let note = format!("made on another branch, and brought here by {id}: {title}");
        change::write_labelled(out, "Note", &note)?;
    }
    write_failure(out, failure)?;

    let mut extent = match culprit.narrowed_file_count() {
        Some(count) => format!("in {count} of its {}", counted(view.files.len(), "file")),
        None => "all of the change".to_owned(),
    };
    if let Some(caveat) = culprit.narrowing_caveat() {
        extent = format!("{extent}; {caveat}");
    }
    writeln!(out, "{STRONG}What broke it{STRONG:#} {DIM}({extent}){DIM:#}")?;
    write_breaking_hunks(out, app, culprit)?;

    if let Some(warning) = culprit.later_cause_warning() {
        writeln!(out, "\n{WARNING}{warning}{WARNING:#}")?;
    }
    let style = if culprit.is_undo_proven() { GOOD } else { WARNING };
    writeln!(out, "\n{style}{}{style:#}", culprit.undo_headline())?;
    if let Some(command) = &culprit.undo_command {
        writeln!(out, "  {}", printable(command))?;
    }
    Ok(())
}

fn write_breaking_hunks(out: &mut impl Write, app: &App, culprit: &CulpritView) -> Result<()> {
    let diffs = culprit.diffs(app)?;
    let mut text = Vec::new();
    for diff in &diffs {
        write_diff(&mut text, diff)?;
    }
    if text.split_inclusive(|byte| *byte == b'\n').count() <= DIFF_LINES {
        return Ok(out.write_all(&text)?);
    }
    for diff in diffs.iter().take(LISTED) {
        write_stat(out, diff)?;
    }
    Ok(writeln!(out, "{DIM}Too long to show here: whydid diff {}{DIM:#}", culprit.change)?)
}
