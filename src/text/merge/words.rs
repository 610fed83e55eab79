//! Merges edits to different words of the same lines.

use std::ops::Range;

use super::patch::Verdict;
use super::ranges::overlap;
use crate::text::diff::{Delta, deltas};
use crate::text::likeness::{has_word, is_word_byte};
use crate::text::lines::is_blank;

/// The longest text that is merged by words. Longer ones are rewrites, whose words match by chance.
const MAX_BYTES: usize = 16 << 10;
/// The merge is blocked if the undo leaves less than this share of a line that later work edited.
const MIN_SHARE_TO_MERGE: f32 = 0.25;
/// The merge is a proposal if the two sides leave less than this share of a line that both edit.
const MIN_SHARE_TO_BE_SURE: f32 = 0.5;

/// Merges three versions of some whole lines, word by word.
pub fn merge(before: &[u8], after: &[u8], now: &[u8]) -> Verdict {
    if [before, after, now].iter().any(|text| text.len() > MAX_BYTES) {
        return Verdict::Blocked;
    }
    let before = split(before);
    let base = split(after);
    let now = split(now);
    let undoing = word_edits(&base, &before);
    let mut later = word_edits(&base, &now);
    later.retain(|edit| !undoing.contains(edit));
    WordMerge { base: &base, undoing, later }.verdict()
}

/// Splits a text into words, and drops nothing. Numbers, versions and operators stay whole, because
/// a mix of two edits to one of them is what neither side wrote.
fn split(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|&left, &right| belong_together(left, right)).collect()
}

/// Returns whether two adjacent bytes are in the same word.
fn belong_together(left: u8, right: u8) -> bool {
    let is_operator = |byte: u8| b"=!<>&|+-*/:".contains(&byte);
    match (left, right) {
        (b' ' | b'\t', b' ' | b'\t') | (b'\r', b'\n') => true,
        (b'0'..=b'9', b'.' | b'-' | b':') | (b'.' | b'-' | b':', b'0'..=b'9') => true,
        _ => {
            (is_word_byte(left) && is_word_byte(right)) || (is_operator(left) && is_operator(right))
        }
    }
}

fn ends_line(word: &[u8]) -> bool {
    word.ends_with(b"\n")
}

fn is_quote(word: &[u8]) -> bool {
    matches!(word, b"\"" | b"`")
}

/// A range of the base's words, and the words that one side has in their place.
#[derive(PartialEq)]
struct WordEdit<'w> {
    old: Range<usize>,
    new: &'w [&'w [u8]],
}

/// Returns the edits from `base` to `side`. Edits that only a space separates count as one.
fn word_edits<'w>(base: &[&[u8]], side: &'w [&'w [u8]]) -> Vec<WordEdit<'w>> {
    deltas(base, side)
        .chunk_by(|delta: &Delta, next: &Delta| base[delta.old.end..next.old.start] == [b" "])
        .map(|run| {
            let first = &run[0];
            let last = &run[run.len() - 1];
            WordEdit {
                old: first.old.start..last.old.end,
                new: &side[first.new.start..last.new.end],
            }
        })
        .collect()
}

/// What becomes of one later edit.
enum Fate {
    /// It is kept.
    Kept,
    /// It is kept, but the result is only a proposal.
    KeptInDoubt,
    /// It is whitespace in the way of the undo. It is dropped, and the result is only a proposal.
    Dropped,
    /// It blocks the merge.
    Blocks,
}

/// The words of the base, and the edits of both sides.
struct WordMerge<'w> {
    base: &'w [&'w [u8]],
    undoing: Vec<WordEdit<'w>>,
    /// The later edits, without those that the undo makes too.
    later: Vec<WordEdit<'w>>,
}

