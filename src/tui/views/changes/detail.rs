//! One change in full: its prompt, reply, files and diff.

use std::time::Duration;

use anyhow::Result;

use crate::app::App;
use crate::app::history::changed_files::{ChangedFiles, MOST_COMPARED_FILES, changed_files};
use crate::app::history::page::PageRow;
use crate::app::history::{ChangeInfo, LineCounts};
use crate::model::wording::{counted, span};
use crate::model::{Cause, Summary};
use crate::tui::describe;
use crate::tui::document::{Document, Link, counts_label};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// How many files [`Extent::FirstFiles`] compares.
const FIRST_FILES: usize = 8;

/// The shortest gap in watching that gets a warning, in seconds.
const NOTABLE_GAP: u64 = 60;

/// Says how many of a change's files to compare.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// A few, so that a big change shows as fast as a small one.
    FirstFiles,
    /// As many as the dashboard ever compares.
    AllFiles,
}

/// Holds what the panel beside the list shows.
pub struct Detail {
    pub title: Rich,
    pub document: Document,
    /// Whether [`Extent::AllFiles`] would show nothing more.
    pub is_complete: bool,
}

impl Detail {
    /// Reads the detail of a change, or of a fold as one change.
    pub fn read(app: &App, row: &PageRow, extent: Extent) -> Result<Self> {
        let title = title(row);
        let mut document = Document::default();
        if row.is_fold() {
            document.add_line(rich(Role::Dim, "Shown as one. Enter in the list unfolds them."));
        } else {
            add_description(&mut document, &row.info);
            add_badges(&mut document, row);
            if let Some(summary) = &row.info.summary {
                add_summary(&mut document, summary);
            }
        }
        if let Cause::Init { files } = row.info.cause {
            add_welcome(&mut document, files as usize);
            return Ok(Self { title, document, is_complete: true });
        }
        let files = changed_files(app, &row.changes)?;
        let compared = match extent {
            Extent::FirstFiles => FIRST_FILES,
            Extent::AllFiles => MOST_COMPARED_FILES,
        };
        add_files(&mut document, &files, compared)?;
        let is_complete = extent == Extent::AllFiles || files.len() <= compared;
        Ok(Self { title, document, is_complete })
    }

    /// Returns the detail of a change that could not be read.
    pub fn of_error(error: &anyhow::Error) -> Self {
        let title = rich(Role::Bad, "Cannot read this change");
        Self { title, document: Document::of_error(error), is_complete: true }
    }
}

fn title(row: &PageRow) -> Rich {
    if row.is_fold() {
        return rich(Role::Person, format!("{} hand edits", row.changes.len()));
    }
    let change = &row.info;
    let time = rich(Role::Dim, describe::clock(change.time));
    Rich::join([rich(Role::Id, change.id), describe::author(change), time], " · ")
}

/// Adds a change's prompt and reply, and whatever is unusual about it.
fn add_description(document: &mut Document, change: &ChangeInfo) {
    describe::add_prompt(document, &change.title);
    describe::add_reply(document, change.reply.as_deref().unwrap_or_default());
    if let Some(message) = change.extra_message() {
        document.add_prose(rich(Role::Dim, "Checkpoint: "), Role::Text, message);
    }
    if let Some(undo) = change.undone_by {
        let text = rich(Role::Warning, "Undone by ").and(Role::Id, undo);
        document.add_entry(text, Rich::default(), Some(Link::Change(undo)));
    }
    if change.is_running {
        document.add_line(rich(Role::Good, "● The agent is still working on this prompt."));
    }
    if let Some(seconds) = change.unwatched_seconds.filter(|seconds| *seconds >= NOTABLE_GAP) {
        let gap = span(Duration::from_secs(seconds));
        describe::add_warning(document, format!("Found after {gap} in which nobody was watching."));
    }
}

/// Adds a line with a change's milestones and its test result, if it has any.
fn add_badges(document: &mut Document, row: &PageRow) {
    let mut badges: Vec<_> =
        row.milestones.iter().map(|label| describe::milestone(label)).collect();
    if let Some(test) = &row.info.test {
        let outcome = format!(" {}: {}", test.outcome, test.command);
        badges.push(describe::test_badge(test).and(Role::Dim, outcome));
    }
    if !badges.is_empty() {
        document.add_line(Rich::join(badges, "   "));
    }
}

fn add_summary(document: &mut Document, summary: &Summary) {
    let heading = [
        rich(Role::Heading, "AI summary"),
        rich(Role::Dim, &summary.by),
        describe::risk(summary.risk).and(Role::Dim, " risk"),
    ];
    document.add_gap();
    document.add_line(Rich::join(heading, " · "));
    document.add_prose(Rich::default(), Role::Text, &summary.summary);
    document.add_prose(rich(Role::Dim, "Why: "), Role::Text, &summary.reason);
    for decision in &summary.decisions {
        document.add_prose(rich(Role::Dim, "• "), Role::Text, decision);
    }
}

/// Adds the words that stand in place of the first snapshot's files.
fn add_welcome(document: &mut Document, file_count: usize) {
    let files = counted(file_count, "file");
    document.add_gap();
    document.add_line(rich(Role::Text, format!("The history starts here, with {files}.")));
    document.add_line(rich(
        Role::Dim,
        "Edit a file, or give your agent a prompt: each change appears in the list as it is made, and u undoes it.",
    ));
}

/// Adds a list of the files if there are several, and then the diffs of the first `compared`.
fn add_files(document: &mut Document, files: &ChangedFiles, compared: usize) -> Result<()> {
    let mut diffs = Document::default();
    document.add_gap();
    for (index, file) in files.iter().enumerate() {
        let mut counts = LineCounts::default();
        if index < compared {
            for diff in file.diffs() {
                counts += describe::add_file_diff(&mut diffs, &diff?);
            }
        }
        if files.len() > 1 {
            let file = file.view();
            let mut name = describe::file_name(&file.path, file.status);
            if file.inferred {
                name = name.and(Role::Dim, "  inferred");
            }
            document.add_entry(name, counts_label(counts), Some(Link::File(file.path)));
        }
    }
    document.add_gap();
    document.append(diffs);
    if files.len() > MOST_COMPARED_FILES {
        let note = format!(
            "The first {MOST_COMPARED_FILES} files are shown. `whydid diff` prints them all."
        );
        document.add_gap();
        document.add_line(rich(Role::Dim, note));
    }
    Ok(())
}
