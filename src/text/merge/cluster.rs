//! Groups the edits of the two sides that overlap in the base.

use std::ops::Range;

use super::patch::Place;
use super::ranges::overlap;
use super::side::{Edit, Side, line_after};

/// Edits of both sides that share lines of the base, or one edit that shares none.
pub struct Cluster<'s> {
    pub place: Place,
    pub undoing: &'s [Edit],
    pub later: &'s [Edit],
}

/// Puts every edit of both sides into a cluster. Returns the clusters in the order of the base.
pub fn clusters<'s>(undoing: &'s Side, later: &'s Side) -> Vec<Cluster<'s>> {
    let mut undoing = Cursor { edits: &undoing.edits, taken: 0 };
    let mut later = Cursor { edits: &later.edits, taken: 0 };
    let mut clusters = Vec::new();
    while let Some(first) = earlier(&mut undoing, &mut later).peek() {
        let undoing_start = undoing.taken;
        let later_start = later.taken;
        let mut base_lines = first.old.clone();
        loop {
            let cursor = earlier(&mut undoing, &mut later);
            match cursor.peek() {
                Some(edit) if overlap(&edit.old, &base_lines) => {
                    base_lines.end = base_lines.end.max(edit.old.end);
                    cursor.taken += 1;
                }
                _ => break,
            }
        }
        clusters.push(Cluster {
            place: Place {
                before: undoing.lines_for(&base_lines, undoing_start),
                now: later.lines_for(&base_lines, later_start),
                after: base_lines,
            },
            undoing: &undoing.edits[undoing_start..undoing.taken],
            later: &later.edits[later_start..later.taken],
        });
    }
    clusters
}

/// One side's edits, and how many of them are in a cluster so far.
struct Cursor<'s> {
    edits: &'s [Edit],
    taken: usize,
}

impl<'s> Cursor<'s> {
    fn peek(&self) -> Option<&'s Edit> {
        self.edits.get(self.taken)
    }

    /// Returns this side's lines for a cluster, which spans `base_lines` and holds the edits that
    /// were taken since `first_edit`.
    fn lines_for(&self, base_lines: &Range<usize>, first_edit: usize) -> Range<usize> {
        let start = line_after(&self.edits[..first_edit], base_lines.start);
        let end = line_after(&self.edits[..self.taken], base_lines.end);
        start..end
    }
}

/// Returns the cursor whose next edit comes first in the base. The undo wins a tie.
fn earlier<'c, 's>(undoing: &'c mut Cursor<'s>, later: &'c mut Cursor<'s>) -> &'c mut Cursor<'s> {
    let order = |edit: &Edit| (edit.old.start, edit.old.end);
    match (undoing.peek(), later.peek()) {
        (Some(ours), Some(theirs)) if order(theirs) < order(ours) => later,
        (Some(_), _) => undoing,
        (None, _) => later,
    }
}