impl WordMerge<'_> {
    fn verdict(&self) -> Verdict {
        if self.undo_overlaps_meaningful_whitespace() {
            return Verdict::Blocked;
        }
        let mut edits: Vec<&WordEdit> = self.undoing.iter().collect();
        let mut is_doubtful = false;
        for theirs in &self.later {
            match self.fate(theirs) {
                Fate::Kept => edits.push(theirs),
                Fate::KeptInDoubt => {
                    edits.push(theirs);
                    is_doubtful = true;
                }
                Fate::Dropped => is_doubtful = true,
                Fate::Blocks => return Verdict::Blocked,
            }
        }

        let merged = self.apply(edits);
        if merged.last().is_some_and(|last| !ends_line(last)) {
            Verdict::Blocked
        } else if is_doubtful {
            Verdict::Likely(merged.concat())
        } else {
            Verdict::Sure(merged.concat())
        }
    }

    /// Returns the words of the base with `edits` made.
    fn apply<'e>(&'e self, mut edits: Vec<&'e WordEdit>) -> Vec<&'e [u8]> {
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        let mut merged = Vec::new();
        let mut next_word = 0;
        for edit in edits {
            merged.extend(&self.base[next_word..edit.old.start]);
            merged.extend(edit.new);
            next_word = edit.old.end;
        }
        merged.extend(&self.base[next_word..]);
        merged
    }

    /// Returns whether later work changed only whitespace, and an undo of more than whitespace
    /// overlaps it. Mere reformatting is never merged by words, so that whitespace means something.
    fn undo_overlaps_meaningful_whitespace(&self) -> bool {
        self.later.iter().all(|theirs| self.is_whitespace(theirs))
            && !self.undoing.iter().all(|ours| self.is_whitespace(ours))
            && self.later.iter().any(|theirs| self.undo_edits(&theirs.old))
    }

    /// Decides what becomes of a later edit.
    fn fate(&self, theirs: &WordEdit) -> Fate {
        let is_whitespace = self.is_whitespace(theirs);
        let mut is_doubtful = false;

        if self.undo_edits(&theirs.old) {
            if is_whitespace {
                return Fate::Dropped;
            }
            // Two insertions at one point can both stay, in some order.
            let mut overlapping =
                self.undoing.iter().filter(|ours| overlap(&ours.old, &theirs.old));
            if !theirs.old.is_empty() || overlapping.any(|ours| !ours.old.is_empty()) {
                return Fate::Blocks;
            }
            is_doubtful = true;
        }

        if !is_whitespace {
            let lines = self.lines_around(&theirs.old);
            if self.surviving_share(&lines, &[&self.undoing]) < MIN_SHARE_TO_MERGE {
                return Fate::Blocks;
            }
            is_doubtful |= self.undo_edits(&lines)
                && self.surviving_share(&lines, &[&self.undoing, &self.later])
                    < MIN_SHARE_TO_BE_SURE;
            is_doubtful |= self
                .undoing
                .iter()
                .filter(|ours| !self.is_whitespace(ours))
                .any(|ours| self.touch(ours, theirs) || self.share_a_name(ours, theirs));
        }

        // New lines beside re-indented ones would need an indentation that nothing here shows.
        let adds_lines = theirs.new.iter().any(|word| ends_line(word));
        is_doubtful |= adds_lines && self.undoing.iter().any(|ours| self.is_whitespace(ours));

        if is_doubtful { Fate::KeptInDoubt } else { Fate::Kept }
    }

    /// Returns whether an edit of the undo overlaps some words of the base.
    fn undo_edits(&self, words: &Range<usize>) -> bool {
        self.undoing.iter().any(|ours| overlap(&ours.old, words))
    }

    /// Returns whether an edit removes and adds nothing but whitespace.
    fn is_whitespace(&self, edit: &WordEdit) -> bool {
        self.base[edit.old.clone()].iter().chain(edit.new).all(|word| is_blank(word))
    }

    /// Widens a range of words to whole lines. An insertion between two lines gets both.
    fn lines_around(&self, words: &Range<usize>) -> Range<usize> {
        let base = self.base;
        let first = if words.is_empty() { words.start.saturating_sub(1) } else { words.start };
        let last = if words.is_empty() { words.end } else { words.end - 1 };
        let last = last.min(base.len());
        let break_above = base[..first].iter().rposition(|word| ends_line(word));
        let break_below = base[last..].iter().position(|word| ends_line(word));
        let start = break_above.map_or(0, |index| index + 1);
        let end = break_below.map_or(base.len(), |distance| last + distance + 1);
        start..end
    }

    /// Returns the share of `words`, whitespace aside, that no edit of `sides` replaces.
    fn surviving_share(&self, words: &Range<usize>, sides: &[&[WordEdit]]) -> f32 {
        let mut total: usize = 0;
        let mut surviving: usize = 0;
        for word in words.clone().filter(|&word| !is_blank(self.base[word])) {
            total += 1;
            if !sides.iter().copied().flatten().any(|edit| edit.old.contains(&word)) {
                surviving += 1;
            }
        }
        surviving as f32 / total.max(1) as f32
    }

    /// Returns whether two edits are on one line, and either in one string or with no untouched
    /// name or comma between them.
    fn touch(&self, a: &WordEdit, b: &WordEdit) -> bool {
        let gap_start = a.old.end.min(b.old.end);
        let gap_end = a.old.start.max(b.old.start);
        let between = self.base.get(gap_start..gap_end).unwrap_or_default();
        if between.iter().any(|word| ends_line(word)) {
            return false;
        }
        let line_so_far = self.base[..gap_start].iter().rev().take_while(|word| !ends_line(word));
        let starts_in_string = line_so_far.filter(|word| is_quote(word)).count() % 2 == 1;
        let are_in_one_string = starts_in_string && !between.iter().any(|word| is_quote(word));
        are_in_one_string || !between.iter().any(|word| has_word(word) || *word == b",")
    }

    /// Returns whether either edit brings in a name that the other takes out, as a rename does.
    fn share_a_name(&self, a: &WordEdit, b: &WordEdit) -> bool {
        self.uses_dropped_name(a, b) || self.uses_dropped_name(b, a)
    }

    /// Returns whether `user` writes a name that `dropper` takes out.
    fn uses_dropped_name(&self, user: &WordEdit, dropper: &WordEdit) -> bool {
        self.base[dropper.old.clone()]
            .iter()
            .filter(|word| has_word(word))
            .any(|name| user.new.contains(name) && !dropper.new.contains(name))
    }
}
