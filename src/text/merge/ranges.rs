//! Arithmetic on ranges of lines, words or phrases.

use std::ops::{Range, RangeInclusive};

/// Returns whether two edits share an item, one inserts inside the other, or both insert at one
/// point.
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    (a.start < b.end && b.start < a.end) || a == b
}

/// Returns whether `inner` lies wholly within `outer`.
pub fn encloses(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Returns `range` moved by an offset.
pub fn shifted(range: &Range<usize>, offset: isize) -> Range<usize> {
    range.start.saturating_add_signed(offset)..range.end.saturating_add_signed(offset)
}

/// How far an inserted or deleted run can slide in each direction to the same effect.
#[derive(Clone, Copy, Default)]
pub struct SlideRange {
    pub up: usize,
    pub down: usize,
}

impl SlideRange {
    /// Finds how far `run` can slide within `bounds`, so that taking it out of `items` still leaves
    /// the same sequence.
    pub fn of<T: PartialEq>(items: &[T], run: &Range<usize>, bounds: Range<usize>) -> Self {
        let above = (bounds.start..run.start).rev();
        let below = run.end..bounds.end;
        Self {
            up: above.take_while(|&index| items[index] == items[index + run.len()]).count(),
            down: below.take_while(|&index| items[index] == items[index - run.len()]).count(),
        }
    }

    /// Returns every offset that the run can take, from the highest place to the lowest.
    pub fn offsets(self) -> RangeInclusive<isize> {
        -self.up.cast_signed()..=self.down.cast_signed()
    }
}
