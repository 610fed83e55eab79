//! What the preview dialog shows of an undo.

use anyhow::{Result, ensure};

use super::content::{Content, SUMMARY_ITEMS};
use super::overlap;
use crate::app::App;
use crate::app::history::LineCounts;
use crate::app::rewind::{self, Extent, Preview, UndoDetails};
use crate::model::ChangeId;
use crate::model::wording::counted;
use crate::tui::describe;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// Builds the dialog's content, but for the diffs.
pub fn content(app: &App, preview: &Preview, undo: &UndoDetails) -> Result<Content> {
    ensure!(
        !undo.changes.is_empty(),
        "there is nothing to undo: this session has no changes of its own that still stand"
    );
    let title = match redo_object(undo, undo.extent) {
        Some(object) => format!("Redo {object}?"),
        None => format!("Undo {}?", undo.extent),
    };
    let mut content = Content { title, ..Content::default() };
    add_changes(&mut content, app, Rich::default(), &undo.changes)?;
    add_changes(&mut content, app, rich(Role::Warning, "and, to clear the way, "), &undo.cascaded)?;
    let promise = if undo.keeps_later_work() {
        "All other work stays, and this can be taken back."
    } else {
        "This can be taken back."
    };
    content.summary.add_line(rich(Role::Dim, promise));
    if !undo.shared.is_empty() {
        let changes = counted(undo.shared.len(), "change");
        let note = format!("{changes} stay: git moves, and edits that may be someone else's");
        describe::add_warning(&mut content.summary, note);
    }
    content.add_cautions(preview);
    content.add_warnings(preview);

    // `Content::add_files` replaces the note of each file that is written.
    for file in undo.files() {
        let row = content.files.entry(file.path).or_default();
        row.is_inferred = file.inferred;
        row.note = rich(Role::Dim, "stays as it is");
    }
    for overlap in &undo.overlaps {
        let row = content.files.entry(overlap.path.clone()).or_default();
        row.overlap = Some(overlap.clone());
        if overlap.choice.is_none() {
            content.document.add_gap();
            row.overlap_row = Some(content.document.len());
            overlap::explain(&mut content.document, app, overlap)?;
        }
    }
    Ok(content)
}

/// Returns what to say once an undo has taken out this much.
pub fn done_message(undo: &UndoDetails, extent: Extent) -> String {
    match redo_object(undo, extent) {
        Some(object) => format!("Brought back {object}"),
        None => format!("Undid {extent}"),
    }
}

/// Returns the words for what comes back, if the undo is a redo and nothing more.
fn redo_object(undo: &UndoDetails, extent: Extent) -> Option<&'static str> {
    if !undo.is_redo() || !undo.cascaded.is_empty() {
        None
    } else if extent.is_partial {
        Some("part of what that undo took out")
    } else {
        Some("what that undo took out")
    }
}

/// Adds a line for each change after `lead`: the first few to the summary, the rest to the document.
fn add_changes(content: &mut Content, app: &App, lead: Rich, ids: &[ChangeId]) -> Result<()> {
    // The line that counts the rest would take the room of one more change.
    let in_summary = if ids.len() > SUMMARY_ITEMS + 1 { SUMMARY_ITEMS } else { ids.len() };
    for (index, id) in ids.iter().enumerate() {
        let place = if index < in_summary { &mut content.summary } else { &mut content.document };
        let change = rewind::describe_change(app, *id)?;
        describe::add_change_link(place, lead.clone(), &change, LineCounts::default());
    }
    if ids.len() > in_summary {
        let more = ids.len() - in_summary;
        content.summary.add_line(rich(Role::Text, format!("and {more} more, listed below")));
    }
    Ok(())
}
