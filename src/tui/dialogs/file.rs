//! A file's history, and the prompt behind each of its lines. Both lead back to the change.

use std::collections::HashMap;

use anyhow::Result;

use super::Reader;
use super::reader::Page;
use crate::app::App;
use crate::engine::query;
use crate::model::wording::counted;
use crate::model::{Cause, ProjectPath, Time};
use crate::tui::describe;
use crate::tui::document::{Document, Link};
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

pub fn history(path: ProjectPath, cx: &Context) -> Reader {
    let file = path.clone();
    Reader::loading(&format!("History of {path}"), cx, move |engine| read_history(engine, &file))
        .about_file(path)
}

pub fn blame(path: ProjectPath, line: usize, cx: &Context) -> Reader {
    let file = path.clone();
    let read = move |engine: &App| {
        Ok(Page { document: read_blame(engine, &file)?, text: String::new(), row: line })
    };
    Reader::loading(&format!("Blame of {path}, as it is now"), cx, read).about_file(path)
}

fn age(time: Time) -> Rich {
    rich(Role::Dim, format!("{:>3} ", describe::age(time, Time::now())))
}

fn read_history(engine: &App, path: &ProjectPath) -> Result<Page> {
    let (snapshot, mut document) = (engine.snapshot()?, Document::default());
    for event in query::file_history(&snapshot, path)?.events {
        let row = query::change_row(&snapshot, event.change)?;
        describe::add_link(&mut document, age(row.change.time), &row, (event.added, event.removed));
        let later: Vec<_> = event.built_on_by.iter().take(3).map(ToString::to_string).collect();
        let notes = [
            event.renamed_from.map(|old| rich(Role::Accent, format!("renamed from {old}"))),
            (!later.is_empty())
                .then(|| rich(Role::Warning, format!("built on by {}", later.join(", ")))),
            (event.lines_left > 0)
                .then(|| rich(Role::Dim, format!("{} left", counted(event.lines_left, "line")))),
        ];
        let reply = rich(Role::Dim, format!("    {}", one_line(row.reply().unwrap_or_default())));
        document.entry(
            reply,
            Rich::join(notes.into_iter().flatten(), " · "),
            Some(Link::Change(row.change.id)),
        );
    }
    Ok(document.into())
}

fn read_blame(engine: &App, path: &ProjectPath) -> Result<Document> {
    let snapshot = engine.snapshot()?;
    let (text, past) =
        (query::current_text(&snapshot, path)?, query::file_history(&snapshot, path)?);
    let (mut margins, mut known, mut above) = (Vec::new(), HashMap::new(), None);
    for change in past.origins().map(|event| event.map(|event| &event.change)) {
        let id = change.map(|change| change.id);
        if let Some(change) = change.filter(|change| !known.contains_key(&change.id)) {
            let row = query::change_row(&snapshot, change.clone())?;
            let note = match change.cause {
                Cause::Init { .. } => rich(Role::Gutter, format!("    {}", row.title)),
                _ => age(change.time)
                    .then(describe::author(&row.clone().into()).fit(7))
                    .then(describe::title(&row)),
            };
            known.insert(change.id, note);
        }
        // A run of lines by one change stands out only at its start.
        let note = id.and_then(|id| known.get(&id).cloned());
        let is_first_snapshot = change.is_some_and(|it| matches!(it.cause, Cause::Init { .. }));
        let note = match id == above {
            true => note.filter(|_| !is_first_snapshot).map(|it| rich(Role::Gutter, it.plain())),
            false => note,
        };
        margins.push((note.unwrap_or_default(), id.map(Link::Change)));
        above = id;
    }
    let mut document = Document::default();
    document.annotated(path, &text, margins);
    Ok(document)
}
