//! Finds a change's lines where later work has moved them.

use std::ops::Range;

use super::neighbours::{continues_previous_line, leads_into_next_line};
use super::patch::{Patch, Place, Verdict};
use super::ranges::shifted;
use super::side::{Edit, Side};
use super::version::Version;
use crate::text::lines::is_blank;
use crate::text::syntax::indentation;

/// The shortest text that is searched for. Shorter text turns up by chance.
const MIN_BYTES: usize = 10;
/// The most non-blank lines on each side of an edit that are searched for together with it.
const MAX_CONTEXT_LINES: usize = 3;
/// An indented run that moved without its context needs this many non-blank lines to be a block.
const MIN_BLOCK_LINES: usize = 3;

/// Lines of the base that later work has moved.
struct Move {
    /// The lines in the base.
    from: Range<usize>,
    /// Their first line in the present file.
    to: usize,
    extent: Extent,
}

/// How much moved together with an edit's lines.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// The lines around them moved too.
    WithContext,
    /// They moved alone.
    Alone,
}

/// Returns the patch that undoes `edit` where its lines are today. Returns `None` unless later work
/// has moved them to exactly one place.
pub fn follow(undoing: &Side, edit: &Edit, later: &Side) -> Option<Patch> {
    let before = undoing.version;
    let found = find_move(edit, later)?;
    let old_indent = indentation(later.base.lines[found.from.start]);
    let new_indent = indentation(later.version.lines[found.to]);
    let offset = found.to.cast_signed() - found.from.start.cast_signed();

    let mut restored = edit.new.clone();
    let mut is_doubtful = false;
    let replaced = match found.extent {
        Extent::WithContext => shifted(&edit.old, offset),
        Extent::Alone => {
            let lines = shifted(&found.from, offset);
            let is_block = old_indent.is_empty()
                || later.base.non_blank(found.from.clone()).count() >= MIN_BLOCK_LINES;
            is_doubtful =
                !is_block || old_indent != new_indent || is_part_of_new_code(later, &lines);
            if before.is_spacing(&restored) {
                restored.end = restored.start;
                with_spacing(later.version, lines)
            } else {
                lines
            }
        }
    };
    if old_indent != new_indent {
        is_doubtful |= !restored.clone().all(|line| can_reindent(before, line, old_indent));
    }

    let text = reindent(&before.lines[restored], old_indent, new_indent);
    Some(Patch {
        place: Place { before: edit.new.clone(), after: edit.old.clone(), now: replaced },
        verdict: if is_doubtful { Verdict::Likely(text) } else { Verdict::Sure(text) },
    })
}

/// Searches the present file for an edit's lines: first with much context, and last with none.
fn find_move(edit: &Edit, later: &Side) -> Option<Move> {
    let base = later.base;
    for context in (1..=MAX_CONTEXT_LINES).rev() {
        let above = base.non_blank(0..edit.old.start).rev().take(context).last();
        let below = base.non_blank(edit.old.end..base.lines.len()).take(context).last();
        let lines = above.unwrap_or(edit.old.start)..below.map_or(edit.old.end, |last| last + 1);
        if let Some(found) = find_lines(lines, Extent::WithContext, later) {
            return Some(found);
        }
    }
    let mut non_blank = base.non_blank(edit.old.clone());
    let first = non_blank.next()?;
    let last = non_blank.next_back().unwrap_or(first);
    find_lines(first..last + 1, Extent::Alone, later)
}

/// Returns where some lines of the base have moved. They must stand once in the base, and once in
/// the present file, where later work must have written most of them.
fn find_lines(from: Range<usize>, extent: Extent, later: &Side) -> Option<Move> {
    let to = find_once(later.base, &from, later.version)?;
    if extent == Extent::Alone && later.map_line(from.start) == Some(to) {
        return None;
    }
    let written = (to..to + from.len()).filter(|&line| later.wrote(line)).count();
    if written * 2 <= from.len() {
        return None;
    }
    find_once(later.base, &from, later.base)?;
    Some(Move { from, to, extent })
}

/// Returns where some lines of `source` start in `target`, at any indentation, if they stand there
/// exactly once.
fn find_once(source: &Version, lines: &Range<usize>, target: &Version) -> Option<usize> {
    let needle: Vec<_> = source.lines[lines.clone()].iter().map(|line| line.trim_ascii()).collect();
    if needle.iter().map(|line| line.len()).sum::<usize>() < MIN_BYTES {
        return None;
    }
    let mut matches = target.lines.windows(needle.len()).enumerate().filter(|(_, window)| {
        window.iter().map(|line| line.trim_ascii()).eq(needle.iter().copied())
    });
    let (start, _) = matches.next()?;
    matches.next().is_none().then_some(start)
}

/// Returns whether later work wrote a line that leads into some present lines, or continues them.
fn is_part_of_new_code(later: &Side, lines: &Range<usize>) -> bool {
    let trimmed = |line: usize| later.version.lines[line].trim_ascii();
    let is_led_into = lines.start > 0
        && later.wrote(lines.start - 1)
        && leads_into_next_line(trimmed(lines.start - 1));
    is_led_into || (later.wrote(lines.end) && continues_previous_line(trimmed(lines.end)))
}

/// Extends a block that is to be deleted to the blank lines that set it off.
fn with_spacing(now: &Version, mut lines: Range<usize>) -> Range<usize> {
    let line_count = now.lines.len();
    if lines.end == line_count {
        lines.start -= (0..lines.start).rev().take_while(|&line| now.is_blank(line)).count();
    } else if lines.start == 0 || now.is_blank(lines.start - 1) {
        lines.end += (lines.end..line_count).take_while(|&line| now.is_blank(line)).count();
    }
    lines
}

/// Returns whether `indent` can be swapped for another at the start of a line, with no change in
/// meaning.
fn can_reindent(version: &Version, line: usize, indent: &[u8]) -> bool {
    !version.edge(line).unfinished.is_verbatim
        && (version.is_blank(line) || version.lines[line].starts_with(indent))
}

/// Joins `lines`, with `new_indent` in place of `old_indent` on each that is not blank.
fn reindent(lines: &[&[u8]], old_indent: &[u8], new_indent: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for &line in lines {
        match line.strip_prefix(old_indent) {
            Some(rest) if !is_blank(rest) => {
                text.extend(new_indent);
                text.extend(rest);
            }
            _ => text.extend(line),
        }
    }
    text
}
