//! Prints what any operation would write, its warnings, and what it has written.

use std::io::Write;

use anyhow::Result;

use super::change::path_with_status;
use super::diff::write_diff;
use super::style::{DIM, GOOD, ID, WARNING};
use crate::app::App;
use crate::app::history::FileStatus;
use crate::app::rewind::{Applied, PlannedFile, Preview, Warning};
use crate::cli::output::warn;
use crate::model::wording::{counted, printable};

const SHORT_DIFF_LINES: usize = 60;

const REPORTED_FILES: usize = 20;

const SHOWN_LATER_USES: usize = 10;

/// Says how much of its diff a preview shows.
#[derive(Clone, Copy)]
pub enum DiffLength {
    Whole,
    /// Only its start: a long diff would push out of sight what the question after it is about.
    Short,
}

/// Writes the diff that an operation would make, every file that it would write, and its side effects.
pub fn write_preview(
    out: &mut impl Write,
    app: &App,
    preview: &Preview,
    length: DiffLength,
) -> Result<()> {
    write_diffs(out, app, preview, length)?;
    let files = preview.files();
    let deleted = preview.deleted_count();
    match (files.len() - deleted, deleted) {
        (0, 0) => {}
        (written, 0) => writeln!(out, "\nThis writes {}:", counted(written, "file"))?,
        (0, _) => writeln!(out, "\nThis deletes {}:", counted(deleted, "file"))?,
        (written, _) => {
            writeln!(out, "\nThis writes {} and deletes {deleted}:", counted(written, "file"))?
        }
    }
    write_files(out, &files)?;
    if let Some(notice) = preview.index_notice() {
        writeln!(out, "{notice}")?;
    }
    for warning in preview.warnings() {
        if let Warning::SideEffect(sentence) = warning {
            writeln!(out, "{WARNING}note:{WARNING:#} {}", printable(sentence))?;
        }
    }
    Ok(())
}

fn write_diffs(
    out: &mut impl Write,
    app: &App,
    preview: &Preview,
    length: DiffLength,
) -> Result<()> {
    let mut lines_left = match length {
        DiffLength::Whole => usize::MAX,
        DiffLength::Short => SHORT_DIFF_LINES,
    };
    for diff in preview.diffs(app)? {
        let mut text = Vec::new();
        write_diff(&mut text, &diff?)?;
        let lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
        out.write_all(&lines[..lines.len().min(lines_left)].concat())?;
        if lines.len() > lines_left {
            writeln!(out, "{DIM}… --dry-run shows the whole diff{DIM:#}")?;
            break;
        }
        lines_left -= lines.len();
    }
    Ok(())
}

fn write_files(out: &mut impl Write, files: &[PlannedFile]) -> Result<()> {
    for file in files {
        let deleted = if file.status == FileStatus::Deleted { " (deleted)" } else { "" };
        writeln!(out, "  {}{deleted}", path_with_status(file.status, file.path))?;
    }
    Ok(())
}

/// Prints a preview's warnings on stderr, with the cautions last. Side effects are not among them:
/// [`write_preview`] has those.
pub fn print_warnings(preview: &Preview) {
    let mut later_uses = 0;
    for warning in preview.warnings() {
        match warning {
            Warning::Caution(_) | Warning::SideEffect(_) => {}
            Warning::LaterUse { .. } => {
                later_uses += 1;
                if later_uses <= SHOWN_LATER_USES {
                    print_warning(warning);
                }
            }
            _ => print_warning(warning),
        }
    }
    if later_uses > SHOWN_LATER_USES {
        let more = later_uses - SHOWN_LATER_USES;
        warn(format_args!("and {more} more; --dry-run --json lists them all"));
    }
    for caution in preview.cautions() {
        warn(caution);
    }
}

/// Prints one warning on stderr.
pub fn print_warning(warning: &Warning) {
    match (warning, warning.detail()) {
        // It may hold a command with a file's name, whose line ends must not start new lines.
        (Warning::SideEffect(sentence), _) => warn(printable(sentence)),
        (_, Some(detail)) => warn(format_args!("{warning}\n  {detail}")),
        (_, None) => warn(warning),
    }
}

/// Writes `headline`, the files that were written, and how to take the operation back.
pub fn write_report(out: &mut impl Write, headline: &str, applied: &Applied) -> Result<()> {
    writeln!(out, "{GOOD}{headline}{GOOD:#}")?;
    let files = applied.files();
    let (listed, rest) = files.split_at(files.len().min(REPORTED_FILES));
    write_files(out, listed)?;
    if !rest.is_empty() {
        writeln!(out, "  {DIM}and {} more{DIM:#}", rest.len())?;
    }
    if let Some(notice) = applied.index_notice() {
        writeln!(out, "{notice}")?;
    }
    if let Some(id) = applied.change() {
        writeln!(out, "To take this back: whydid undo {ID}{id}{ID:#}")?;
    }
    Ok(())
}
