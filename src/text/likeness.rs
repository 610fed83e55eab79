use std::hash::BuildHasher;
use std::ops::Range;

use bstr::ByteSlice;

use super::diff::deltas;

/// Longer lines are generated text, in which marked words help nobody.
const LONGEST_PAIRED_LINE: usize = 2000;

/// A text's lines as an unordered bag, so that one text can be compared cheaply with many.
pub struct Fingerprint {
    /// The hash and length of each line without its outer white space, sorted.
    lines: Vec<(u64, usize)>,
    weight: usize,
}

impl Fingerprint {
    pub fn of(text: &[u8]) -> Self {
        let hasher = foldhash::fast::FixedState::default();
        let trimmed = text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let mut lines: Vec<_> = trimmed.map(|line| (hasher.hash_one(line), line.len())).collect();
        lines.sort_unstable();
        Self { weight: lines.iter().map(|(_, length)| length).sum(), lines }
    }

    /// The share of the longer text that is also in the other, from 0 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        let mut others = other.lines.iter().peekable();
        let mut shared = 0;
        for line in &self.lines {
            while others.next_if(|other| *other < line).is_some() {}
            shared += others.next_if_eq(&line).map_or(0, |(_, length)| *length);
        }
        shared as f32 / self.weight.max(other.weight).max(1) as f32
    }
}

/// From 0 for texts with no line in common to 1 for texts with the same lines.
pub fn similarity(a: &[u8], b: &[u8]) -> f32 {
    if a == b { 1.0 } else { Fingerprint::of(a).similarity(&Fingerprint::of(b)) }
}

/// Byte ranges within one line.
pub type Spans = Vec<Range<usize>>;

/// What differs in each of two lines. `None` if they are too unlike to be shown as a pair.
pub fn changed_words(old_line: &[u8], new_line: &[u8]) -> Option<(Spans, Spans)> {
    if old_line.len().max(new_line.len()) > LONGEST_PAIRED_LINE {
        return None;
    }
    let (old, new) = (words(old_line), words(new_line));
    let (mut old_spans, mut new_spans) = (Spans::new(), Spans::new());
    for delta in deltas(&old, &new) {
        mark(&mut old_spans, old_line, &old, delta.old);
        mark(&mut new_spans, new_line, &new, delta.new);
    }
    let ink = |text: &[u8]| text.iter().filter(|byte| !byte.is_ascii_whitespace()).count();
    let changed = |line: &[u8], spans: &Spans| -> usize {
        spans.iter().map(|span| ink(&line[span.clone()])).sum()
    };
    let changed = changed(old_line, &old_spans) + changed(new_line, &new_spans);
    (changed * 5 <= (ink(old_line) + ink(new_line)) * 3).then_some((old_spans, new_spans))
}

/// Adds some words to the spans, joining those that only white space parts.
fn mark(spans: &mut Spans, line: &[u8], words: &[&[u8]], picked: Range<usize>) {
    let offset = |index: usize| words[..index].iter().map(|word| word.len()).sum();
    let span = offset(picked.start)..offset(picked.end);
    match spans.last_mut() {
        _ if span.is_empty() => {}
        Some(last) if line[last.end..span.start].trim_ascii().is_empty() => last.end = span.end,
        _ => spans.push(span),
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Splits into names and numbers, runs of blanks, and single other bytes. Nothing is dropped.
pub(super) fn words(text: &[u8]) -> Vec<&[u8]> {
    let is_blank = |byte: u8| byte == b' ' || byte == b'\t';
    let belong_together =
        |&a: &u8, &b: &u8| (is_word_byte(a) && is_word_byte(b)) || (is_blank(a) && is_blank(b));
    text.chunk_by(belong_together).collect()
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
