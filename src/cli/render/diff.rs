//! Draws one file's diff for people to read.

use std::io::Write;
use std::ops::Range;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteSlice;

use super::change::path_with_status;
use super::style::{ADDED, DIM, MODIFIED, REMOVED, STRONG};
use crate::app::history::{FileDiff, FileStatus, Hunk, Line, LineCounts, LineKind, WordPairing};
use crate::model::FileKind;
use crate::model::wording::printable;

/// Says whether the carriage return of a CRLF line end is drawn.
#[derive(Clone, Copy, PartialEq)]
enum CarriageReturns {
    Shown,
    Hidden,
}

impl CarriageReturns {
    /// Shows them only where they are part of what changed.
    fn of(diff: &FileDiff) -> Self {
        let old = diff.old_bytes();
        let new = diff.new_bytes();
        let has_both_sides = !old.is_empty() && !new.is_empty();
        if has_both_sides && old.contains_str("\r\n") != new.contains_str("\r\n") {
            Self::Shown
        } else {
            Self::Hidden
        }
    }
}

/// Writes a file's title and all its hunks.
pub fn write_diff(out: &mut impl Write, diff: &FileDiff) -> Result<()> {
    write_hunks(out, diff, &diff.hunks())
}

/// Writes a file's title and the hunk with this number, which is one of `diff.hunk_numbers()`.
pub fn write_hunk(out: &mut impl Write, diff: &FileDiff, number: usize) -> Result<()> {
    let mut hunks = diff.hunks();
    hunks.retain(|hunk| hunk.number == number);
    write_hunks(out, diff, &hunks)
}

/// Writes a file's title and its line counts, on one line.
pub fn write_stat(out: &mut impl Write, diff: &FileDiff) -> Result<()> {
    let title = title(diff);
    match diff.line_counts() {
        Some(LineCounts { added, removed }) => {
            writeln!(out, "{title}  {ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}")?;
        }
        None => writeln!(out, "{title}  {DIM}binary{DIM:#}")?,
    }
    Ok(())
}

/// Returns the file's name, and what happened to it other than to its lines.
fn title(diff: &FileDiff) -> String {
    let describe = |kind| match kind {
        FileKind::File { mode } => format!("mode {mode:o}"),
        FileKind::Symlink => "symlink".to_owned(),
    };
    let detail = match (diff.before.map(|entry| entry.kind), diff.after.map(|entry| entry.kind)) {
        (Some(before), Some(after)) if before != after => {
            format!(" ({} to {})", describe(before), describe(after))
        }
        (Some(FileKind::Symlink), _) | (_, Some(FileKind::Symlink)) => " (symlink)".to_owned(),
        _ => String::new(),
    };
    let name = path_with_status(FileStatus::of(diff.before, diff.after), &diff.path);
    format!("{name}{DIM}{detail}{DIM:#}")
}

fn write_hunks(out: &mut impl Write, diff: &FileDiff, hunks: &[Hunk]) -> Result<()> {
    writeln!(out, "{STRONG}──{STRONG:#} {}", title(diff))?;
    if let Some(note) = diff.binary_note() {
        return Ok(writeln!(out, "{DIM}{note}{DIM:#}")?);
    }
    let carriage_returns = CarriageReturns::of(diff);
    for hunk in hunks {
        writeln!(out, "{MODIFIED}{}{MODIFIED:#}", hunk.header())?;
        let changed_words = WordPairing::ByPosition.changed_words(&hunk.lines);
        for (line, words) in hunk.lines.iter().zip(changed_words) {
            write_line(out, line, &words, carriage_returns)?;
        }
    }
    Ok(())
}

/// Writes one line of a hunk, with its changed words in reverse video.
fn write_line(
    out: &mut impl Write,
    line: &Line,
    words: &[Range<usize>],
    carriage_returns: CarriageReturns,
) -> Result<()> {
    let style = match line.kind {
        LineKind::Context => Style::new(),
        LineKind::Removed => REMOVED,
        LineKind::Added => ADDED,
    };
    let text = match line.text.strip_suffix(b"\r\n") {
        Some(text) if carriage_returns == CarriageReturns::Hidden => text,
        _ => line.text.strip_suffix(b"\n").unwrap_or(line.text),
    };
    let part = |range: Range<usize>| {
        printable(&text[range.start.min(text.len())..range.end.min(text.len())].to_str_lossy())
    };
    let marked = style.invert();
    let mut written = 0;
    write!(out, "{style}{}", line.kind.sign())?;
    for word in words {
        let plain = part(written..word.start);
        write!(out, "{plain}{marked}{}{marked:#}{style}", part(word.clone()))?;
        written = word.end;
    }
    writeln!(out, "{}{style:#}", part(written..text.len()))?;
    if !line.text.ends_with(b"\n") {
        writeln!(out, "{DIM}\\ No newline at end of file{DIM:#}")?;
    }
    Ok(())
}
