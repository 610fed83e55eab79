//! Measures how alike two texts or two lines are.

use std::hash::BuildHasher;
use std::ops::Range;

use bstr::ByteSlice;

use super::diff::{deltas, shared_ends};

/// The longest line whose changed words are marked. Longer lines are generated text, in which
/// marked words help nobody.
const MAX_PAIRED_LINE_BYTES: usize = 2000;
/// Two lines are a pair if at most this percentage of their bytes differs, whitespace aside.
const MAX_CHANGED_PERCENT: usize = 60;

/// A text's lines as a multiset, so that one text can be compared cheaply with many.
pub struct Fingerprint {
    /// The hash and length of each non-blank line without its outer whitespace, sorted.
    lines: Vec<(u64, usize)>,
    total_length: usize,
}

impl Fingerprint {
    /// Takes the fingerprint of a text.
    pub fn of(text: &[u8]) -> Self {
        let hasher = foldhash::fast::FixedState::default();
        let mut lines: Vec<_> = text
            .lines()
            .map(<[u8]>::trim_ascii)
            .filter(|line| !line.is_empty())
            .map(|line| (hasher.hash_one(line), line.len()))
            .collect();
        lines.sort_unstable();
        let total_length = lines.iter().map(|(_, length)| length).sum();
        Self { lines, total_length }
    }

    /// Returns the share of the longer text that is also in the other, from 0 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        let mut other_lines = other.lines.iter().peekable();
        let mut shared_length = 0;
        for line in &self.lines {
            while other_lines.next_if(|other_line| *other_line < line).is_some() {}
            if let Some((_, length)) = other_lines.next_if_eq(&line) {
                shared_length += length;
            }
        }
        shared_length as f32 / self.total_length.max(other.total_length).max(1) as f32
    }
}

/// Rates two texts from 0, if they have no line in common, to 1, if they have the same lines.
pub fn similarity(a: &[u8], b: &[u8]) -> f32 {
    if a == b { 1.0 } else { Fingerprint::of(a).similarity(&Fingerprint::of(b)) }
}

/// The lengths in bytes of whole lines that two texts share at their start and at their end. They
/// are found by comparing blocks, so a few more lines may be the same.
pub(super) struct CommonEnds {
    pub prefix: usize,
    pub suffix: usize,
}

impl CommonEnds {
    /// Compares two texts from both ends.
    pub fn of(old: &[u8], new: &[u8]) -> Self {
        let (prefix, suffix) = shared_ends::<64>(old, new, 0);
        Self { prefix, suffix }
    }

    /// Returns what lies between the common ends in one of the two texts.
    pub fn strip_from<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.prefix..text.len() - self.suffix]
    }
}

/// Byte ranges within one line.
pub type Spans = Vec<Range<usize>>;

/// Returns the words that differ in the old line and in the new, or `None` if the lines are too
/// unlike to be shown as a pair.
pub fn changed_words(old_line: &[u8], new_line: &[u8]) -> Option<(Spans, Spans)> {
    if old_line.len().max(new_line.len()) > MAX_PAIRED_LINE_BYTES {
        return None;
    }
    let old_words = words(old_line);
    let new_words = words(new_line);
    let mut old_spans = Spans::new();
    let mut new_spans = Spans::new();
    for delta in deltas(&old_words, &new_words) {
        add_span(&mut old_spans, old_line, byte_range(&old_words, delta.old));
        add_span(&mut new_spans, new_line, byte_range(&new_words, delta.new));
    }

    let changed = changed_bytes(old_line, &old_spans) + changed_bytes(new_line, &new_spans);
    let total = count_non_whitespace(old_line) + count_non_whitespace(new_line);
    if changed * 100 > total * MAX_CHANGED_PERCENT {
        return None;
    }
    Some((old_spans, new_spans))
}

/// Returns the bytes that a range of a line's words takes up.
fn byte_range(words: &[&[u8]], range: Range<usize>) -> Range<usize> {
    let offset = |index: usize| words[..index].iter().map(|word| word.len()).sum();
    offset(range.start)..offset(range.end)
}

/// Appends a span of `line`, or extends the last one if only whitespace separates them.
fn add_span(spans: &mut Spans, line: &[u8], span: Range<usize>) {
    if span.is_empty() {
        return;
    }
    match spans.last_mut() {
        Some(last) if line[last.end..span.start].trim_ascii().is_empty() => last.end = span.end,
        _ => spans.push(span),
    }
}

/// Counts the bytes in the spans of a line, whitespace aside.
fn changed_bytes(line: &[u8], spans: &Spans) -> usize {
    spans.iter().map(|span| count_non_whitespace(&line[span.clone()])).sum()
}

fn count_non_whitespace(text: &[u8]) -> usize {
    text.iter().filter(|byte| !byte.is_ascii_whitespace()).count()
}

/// Returns whether a byte can be part of a name or a number. Every byte outside ASCII can.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Returns whether a text has a name or a number in it.
pub(super) fn has_word(text: &[u8]) -> bool {
    text.iter().copied().any(is_word_byte)
}

/// Splits a text into names and numbers, runs of spaces and tabs, and single other bytes. It drops
/// nothing.
pub(super) fn words(text: &[u8]) -> Vec<&[u8]> {
    let is_space = |byte: u8| byte == b' ' || byte == b'\t';
    text.chunk_by(|&left, &right| {
        (is_word_byte(left) && is_word_byte(right)) || (is_space(left) && is_space(right))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_are_alike_are_paired() {
        let (old, new) = changed_words(b"let total = 1;\n", b"let sum = 2;\n").unwrap_or_default();
        assert_eq!((old, new), (vec![4..9, 12..13], vec![4..7, 10..11]));
        assert_eq!(changed_words(b"return early\n", b"import os\n"), None);
    }

    #[test]
    fn similarity_is_the_share_of_common_lines() {
        assert_eq!(similarity(b"aa\nbb\n", b"  bb\r\ncc\n"), 0.5);
        assert_eq!(similarity(b"aa\n", b""), 0.0);
    }
}
