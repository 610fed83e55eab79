//! A change as a row of a list, and as the heading of a diff.

use std::io::Write;
use std::time::Duration;

use anstyle::Style;
use anyhow::Result;

use super::style::{ADDED, AUTHOR, DIM, ID, MODIFIED, REMOVED, STRONG, WARNING};
use crate::cli::output::width;
use crate::engine::query::{self, FileChange, FileStatus, Row};
use crate::model::wording::{counted, one_line, printable, span};
use crate::model::{Cause, ProjectPath, Risk, StateId, Time};
use crate::store::Snapshot;

/// In a list, a shorter gap in watching is not worth a line.
const NOTABLE_GAP: Duration = Duration::from_secs(60);

pub fn age(time: Time) -> String {
    format!("{} ago", span(Time::now().since(time)))
}

pub fn status_letter(status: FileStatus) -> (char, Style) {
    match status {
        FileStatus::Added => ('A', ADDED),
        FileStatus::Modified => ('M', MODIFIED),
        FileStatus::Deleted => ('D', REMOVED),
    }
}

pub fn risk_mark(risk: Risk) -> String {
    let style = match risk {
        Risk::High => REMOVED.bold(),
        Risk::Medium => WARNING,
        Risk::Low | Risk::Unrated => DIM,
    };
    format!("{style}{risk} risk{style:#}")
}

/// What sets a change apart, in a few words each.
fn marks(row: &Row) -> Vec<String> {
    let marks = [
        row.undone_by.map(|undo| format!("undone by {undo}")),
        row.is_partly_undone.then(|| "partly undone".into()),
        row.test.as_ref().map(|test| format!("tests {}", test.word())),
        row.is_running.then(|| "still running".into()),
        row.change
            .message
            .as_ref()
            .filter(|message| **message != row.title)
            .map(|message| one_line(message, 40)),
    ];
    marks.into_iter().flatten().collect()
}

fn gap_note(gap: Duration) -> String {
    format!("found by catching up: nobody was watching for up to {}", span(gap))
}

/// The first line of a row. `number` is padded already.
pub fn headline(out: &mut impl Write, number: &str, row: &Row) -> Result<()> {
    Ok(writeln!(out, "{}", headline_within(number, row, width()))?)
}

pub fn headline_within(number: &str, row: &Row, width: usize) -> String {
    let marks: String = marks(row).iter().map(|mark| format!(" [{mark}]")).collect();
    let (age, author) = (age(row.change.time), one_line(row.author(), 12));
    let used = number.len() + 22 + author.len().max(7) + marks.len();
    let title = one_line(&row.title, width.saturating_sub(used).max(24));
    let weight = if row.change.is_plain_edit() || row.undone_by.is_some() { DIM } else { STRONG };
    let id = row.change.id;
    let lead =
        format!("{number}  {ID}{id}{ID:#}  {DIM}{age:>7}{DIM:#}  {AUTHOR}{author:7}{AUTHOR:#}");
    format!("{lead}  {weight}{title}{weight:#}{WARNING}{marks}{WARNING:#}")
}

/// A state, by the change that it ends or is part of.
pub fn state(snapshot: &Snapshot, state: StateId) -> Result<String> {
    let change = query::change_of(snapshot, state)?;
    let when = if change.last_state() == state { "after" } else { "during" };
    let (id, title) = (change.id, one_line(&query::change_title(snapshot, &change)?, 70));
    let age = age(query::get_state(snapshot, state)?.time);
    Ok(format!("{ID}{state}{ID:#} {DIM}({age}){DIM:#}, {when} {ID}{id}{ID:#}  {title}"))
}

pub fn row(out: &mut impl Write, snapshot: &Snapshot, number: &str, row: &Row) -> Result<()> {
    headline(out, number, row)?;
    let indent = " ".repeat(number.len() + 2);
    let room = width().saturating_sub(indent.len());
    if let Some(reply) = row.reply() {
        writeln!(out, "{indent}{DIM}↳{DIM:#} {}", one_line(reply, room.saturating_sub(2)))?;
    }
    if let Some(summary) = &row.summary {
        let text = one_line(&summary.summary, room.saturating_sub(17));
        writeln!(out, "{indent}{DIM}AI:{DIM:#} {text}  {}", risk_mark(summary.risk))?;
    }
    match row.change.cause {
        Cause::Init { files } => {
            writeln!(out, "{indent}{DIM}{}{DIM:#}", counted(files as usize, "file"))?
        }
        _ => writeln!(
            out,
            "{indent}{}",
            file_line(&query::change_files(snapshot, &row.change)?, room)
        )?,
    }
    if let Some(gap) = row.unwatched.filter(|gap| *gap >= NOTABLE_GAP) {
        writeln!(out, "{indent}{DIM}{}{DIM:#}", gap_note(gap))?;
    }
    Ok(())
}

/// As many files as fit in `room` columns, and a count of the rest.
pub fn file_line(files: &[FileChange], room: usize) -> String {
    let (mut line, mut used) = (String::new(), 0);
    for (index, file) in files.iter().enumerate() {
        let mark = if file.inferred { " (inferred)" } else { "" };
        used += file.path.as_bytes().len() + mark.len() + 4;
        if index > 0 && used + 10 > room {
            return format!("{line}  {DIM}+{} more{DIM:#}", files.len() - index);
        }
        let gap = if index > 0 { "  " } else { "" };
        line += &format!("{gap}{}{DIM}{mark}{DIM:#}", named(file.status(), &file.path));
    }
    if files.is_empty() { format!("{DIM}no net change{DIM:#}") } else { line }
}

pub fn named(status: FileStatus, path: &ProjectPath) -> String {
    let (letter, style) = status_letter(status);
    format!("{style}{letter}{style:#} {path}")
}

/// Everything known of a change but its files, with the prompt and the reply in full.
pub fn heading(out: &mut impl Write, number: usize, row: &Row) -> Result<()> {
    let (id, author) = (row.change.id, printable(row.author()));
    let marks: String = marks(row).iter().map(|mark| format!(" [{mark}]")).collect();
    write!(out, "{STRONG}Change {number}{STRONG:#}  {ID}{id}{ID:#}  {AUTHOR}{author}{AUTHOR:#}  ")?;
    writeln!(out, "{DIM}{}{DIM:#}{WARNING}{marks}{WARNING:#}", age(row.change.time))?;
    let prompt = row.turn.as_ref().and_then(|turn| turn.prompt());
    if prompt.as_ref() != Some(&row.title) {
        labelled(out, "What", &row.title)?;
    }
    for (label, text) in [("Prompt", prompt.as_deref()), ("Reply", row.reply())] {
        text.map(|text| labelled(out, label, text)).transpose()?;
    }
    if let Some(summary) = &row.summary {
        labelled(out, "AI", &summary.summary)?;
        labelled(out, "Reason", &summary.reason)?;
        labelled(out, "Chose", &summary.decisions.join("\n"))?;
    }
    if row.change.cause.kind() == "edit" {
        labelled(out, "Risk", row.risk().name())?;
    }
    if let Some(gap) = row.unwatched.filter(|gap| gap.as_secs() > 0) {
        labelled(out, "Note", &gap_note(gap))?;
    }
    Ok(())
}

/// Text of any length after a label, with its later lines lined up under its first.
pub fn labelled(out: &mut impl Write, label: &str, text: &str) -> Result<()> {
    let mut label = format!("{label}:");
    for line in text.trim().lines() {
        writeln!(out, "{DIM}{:8}{DIM:#}{}", std::mem::take(&mut label), printable(line))?;
    }
    Ok(())
}
