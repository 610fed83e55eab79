//! A file's history, and the prompt behind each of its lines. Both lead back to the change.

use anyhow::Result;

use super::reader::{Page, Reader};
use crate::app::App;
use crate::app::history::blame::{Margin, blame_as_recorded};
use crate::app::history::file_history::{FileEffect, file_history};
use crate::app::history::{ChangeInfo, LineCounts};
use crate::model::wording::counted;
use crate::model::{Cause, ProjectPath, Time};
use crate::tui::describe;
use crate::tui::document::{Annotation, Document, Link};
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

/// How many of the changes that built on a change are named.
const NAMED_DEPENDENTS: usize = 3;

/// Returns the dialog that lists the changes to a file.
pub fn history(path: ProjectPath, cx: &Context) -> Reader {
    let file = path.clone();
    Reader::loading(&format!("History of {path}"), cx, move |app| read_history(app, &file))
        .about_file(path)
}

/// Returns the dialog that shows the change behind each line of a file. It opens at `line`, from 0.
pub fn blame(path: ProjectPath, line: usize, cx: &Context) -> Reader {
    let file = path.clone();
    let title = format!("Blame of {path}, as it is now");
    Reader::loading(&title, cx, move |app| read_blame(app, &file, line)).about_file(path)
}

fn age_column(time: Time, now: Time) -> Rich {
    rich(Role::Dim, format!("{:>3} ", describe::age(time, now)))
}

fn read_history(app: &App, path: &ProjectPath) -> Result<Page> {
    let now = app.now();
    let mut document = Document::default();
    for (change, effect) in file_history(app, path)? {
        let counts = LineCounts { added: effect.added, removed: effect.removed };
        describe::add_change_link(&mut document, age_column(change.time, now), &change, counts);
        let reply = one_line(change.reply.as_deref().unwrap_or_default());
        let reply = rich(Role::Dim, format!("    {reply}"));
        document.add_entry(reply, effect_notes(&effect), Some(Link::Change(change.id)));
    }
    Ok(document.into())
}

/// Returns whether a change renamed the file, and what has become of its lines.
fn effect_notes(effect: &FileEffect) -> Rich {
    let mut notes = Vec::new();
    if let Some(old) = &effect.renamed_from {
        notes.push(rich(Role::Accent, format!("renamed from {old}")));
    }
    if !effect.built_on_by.is_empty() {
        let ids: Vec<_> =
            effect.built_on_by.iter().take(NAMED_DEPENDENTS).map(ToString::to_string).collect();
        notes.push(rich(Role::Warning, format!("built on by {}", ids.join(", "))));
    }
    if effect.lines_left > 0 {
        notes.push(rich(Role::Dim, format!("{} left", counted(effect.lines_left, "line"))));
    }
    Rich::join(notes, " · ")
}

fn read_blame(app: &App, path: &ProjectPath, line: usize) -> Result<Page> {
    let blame = blame_as_recorded(app, path)?;
    let now = app.now();
    let mut document = Document::default();
    document.add_annotated_file(path, &blame.content, blame.margins(|change| margin(change, now)));
    Ok(Page { document, text: String::new(), row: line })
}

/// Returns the notes beside a change's lines. A run of its lines stands out only at its start.
fn margin(change: Option<&ChangeInfo>, now: Time) -> Margin<Annotation> {
    let Some(change) = change else {
        return Margin { first: Annotation::default(), repeated: Annotation::default() };
    };
    let annotation = |note| Annotation { note, link: Some(Link::Change(change.id)) };
    if matches!(change.cause, Cause::Init { .. }) {
        let note = rich(Role::Gutter, format!("    {}", change.title));
        return Margin { first: annotation(note), repeated: annotation(Rich::default()) };
    }
    let note = age_column(change.time, now)
        .then(describe::author(change).fit(7))
        .then(describe::change_title(change));
    Margin { repeated: annotation(rich(Role::Gutter, note.plain())), first: annotation(note) }
}
