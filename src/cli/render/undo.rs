//! Prints what only an undo has: its changes, its overlaps and its cascade.

use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteSlice;

use super::style::{ADDED, DIM, ID, MODIFIED, REMOVED, STRONG, WARNING};
use super::{change, plan};
use crate::app::App;
use crate::app::history::{ChangeInfo, read_change};
use crate::app::rewind::{self, Applied, Conflict, Extent, Overlap, UndoDetails};
use crate::cli::output::{note, width};
use crate::model::ChangeId;
use crate::model::wording::{counted, one_line, printable};

const SHOWN_CONFLICTS: usize = 5;

/// Each version of a conflict is cut to this many lines.
const SHOWN_LINES: usize = 8;

const TITLE_WIDTH: usize = 80;

/// Says on stderr which changes of a session stay.
pub fn note_shared_changes(app: &App, undo: &UndoDetails) -> Result<()> {
    for id in &undo.shared {
        let title = one_line(&rewind::describe_change(app, *id)?.title, 60);
        note(format_args!("Left alone, as it is not this session's own edit: {id}  {title}"));
    }
    Ok(())
}

/// Writes which changes are to be undone, and which of their files deserve a second look.
pub fn write_heading(out: &mut impl Write, app: &App, undo: &UndoDetails) -> Result<()> {
    match undo.changes[..] {
        [] => return Ok(()),
        [id] => {
            let view = read_change(app, id)?;
            change::write_heading(out, view.number, &view.info, app.now())?;
        }
        _ => {
            writeln!(out, "{STRONG}Undo {}:{STRONG:#}", counted(undo.changes.len(), "change"))?;
            for id in &undo.changes {
                writeln!(out, "  {}", change_line(app, *id)?)?;
            }
        }
    }
    if undo.is_redo() {
        writeln!(out, "This is a redo: it brings back what that undo took out.")?;
    }
    if let Some(older) = undo.change_before_redo(app)? {
        writeln!(out, "To go further back instead: whydid undo {}", change_line(app, older)?)?;
    }
    let mut inferred = undo.files();
    inferred.retain(|file| file.inferred);
    if !inferred.is_empty() {
        writeln!(out, "Tied to a prompt only by their timing (leave any out with --except):")?;
    }
    for file in inferred {
        writeln!(out, "  {}", file.path)?;
    }
    Ok(writeln!(out)?)
}

fn change_line(app: &App, id: ChangeId) -> Result<String> {
    Ok(id_and_title(&rewind::describe_change(app, id)?))
}

fn id_and_title(change: &ChangeInfo) -> String {
    format!("{ID}{}{ID:#}  {}", change.id, one_line(&change.title, TITLE_WIDTH))
}

/// Writes what is in the way in one file, and then the choice made or else the lines in dispute.
pub fn write_overlap(out: &mut impl Write, app: &App, overlap: &Overlap) -> Result<()> {
    writeln!(out, "{WARNING}Overlap in {}:{WARNING:#} {}", overlap.path, overlap.dispute)?;
    for id in &overlap.blockers {
        writeln!(out, "  {DIM}in the way:{DIM:#} {}", change_line(app, *id)?)?;
    }
    if let Some(choice) = &overlap.choice {
        return Ok(writeln!(out, "  {STRONG}{}:{STRONG:#} {}\n", choice.name(), choice.meaning())?);
    }
    for conflict in overlap.conflicts.iter().take(SHOWN_CONFLICTS) {
        write_conflict(out, overlap, conflict)?;
    }
    if overlap.conflicts.len() > SHOWN_CONFLICTS {
        let more = counted(overlap.conflicts.len() - SHOWN_CONFLICTS, "place");
        writeln!(out, "  {DIM}and {more} more{DIM:#}")?;
    }
    Ok(writeln!(out)?)
}

fn write_conflict(out: &mut impl Write, overlap: &Overlap, conflict: &Conflict) -> Result<()> {
    writeln!(out, "  {MODIFIED}at line {}{MODIFIED:#}", conflict.now.start + 1)?;
    write_version(out, "before", REMOVED, &conflict.before)?;
    write_version(out, "the change", ADDED, &conflict.after)?;
    write_version(out, "now", Style::new(), &conflict.current)?;
    if overlap.has_proposal
        && let Some(proposal) = &conflict.proposal
    {
        write_version(out, "proposed", STRONG, proposal)?;
    }
    Ok(())
}

/// Writes one version of the lines in dispute, with its label beside the first.
fn write_version(out: &mut impl Write, label: &str, style: Style, text: &[u8]) -> Result<()> {
    let mut lines = Vec::new();
    for line in text.lines().take(SHOWN_LINES) {
        lines.push(format!("{style}{}{style:#}", printable(&line.to_str_lossy())));
    }
    let line_count = text.lines().count();
    if line_count == 0 {
        lines.push(format!("{DIM}(nothing){DIM:#}"));
    } else if line_count > SHOWN_LINES {
        lines.push(format!("{DIM}… {} more{DIM:#}", line_count - SHOWN_LINES));
    }
    for (index, line) in lines.iter().enumerate() {
        let label = if index == 0 { label } else { "" };
        writeln!(out, "  {DIM}{label:>10} │{DIM:#} {line}")?;
    }
    Ok(())
}

/// Writes the later changes that are undone too, newest first, if there are any.
pub fn write_cascade(out: &mut impl Write, app: &App, undo: &UndoDetails) -> Result<()> {
    if undo.cascaded.is_empty() {
        return Ok(());
    }
    let count = counted(undo.cascaded.len(), "later change");
    writeln!(out, "{WARNING}To clear the way, this also undoes {count}:{WARNING:#}")?;
    for id in undo.cascaded.iter().rev() {
        let view = read_change(app, *id)?;
        writeln!(out, "  {}", id_and_title(&view.info))?;
        writeln!(out, "    {}", change::files_line(&view.files, width() - 4))?;
    }
    Ok(writeln!(out)?)
}

/// Writes what an undo has taken out, and how to take that back.
pub fn write_report(out: &mut impl Write, app: &App, applied: &Applied) -> Result<()> {
    let Some(extent) = applied.extent() else { return Ok(()) };
    let mut headline = format!("Undid {extent}");
    if let Some(id) = extent.sole_change {
        let title = one_line(&rewind::describe_change(app, id)?.title, TITLE_WIDTH);
        headline = format!("{headline}: {title}");
    }
    plan::write_report(out, &headline, applied)
}

/// Writes why an undo has no file to write.
pub fn write_nothing_to_undo(out: &mut impl Write, undo: &UndoDetails) -> Result<()> {
    if undo.changes.is_empty() {
        return Ok(writeln!(out, "Nothing to undo: the session has no edits of its own left.")?);
    }
    let changes = Extent { is_partial: false, ..undo.extent };
    let reason = if undo.overlaps.is_empty() {
        "its edits are no longer there"
    } else {
        "what is left of it is kept as it is"
    };
    Ok(writeln!(out, "Nothing to undo in {changes}: {reason}.")?)
}
