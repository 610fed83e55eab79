//! Draws a change as a row of a list, and as the heading of a diff.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::style::{ADDED, AUTHOR, DIM, ID, MODIFIED, REMOVED, STRONG, WARNING};
use crate::app::history::{ChangeInfo, ChangeView, FileStatus, FileView, StateView};
use crate::cli::output::width;
use crate::model::wording::{counted, one_line, printable, span};
use crate::model::{Cause, ProjectPath, Risk, Time};

/// The shortest gap in watching that a row of a list mentions, in seconds.
const NOTABLE_GAP: u64 = 60;

/// Returns how long before `now` a time is: "5m ago".
pub fn ago(time: Time, now: Time) -> String {
    format!("{} ago", span(now.since(time)))
}

/// Returns a risk in words, coloured by its level.
pub fn risk_mark(risk: Risk) -> String {
    let style = match risk {
        Risk::High => REMOVED.bold(),
        Risk::Medium => WARNING,
        Risk::Low | Risk::Unrated => DIM,
    };
    format!("{style}{risk} risk{style:#}")
}

/// Returns what sets a change apart, as a few words in brackets each.
fn marks(change: &ChangeInfo) -> String {
    let mut marks = Vec::new();
    if let Some(undo) = change.undone_by {
        marks.push(format!("undone by {undo}"));
    }
    if change.is_partly_undone {
        marks.push("partly undone".to_owned());
    }
    if let Some(test) = &change.test {
        marks.push(format!("tests {}", test.outcome));
    }
    if change.is_running {
        marks.push("still running".to_owned());
    }
    if let Some(message) = change.extra_message() {
        marks.push(one_line(message, 40));
    }
    marks.iter().map(|mark| format!(" [{mark}]")).collect()
}

fn gap_note(seconds: u64) -> String {
    let gap = span(Duration::from_secs(seconds));
    format!("found by catching up: nobody was watching for up to {gap}")
}

/// Returns the first line of a row, to fit `width` columns. `label` stands first, and is usually the
/// change's number, padded.
pub fn headline(label: &str, change: &ChangeInfo, width: usize, now: Time) -> String {
    let marks = marks(change);
    let age = ago(change.time, now);
    let author = one_line(&change.author, 12);
    let used = label.len() + 22 + author.len().max(7) + marks.len();
    let title = one_line(&change.title, width.saturating_sub(used).max(24));
    let weight = if change.is_plain_edit || change.undone_by.is_some() { DIM } else { STRONG };
    let id = change.id;
    let lead =
        format!("{label}  {ID}{id}{ID:#}  {DIM}{age:>7}{DIM:#}  {AUTHOR}{author:7}{AUTHOR:#}");
    format!("{lead}  {weight}{title}{weight:#}{WARNING}{marks}{WARNING:#}")
}

/// Describes a state on one line, by the change that it ends or is part of.
pub fn state_line(state: &StateView, now: Time) -> String {
    let StateView { id, change, .. } = state;
    let when = if state.ends_change { "after" } else { "during" };
    let title = one_line(&state.title, 70);
    let age = ago(state.time, now);
    format!("{ID}{id}{ID:#} {DIM}({age}){DIM:#}, {when} {ID}{change}{ID:#}  {title}")
}

/// Writes a change as a row of a list: its [`headline`], its reply, its summary and its files.
pub fn write_row(out: &mut impl Write, label: &str, view: &ChangeView, now: Time) -> Result<()> {
    let change = &view.info;
    let width = width();
    writeln!(out, "{}", headline(label, change, width, now))?;
    let indent = " ".repeat(label.len() + 2);
    let room = width.saturating_sub(indent.len());
    if let Some(reply) = &change.reply {
        writeln!(out, "{indent}{DIM}↳{DIM:#} {}", one_line(reply, room.saturating_sub(2)))?;
    }
    if let Some(summary) = &change.summary {
        let text = one_line(&summary.summary, room.saturating_sub(17));
        writeln!(out, "{indent}{DIM}AI:{DIM:#} {text}  {}", risk_mark(summary.risk))?;
    }
    if let Cause::Init { files } = change.cause {
        writeln!(out, "{indent}{DIM}{}{DIM:#}", counted(files as usize, "file"))?;
    } else {
        writeln!(out, "{indent}{}", files_line(&view.files, room))?;
    }
    if let Some(gap) = change.unwatched_seconds.filter(|gap| *gap >= NOTABLE_GAP) {
        writeln!(out, "{indent}{DIM}{}{DIM:#}", gap_note(gap))?;
    }
    Ok(())
}

/// Returns as many files as fit in `room` columns, and a count of the rest.
pub fn files_line(files: &[FileView], room: usize) -> String {
    if files.is_empty() {
        return format!("{DIM}no net change{DIM:#}");
    }
    let mut line = String::new();
    let mut used = 0;
    for (index, file) in files.iter().enumerate() {
        let mark = if file.inferred { " (inferred)" } else { "" };
        used += file.path.as_bytes().len() + mark.len() + 4;
        if index > 0 && used + 10 > room {
            return format!("{line}  {DIM}+{} more{DIM:#}", files.len() - index);
        }
        let gap = if index > 0 { "  " } else { "" };
        line += &format!("{gap}{}{DIM}{mark}{DIM:#}", path_with_status(file.status, &file.path));
    }
    line
}

/// Returns a path after the coloured letter for what happened to it.
pub fn path_with_status(status: FileStatus, path: &ProjectPath) -> String {
    let (letter, style) = match status {
        FileStatus::Added => ('A', ADDED),
        FileStatus::Modified => ('M', MODIFIED),
        FileStatus::Deleted => ('D', REMOVED),
    };
    format!("{style}{letter}{style:#} {path}")
}

/// Writes everything known of a change but its files, with the prompt and the reply in full.
pub fn write_heading(
    out: &mut impl Write,
    number: usize,
    change: &ChangeInfo,
    now: Time,
) -> Result<()> {
    let id = change.id;
    let author = printable(&change.author);
    write!(out, "{STRONG}Change {number}{STRONG:#}  {ID}{id}{ID:#}  {AUTHOR}{author}{AUTHOR:#}  ")?;
    writeln!(out, "{DIM}{}{DIM:#}{WARNING}{}{WARNING:#}", ago(change.time, now), marks(change))?;
    if change.prompt.as_ref() != Some(&change.title) {
        write_labelled(out, "What", &change.title)?;
    }
    if let Some(prompt) = &change.prompt {
        write_labelled(out, "Prompt", prompt)?;
    }
    if let Some(reply) = &change.reply {
        write_labelled(out, "Reply", reply)?;
    }
    if let Some(summary) = &change.summary {
        write_labelled(out, "AI", &summary.summary)?;
        write_labelled(out, "Reason", &summary.reason)?;
        write_labelled(out, "Chose", &summary.decisions.join("\n"))?;
    }
    if matches!(change.cause, Cause::Hand | Cause::Turn(_) | Cause::Candidates(_)) {
        write_labelled(out, "Risk", change.risk().name())?;
    }
    if let Some(gap) = change.unwatched_seconds.filter(|gap| *gap > 0) {
        write_labelled(out, "Note", &gap_note(gap))?;
    }
    Ok(())
}

/// Writes text of any length after a label, with its later lines lined up under its first.
pub fn write_labelled(out: &mut impl Write, label: &str, text: &str) -> Result<()> {
    let mut label = format!("{label}:");
    for line in text.trim().lines() {
        writeln!(out, "{DIM}{label:8}{DIM:#}{}", printable(line))?;
        label.clear();
    }
    Ok(())
}
