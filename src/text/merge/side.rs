//! One side of a merge: a version of the file, described as edits to the base.

use std::ops::Range;

use super::ranges::{SlideRange, overlap};
use super::version::Version;
use crate::text::diff::{Delta, line_deltas};

/// Lines of the base, and the lines that one side has in their place.
#[derive(Clone, Debug)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Whether the edit changes what the lines mean. If not, it only reformats them.
    pub is_real: bool,
}

/// Returns whether any of the edits does more than reformat.
pub fn any_is_real(edits: &[Edit]) -> bool {
    edits.iter().any(|edit| edit.is_real)
}

/// Returns the number that a line of the base has after `edits`, which are all those above it.
pub fn line_after(edits: &[Edit], line: usize) -> usize {
    edits.last().map_or(line, |last| last.new.end + line - last.old.end)
}

/// A version of the file, and the edits that lead to it from the base.
pub struct Side<'s, 'a> {
    pub base: &'s Version<'a>,
    pub version: &'s Version<'a>,
    /// The edits, in order.
    pub edits: Vec<Edit>,
}

impl<'s, 'a> Side<'s, 'a> {
    /// Describes `version` as a line diff does, which counts every edit as real.
    pub fn by_lines(base: &'s Version<'a>, version: &'s Version<'a>) -> Self {
        let edits = line_deltas(base.text, version.text)
            .into_iter()
            .map(|Delta { old, new }| Edit { old, new, is_real: true })
            .collect();
        Self { base, version, edits }
    }

    /// Returns where a line of the base starts on this side, unless it was edited, or joined to the
    /// line above.
    pub fn map_line(&self, line: usize) -> Option<usize> {
        let edits_above = self.edits.partition_point(|edit| edit.old.end <= line);
        match self.edits.get(edits_above) {
            Some(edit) if edit.old.start <= line => {
                let survives = !edit.is_real && edit.old.start == line && !edit.new.is_empty();
                survives.then_some(edit.new.start)
            }
            _ => Some(line_after(&self.edits[..edits_above], line)),
        }
    }

    /// Returns the edits that overlap or adjoin some lines of the base.
    pub fn touching(&self, lines: &Range<usize>) -> &[Edit] {
        let start = self.edits.partition_point(|edit| edit.old.end < lines.start);
        let end = self.edits.partition_point(|edit| edit.old.start <= lines.end);
        &self.edits[start..end]
    }

    /// Returns whether a real edit overlaps some lines of the base.
    pub fn really_edits(&self, lines: &Range<usize>) -> bool {
        self.touching(lines).iter().any(|edit| edit.is_real && overlap(&edit.old, lines))
    }

    /// Returns whether a real edit wrote a line of this side's version.
    pub fn wrote(&self, line: usize) -> bool {
        let edits_above = self.edits.partition_point(|edit| edit.new.end <= line);
        self.edits.get(edits_above).is_some_and(|edit| edit.is_real && edit.new.contains(&line))
    }

    /// Returns how far the edit at `index` can slide between its neighbours to the same effect.
    /// Only a pure insertion or deletion can slide.
    pub fn slide_range(&self, index: usize) -> SlideRange {
        let edit = &self.edits[index];
        let previous = self.edits[..index].last();
        let next = self.edits.get(index + 1);
        if edit.old.is_empty() {
            let start = previous.map_or(0, |previous| previous.new.end);
            let end = next.map_or(self.version.lines.len(), |next| next.new.start);
            SlideRange::of(&self.version.lines, &edit.new, start..end)
        } else if edit.new.is_empty() {
            let start = previous.map_or(0, |previous| previous.old.end);
            let end = next.map_or(self.base.lines.len(), |next| next.old.start);
            SlideRange::of(&self.base.lines, &edit.old, start..end)
        } else {
            SlideRange::default()
        }
    }
}
