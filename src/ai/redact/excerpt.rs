//! The parts of a text that are searched for secrets, because they are to be shown.

use std::iter;
use std::ops::Range;

use super::search::Search;
use super::text_kind::TextKind;
use super::{blocks, named, unnamed};
use crate::model::joined_ranges;
use crate::text::Hunk;

/// How many lines on either side of a diff's lines are read for a name that bears on them.
const CONTEXT_LINES: usize = 15;

/// Holds a text, and which parts of it are to be shown.
pub struct Excerpt<'t> {
    pub(super) text: &'t [u8],
    kind: TextKind,
    /// Ranges of bytes, in order and apart, each with the lines around what is shown.
    pub(super) parts: Vec<Range<usize>>,
}

impl<'t> Excerpt<'t> {
    /// Takes all of a text.
    pub fn whole(text: &'t [u8], kind: TextKind) -> Self {
        Self { text, kind, parts: iter::once(0..text.len()).collect() }
    }

    /// Takes what the hunks show of a file's old version, and of its new one.
    pub fn of_hunks(old: &'t [u8], new: &'t [u8], kind: TextKind, hunks: &[Hunk]) -> [Self; 2] {
        [
            Self::of_lines(old, kind, hunks.iter().map(|hunk| hunk.old.clone())),
            Self::of_lines(new, kind, hunks.iter().map(|hunk| hunk.new.clone())),
        ]
    }

    /// Takes these lines of a file. They are counted from 0, and given in order.
    fn of_lines(text: &'t [u8], kind: TextKind, lines: impl Iterator<Item = Range<usize>>) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
        let start_of = |line: usize| starts.get(line).copied().unwrap_or(text.len());
        let parts = lines.filter(|lines| !lines.is_empty()).map(|lines| {
            start_of(lines.start.saturating_sub(CONTEXT_LINES))..start_of(lines.end + CONTEXT_LINES)
        });
        Self { text, kind, parts: joined_ranges(parts.collect()) }
    }

    /// Returns the byte ranges in which the rules find secrets, in no order.
    pub(super) fn find_secrets(&self, search: Search) -> Vec<Range<usize>> {
        let mut all = Vec::new();
        if !self.parts.is_empty() {
            blocks::find(self.text, self.kind, &mut all);
        }
        // Among labels and checksums, too much looks like a secret.
        let search = if self.kind == TextKind::Labels { Search::Declared } else { search };
        for part in &self.parts {
            let text = &self.text[part.clone()];
            let mut found = Vec::new();
            named::find(text, self.kind, search, &mut found);
            unnamed::find(text, self.kind, search, &mut found);
            all.extend(found.into_iter().map(|range| shifted(range, part.start)));
        }
        all
    }
}

/// Turns a range within a part into a range within the text, where the part starts at `offset`.
pub(super) fn shifted(range: Range<usize>, offset: usize) -> Range<usize> {
    range.start + offset..range.end + offset
}
