//! One change in full: its prompt, reply, files and diff.

use anyhow::Result;

use super::feed::Item;
use crate::app::App;
use crate::engine::query::{self, FileChange, Row};
use crate::model::Cause;
use crate::model::wording::{counted, span};
use crate::store::Snapshot;
use crate::tui::describe::{self, MOST_FILES};
use crate::tui::document::{Document, Link, line_counts};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// A first reading takes only this many files, so that a big change shows as fast as a small one.
const FIRST_FILES: usize = 8;

pub struct Detail {
    pub title: Rich,
    pub document: Document,
    /// False after a first reading that left files out.
    pub is_complete: bool,
}

impl Detail {
    pub fn read(engine: &App, item: &Item, is_first_reading: bool) -> Result<Self> {
        let (snapshot, row) = (engine.snapshot()?, &item.row);
        let mut document = Document::default();
        let title = match item.folded.len() {
            0 => {
                add_account(&mut document, row);
                add_notes(&mut document, item);
                let time = rich(Role::Dim, describe::clock(row.change.time));
                Rich::join(
                    [rich(Role::Id, row.change.id), describe::author(&row.clone().into()), time],
                    " · ",
                )
            }
            edits => {
                document.line(rich(Role::Dim, "Shown as one. Enter in the list unfolds them."));
                rich(Role::Person, format!("{edits} hand edits"))
            }
        };
        if let Cause::Init { files } = row.change.cause {
            add_welcome(&mut document, files as usize);
            return Ok(Self { title, document, is_complete: true });
        }
        let files = query::combined_files(&snapshot, item.changes())?;
        add_files(
            &mut document,
            &snapshot,
            &files,
            if is_first_reading { FIRST_FILES } else { MOST_FILES },
        )?;
        Ok(Self { title, document, is_complete: !is_first_reading || files.len() <= FIRST_FILES })
    }
}

fn add_account(document: &mut Document, row: &Row) {
    describe::add_prompt(document, &row.title);
    describe::add_reply(document, row.reply().unwrap_or_default());
    if let Some(message) = row.change.message.as_ref().filter(|message| **message != row.title) {
        document.prose(rich(Role::Dim, "Checkpoint: "), Role::Text, message);
    }
    if let Some(undo) = row.undone_by {
        document.entry(
            rich(Role::Warning, "Undone by ").and(Role::Id, undo),
            Rich::default(),
            Some(Link::Change(undo)),
        );
    }
    if row.is_running {
        document.line(rich(Role::Good, "● The agent is still working on this prompt."));
    }
    if let Some(gap) = row.unwatched.filter(|gap| gap.as_secs() >= 60) {
        describe::add_warning(
            document,
            format!("Found after {} in which nobody was watching.", span(gap)),
        );
    }
}

fn add_notes(document: &mut Document, item: &Item) {
    let milestones = item.milestones.iter().map(|label| describe::milestone(label));
    let test = item.row.test.iter().map(|it| {
        describe::test(it).and(Role::Dim, format!(" {}: {}", it.word(), it.command.text))
    });
    let notes = Rich::join(milestones.chain(test), "   ");
    if !notes.is_empty() {
        document.line(notes);
    }
    let Some(summary) = &item.row.summary else { return };
    document.gap();
    let risk = describe::risk(summary.risk).and(Role::Dim, " risk");
    document.line(Rich::join(
        [rich(Role::Heading, "AI summary"), rich(Role::Dim, &summary.by), risk],
        " · ",
    ));
    document.prose(Rich::default(), Role::Text, &summary.summary);
    document.prose(rich(Role::Dim, "Why: "), Role::Text, &summary.reason);
    summary
        .decisions
        .iter()
        .for_each(|decision| document.prose(rich(Role::Dim, "• "), Role::Text, decision));
}

fn add_welcome(document: &mut Document, files: usize) {
    document.gap();
    document.line(rich(
        Role::Text,
        format!("The history starts here, with {}.", counted(files, "file")),
    ));
    document.line(rich(
        Role::Dim,
        "Edit a file, or give your agent a prompt: each change appears in the list as it is made, and u undoes it.",
    ));
}

/// Lists the files, then shows the diffs of the first `most`.
fn add_files(
    document: &mut Document,
    snapshot: &Snapshot,
    files: &[FileChange],
    most: usize,
) -> Result<()> {
    let mut diffs = Document::default();
    document.gap();
    for (index, file) in files.iter().enumerate() {
        let mut lines = (0, 0);
        if index < most {
            for diff in query::file_diffs(snapshot, file) {
                let counts = describe::add_file_diff(&mut diffs, &diff?);
                lines = (lines.0 + counts.added, lines.1 + counts.removed);
            }
        }
        if files.len() > 1 {
            let inferred = rich(Role::Dim, if file.inferred { "  inferred" } else { "" });
            let name = describe::file_name(&file.path, file.status()).then(inferred);
            document.entry(name, line_counts(lines), Some(Link::File(file.path.clone())));
        }
    }
    document.gap();
    document.append(diffs);
    if files.len() > MOST_FILES {
        document.gap();
        document.line(rich(
            Role::Dim,
            format!("The first {MOST_FILES} files are shown. `whydid diff` prints them all."),
        ));
    }
    Ok(())
}
