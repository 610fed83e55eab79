//! Merges edits to different words of the same lines.

use std::ops::Range;

use super::patch::{Verdict, overlap};
use crate::text::diff::{Delta, deltas};
use crate::text::likeness::is_word_byte;
use crate::text::lines::is_blank;

/// Larger overlaps are rewrites, in which words match by chance.
const MOST_BYTES: usize = 16 << 10;

/// Words of the base, and what one side has in their place.
#[derive(PartialEq)]
struct Swap<'w> {
    old: Range<usize>,
    new: &'w [&'w [u8]],
}

pub fn merge(before: &[u8], after: &[u8], now: &[u8]) -> Verdict {
    if [before, after, now].iter().any(|text| text.len() > MOST_BYTES) {
        return Verdict::Blocked;
    }
    let [before, base, now] = [before, after, now].map(split);
    let (undoing, mut later) = (swaps(&base, &before), swaps(&base, &now));
    later.retain(|swap| !undoing.contains(swap));
    let is_spacing =
        |swap: &Swap| base[swap.old.clone()].iter().chain(swap.new).all(|w| is_blank(w));
    if !later.is_empty() && later.iter().all(is_spacing) && !undoing.iter().all(is_spacing) {
        // Had it been mere layout, it would not have come here: this white space means something.
        let clashes = |theirs: &Swap| undoing.iter().any(|ours| overlap(&ours.old, &theirs.old));
        if later.iter().any(clashes) {
            return Verdict::Blocked;
        }
    }
    let mut is_doubtful = false;
    let mut kept = Vec::new();
    for theirs in &later {
        let mut clashes = undoing.iter().filter(|ours| overlap(&ours.old, &theirs.old)).peekable();
        if clashes.peek().is_some() {
            is_doubtful = true;
            if is_spacing(theirs) {
                continue;
            }
            // Two insertions at one point can both stay, in some order.
            if !clashes.all(|ours| ours.old.is_empty() && theirs.old.is_empty()) {
                return Verdict::Blocked;
            }
        }
        if !is_spacing(theirs) {
            let lines = lines_around(&base, &theirs.old);
            if surviving_share(&base, &lines, &[&undoing]) < 0.25 {
                return Verdict::Blocked;
            }
            let is_shared = undoing.iter().any(|ours| overlap(&ours.old, &lines));
            is_doubtful |= is_shared && surviving_share(&base, &lines, &[&undoing, &later]) < 0.5;
            let mut real = undoing.iter().filter(|ours| !is_spacing(ours));
            is_doubtful |=
                real.any(|ours| touch(&base, ours, theirs) || share_a_name(&base, ours, theirs));
        }
        // New lines beside re-indented ones would need an indentation that nothing here shows.
        let adds_lines = theirs.new.iter().any(|word| word.ends_with(b"\n"));
        is_doubtful |= adds_lines && undoing.iter().any(is_spacing);
        kept.push(theirs);
    }
    let mut all: Vec<&Swap> = undoing.iter().chain(kept).collect();
    all.sort_by_key(|swap| (swap.old.start, swap.old.end));
    let (mut merged, mut at) = (Vec::<&[u8]>::new(), 0);
    for swap in all {
        merged.extend(&base[at..swap.old.start]);
        merged.extend(swap.new);
        at = swap.old.end;
    }
    merged.extend(&base[at..]);
    match merged.last().is_none_or(|last| last.ends_with(b"\n")) {
        true => Verdict::Sure(merged.concat()).doubted_if(is_doubtful),
        false => Verdict::Blocked,
    }
}

/// Numbers, versions and operators stay whole: half of one edit and half of another is neither.
fn split(text: &[u8]) -> Vec<&[u8]> {
    let is_operator = |byte: u8| b"=!<>&|+-*/:".contains(&byte);
    let belong_together = |&a: &u8, &b: &u8| match (a, b) {
        (b' ' | b'\t', b' ' | b'\t') | (b'\r', b'\n') => true,
        (b'0'..=b'9', b'.' | b'-' | b':') | (b'.' | b'-' | b':', b'0'..=b'9') => true,
        _ => (is_word_byte(a) && is_word_byte(b)) || (is_operator(a) && is_operator(b)),
    };
    text.chunk_by(belong_together).collect()
}

fn is_name(word: &[u8]) -> bool {
    word.iter().copied().any(is_word_byte)
}

/// Edits that only a space parts are one edit.
fn swaps<'w>(base: &[&[u8]], side: &'w [&'w [u8]]) -> Vec<Swap<'w>> {
    let is_one = |a: &Delta, b: &Delta| base[a.old.end..b.old.start] == [b" "];
    let swap = |run: &[Delta]| {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        Swap { old: first.old.start..last.old.end, new: &side[first.new.start..last.new.end] }
    };
    deltas(base, side).chunk_by(is_one).map(swap).collect()
}

/// The whole lines that hold some words. An insertion between two lines gets both.
fn lines_around(base: &[&[u8]], words: &Range<usize>) -> Range<usize> {
    let ends_line = |word: &&[u8]| word.ends_with(b"\n");
    let first = words.start.saturating_sub(usize::from(words.is_empty()));
    let last = (words.end - usize::from(!words.is_empty())).min(base.len());
    let start = base[..first].iter().rposition(ends_line).map_or(0, |end| end + 1);
    start..base[last..].iter().position(ends_line).map_or(base.len(), |end| last + end + 1)
}

fn surviving_share(base: &[&[u8]], lines: &Range<usize>, sides: &[&Vec<Swap>]) -> f32 {
    let inked: Vec<_> = lines.clone().filter(|&at| !is_blank(base[at])).collect();
    let is_edited = |at: &usize| sides.iter().copied().flatten().any(|swap| swap.old.contains(at));
    inked.iter().filter(|at| !is_edited(at)).count() as f32 / inked.len().max(1) as f32
}

/// Whether no untouched name, comma or line break stands between two edits, or one string holds both.
fn touch(base: &[&[u8]], a: &Swap, b: &Swap) -> bool {
    let (start, end) = (a.old.end.min(b.old.end), a.old.start.max(b.old.start));
    let between = base.get(start..end).unwrap_or_default();
    if between.iter().any(|word| word.ends_with(b"\n")) {
        return false;
    }
    let line = base[..start].iter().rev().take_while(|word| !word.ends_with(b"\n"));
    let is_quote = |word: &&&[u8]| matches!(**word, b"\"" | b"`");
    let is_one_string =
        line.filter(is_quote).count() % 2 == 1 && !between.iter().any(|w| is_quote(&w));
    is_one_string || !between.iter().any(|word| is_name(word) || *word == b",")
}

/// Whether either edit brings in a name that the other takes out, as a rename does.
fn share_a_name(base: &[&[u8]], a: &Swap, b: &Swap) -> bool {
    let uses_dropped = |user: &Swap, dropper: &Swap| {
        let mut dropped = base[dropper.old.clone()].iter().filter(|word| is_name(word));
        dropped.any(|name| user.new.contains(name) && !dropper.new.contains(name))
    };
    uses_dropped(a, b) || uses_dropped(b, a)
}
