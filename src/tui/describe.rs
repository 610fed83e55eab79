//! Changes and files in words, the same in every pane.

use anyhow::Result;

use super::document::{Document, Link, line_counts};
use super::rich::{Rich, one_line, rich};
use super::theme::Role;
use crate::engine::{FileStatus, Row};
use crate::model::{Cause, Entry, FileKind, ProjectPath, Time};

/// A diff shows this many files, and only lists the rest.
pub const MOST_FILES: usize = 300;
/// Larger files are not compared line by line.
const LARGEST_DIFF: usize = 16 << 20;

/// At most three cells.
pub fn age(time: Time, now: Time) -> String {
    match now.since(time).as_secs() / 60 {
        0 => "now".to_owned(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes @ ..144_000 => format!("{}d", minutes / 1440),
        minutes @ ..1_000_000 => format!("{}w", minutes / 10_080),
        minutes => format!("{}y", minutes / 525_600),
    }
}

pub fn clock(time: Time) -> String {
    time.timestamp()
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

pub fn author(row: &Row) -> Rich {
    let role = match row.change.cause {
        Cause::Turn(_) => Role::Agent,
        Cause::Hand => Role::Person,
        Cause::Candidates(_) => Role::Warning,
        _ => Role::Accent,
    };
    rich(role, row.author())
}

pub fn title(row: &Row) -> Rich {
    let role = match row.undone_by {
        Some(_) => Role::Struck,
        None if row.change.is_plain_edit() => Role::Dim,
        None => Role::Text,
    };
    rich(role, one_line(&row.title))
}

/// Its id, author and title.
pub fn headline(row: &Row) -> Rich {
    Rich::join([rich(Role::Id, row.change.id), author(row), title(row)], " ")
}

pub fn standing(row: &Row) -> Rich {
    match row.undone_by {
        Some(_) => rich(Role::Warning, "undone"),
        None if row.is_partly_undone => rich(Role::Warning, "partly undone"),
        None if row.is_running => rich(Role::Good, "● running"),
        None => Rich::default(),
    }
}

pub fn status_letter(status: FileStatus) -> Rich {
    match status {
        FileStatus::Added => rich(Role::Good, 'A'),
        FileStatus::Modified => rich(Role::Warning, 'M'),
        FileStatus::Deleted => rich(Role::Bad, 'D'),
    }
}

/// A path under the letter for what happens to it.
pub fn file_name(path: &ProjectPath, status: FileStatus) -> Rich {
    status_letter(status).and(Role::Text, format!(" {path}"))
}

/// Adds the diff between two entries of a file, and returns its line counts.
pub fn add_diff(
    document: &mut Document,
    path: &ProjectPath,
    (before, after): (Option<Entry>, Option<Entry>),
    read: impl Fn(Option<Entry>) -> Result<Vec<u8>>,
) -> Result<(usize, usize)> {
    let kind = |entry: Entry| match entry.kind {
        FileKind::File { mode } => format!("{mode:o}"),
        FileKind::Symlink => "link".to_owned(),
    };
    let mut title = file_name(path, FileStatus::of(before, after));
    match (before.map(kind), after.map(kind)) {
        (Some(old), Some(new)) if old != new => {
            title = title.and(Role::Dim, format!("  {old} → {new}"))
        }
        (old, new) if new.as_deref().or(old.as_deref()) == Some("link") => {
            title = title.and(Role::Dim, "  link")
        }
        _ => {}
    }
    let (mut old, mut new) = (read(before)?, read(after)?);
    if old.len().max(new.len()) > LARGEST_DIFF {
        title = title.and(Role::Dim, "  too large to compare here");
        (old, new) = Default::default();
    }
    document.gap();
    Ok(document.diff(path, title, &old, &new))
}

/// A line that leads to a change.
pub fn add_link(document: &mut Document, lead: Rich, row: &Row, counts: (usize, usize)) {
    let notes = Rich::join([standing(row), line_counts(counts)], "  ");
    document.entry(lead.then(headline(row)), notes, Some(Link::Change(row.change.id)));
}

pub fn add_prompt(document: &mut Document, prompt: &str) {
    document.prose(rich(Role::Accent, "▎ "), Role::Strong, prompt);
}

pub fn add_reply(document: &mut Document, reply: &str) {
    document.prose(rich(Role::Agent, "▎ "), Role::Text, reply);
}

pub fn add_warning(document: &mut Document, text: impl std::fmt::Display) {
    document.hanging(rich(Role::Warning, "! "), rich(Role::Warning, text));
}
