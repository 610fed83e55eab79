//! Finds a change's lines where later work has moved them.

use std::ops::Range;

use super::align::{Edit, Side};
use super::neighbours::{continues, heads};
use super::patch::{Patch, Place, Verdict};
use super::version::{Version, shifted};
use crate::text::syntax::indentation;

/// Shorter text turns up by chance.
const FEWEST_BYTES: usize = 10;
const CONTEXT: usize = 3;

/// Where to undo an edit whose lines are gone from their place, if they are at exactly one other.
pub fn follow(undoing: &Side, edit: &Edit, later: &Side) -> Option<Patch> {
    let (base, now) = (undoing.base, later.version);
    let with_context = |lines: usize| {
        let start = base.filled(0..edit.old.start).rev().take(lines).last();
        let end = base.filled(edit.old.end..base.lines.len()).take(lines).last();
        start.unwrap_or(edit.old.start)..end.map_or(edit.old.end, |last| last + 1)
    };
    let core = || {
        let mut filled = base.filled(edit.old.clone());
        let first = filled.next()?;
        Some(first..filled.next_back().unwrap_or(first) + 1)
    };
    let needles = (1..=CONTEXT).rev().map(with_context).map(|needle| (needle, true));
    let (needle, has_context, found) =
        needles.chain(core().map(|core| (core, false))).find_map(|(needle, has_context)| {
            let found = find_once(base, &needle, now)?;
            let is_elsewhere = later.image(needle.start) != Some(found);
            let is_new = |line: &usize| is_added(later, *line);
            let added = (found..found + needle.len()).filter(is_new).count();
            let is_moved = (is_elsewhere || has_context) && added * 2 > needle.len();
            (is_moved && find_once(base, &needle, base).is_some()).then_some((
                needle,
                has_context,
                found,
            ))
        })?;
    let by = found.cast_signed() - needle.start.cast_signed();
    let mut lines = shifted(if has_context { &edit.old } else { &needle }, by);
    let (old_indent, new_indent) =
        (indentation(base.lines[needle.start]), indentation(now.lines[found]));
    let mut restored = edit.new.clone();
    let mut is_doubtful = false;
    if !has_context {
        let source = undoing.version;
        let is_whole = old_indent.is_empty() || base.filled(needle.clone()).count() >= CONTEXT;
        let above = lines.start.checked_sub(1).filter(|&line| is_added(later, line));
        let below = Some(lines.end).filter(|&line| is_added(later, line));
        is_doubtful = !is_whole
            || old_indent != new_indent
            || above.is_some_and(|line| heads(now.lines[line].trim_ascii()))
            || below.is_some_and(|line| continues(now.lines[line].trim_ascii()));
        if source.is_spacing(&restored) {
            restored.end = restored.start;
            lines = with_its_spacing(later, lines);
        }
    }
    let reindent = |line: &&[u8]| match line.strip_prefix(old_indent) {
        Some(rest) if !rest.trim_ascii().is_empty() => [new_indent, rest].concat(),
        _ => line.to_vec(),
    };
    let source = undoing.version;
    is_doubtful |= old_indent != new_indent
        && restored.clone().any(|line| {
            source.edge(line).unfinished.is_verbatim
                || !(source.is_blank(line) || source.lines[line].starts_with(old_indent))
        });
    let text = source.lines[restored].iter().flat_map(reindent).collect();
    let place = Place { before: edit.new.clone(), after: edit.old.clone(), now: lines };
    Some(Patch { place, verdict: Verdict::Sure(text).doubted_if(is_doubtful) })
}

fn is_added(later: &Side, line: usize) -> bool {
    let next = later.edits.get(later.edits.partition_point(|edit| edit.new.end <= line));
    next.is_some_and(|edit| edit.is_real && edit.new.contains(&line))
}

/// A block that goes takes along the blank lines that set it off.
fn with_its_spacing(later: &Side, mut lines: Range<usize>) -> Range<usize> {
    let now = later.version;
    let is_blank = |line: usize| line < now.lines.len() && now.is_blank(line);
    if lines.end == now.lines.len() {
        lines.start -= (0..lines.start).rev().take_while(|&line| is_blank(line)).count();
    } else if lines.start == 0 || is_blank(lines.start - 1) {
        lines.end += (lines.end..).take_while(|&line| is_blank(line)).count();
    }
    lines
}

/// The one place at which some lines of `source` stand in `target`, at any indentation.
fn find_once(source: &Version, lines: &Range<usize>, target: &Version) -> Option<usize> {
    let needle: Vec<_> = source.lines[lines.clone()].iter().map(|line| line.trim_ascii()).collect();
    if needle.iter().map(|line| line.len()).sum::<usize>() < FEWEST_BYTES {
        return None;
    }
    let fits =
        |window: &[&[u8]]| window.iter().map(|line| line.trim_ascii()).eq(needle.iter().copied());
    let mut places =
        target.lines.windows(needle.len()).enumerate().filter(|(_, window)| fits(window));
    let (found, _) = places.next()?;
    places.next().is_none().then_some(found)
}
