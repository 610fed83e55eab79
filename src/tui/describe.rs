//! Changes and files in words, the same in every pane.

use anyhow::Result;

use super::document::{Document, Link, line_counts};
use super::rich::{Rich, one_line, rich, tail};
use super::theme::Role;
use crate::engine::query::{self, FileStatus, Row};
use crate::model::wording::counted;
use crate::model::{Cause, Change, Entry, FileKind, ProjectPath, Risk, TestResult, Time};
use crate::store::Snapshot;
use crate::text::{self};

/// A diff shows this many files, and only lists the rest.
pub const MOST_FILES: usize = 300;

/// Larger files are not compared line by line.
const LARGEST_DIFF: usize = 16 << 20;

/// How big a change is. That takes a diff, so lists fill it in after the row has been shown.
#[derive(Default)]
pub struct Size {
    files: usize,
    first_files: Vec<ProjectPath>,
    lines: (usize, usize),
}

impl Size {
    pub fn of(snapshot: &Snapshot, changes: &[Change]) -> Result<Self> {
        if let [Change { cause: Cause::Init { files }, .. }] = changes {
            return Ok(Self { files: *files as usize, ..Self::default() });
        }
        let files = query::combined_files(snapshot, changes)?;
        let mut lines = (0, 0);
        for run in files.iter().filter(|_| files.len() <= MOST_FILES).flat_map(|file| &file.runs) {
            let (old, new) =
                contents((run.before, run.after), |it| query::entry_bytes(snapshot, it))?
                    .unwrap_or_default();
            if !text::is_binary(&old) && !text::is_binary(&new) {
                let (added, removed) = text::line_counts(&old, &new);
                lines = (lines.0 + added, lines.1 + removed);
            }
        }
        Ok(Self {
            files: files.len(),
            first_files: files.iter().take(4).map(|file| file.path.clone()).collect(),
            lines,
        })
    }

    /// The one file's name, or how many there are.
    pub fn files(&self, width: usize) -> Rich {
        match self.first_files.first() {
            Some(path) if self.files == 1 => rich(Role::Dim, tail(&path.name().to_string(), width)),
            _ => rich(Role::Dim, counted(self.files, "file")),
        }
    }

    /// The first few paths, for a row that has nothing else to say.
    pub fn paths(&self) -> Rich {
        Rich::join(self.first_files.iter().map(|path| rich(Role::Dim, path)), ", ")
    }

    /// How many files there are, if there are several.
    pub fn count(&self) -> Rich {
        if self.files == 1 { Rich::default() } else { self.files(0) }
    }

    pub fn lines(&self) -> Rich {
        line_counts(self.lines)
    }
}

/// Both versions of a file, unless one is too large to compare.
fn contents(
    (before, after): (Option<Entry>, Option<Entry>),
    read: impl Fn(Option<Entry>) -> Result<Vec<u8>>,
) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
    Ok(Some((read(before)?, read(after)?))
        .filter(|(old, new)| old.len().max(new.len()) <= LARGEST_DIFF))
}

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

pub fn risk(risk: Risk) -> Rich {
    match risk {
        Risk::High => rich(Role::Bad, "▲ high"),
        Risk::Medium => rich(Role::Warning, "△ medium"),
        Risk::Low | Risk::Unrated => rich(Role::Dim, risk),
    }
}

pub fn test(result: &TestResult) -> Rich {
    if result.passed() { rich(Role::Good, "✓ tests") } else { rich(Role::Bad, "✗ tests") }
}

pub fn milestone(label: &str) -> Rich {
    rich(Role::Warning, format!("★ {label}"))
}

fn status_letter(status: FileStatus) -> Rich {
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
    let contents = contents((before, after), read)?;
    let title =
        title.and(Role::Dim, if contents.is_none() { "  too large to compare here" } else { "" });
    let (old, new) = contents.unwrap_or_default();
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
