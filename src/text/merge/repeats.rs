//! Finds where a side added or removed one of several identical blocks. Nothing shows which of them
//! it was, so an edit of the other side among those blocks has more than one place that fits.

use std::ops::Range;

use super::ranges::{encloses, overlap};
use super::side::{Edit, Side};
use crate::text::likeness::has_word;

/// The stretches of the base in which each side added or removed one of several identical blocks.
pub struct Repeats {
    undoing: Vec<Range<usize>>,
    later: Vec<Range<usize>>,
}

impl Repeats {
    /// Finds the stretches of both sides.
    pub fn find(undoing: &Side, later: &Side) -> Self {
        Self { undoing: stretches(undoing), later: stretches(later) }
    }

    /// Returns whether an edit of the undo could as well belong in another of the identical blocks.
    pub fn make_ambiguous(&self, edit: &Edit, later: &Side) -> bool {
        self.later.iter().any(|stretch| overlap(stretch, &edit.old))
            || self
                .undoing
                .iter()
                .any(|stretch| encloses(stretch, &edit.old) && later.really_edits(stretch))
    }
}

/// Returns the lines over which each edit can slide, if it can slide by its own length or more.
fn stretches(side: &Side) -> Vec<Range<usize>> {
    let mut stretches = Vec::new();
    for (index, edit) in side.edits.iter().enumerate() {
        let slide = side.slide_range(index);
        let has_words =
            has_word(side.base.slice(&edit.old)) || has_word(side.version.slice(&edit.new));
        if has_words && slide.up + slide.down >= edit.old.len().max(edit.new.len()) {
            stretches.push(edit.old.start - slide.up..edit.old.end + slide.down);
        }
    }
    stretches
}
