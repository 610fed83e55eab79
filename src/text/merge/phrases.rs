//! Diffs the atoms of two versions by phrases, since single atoms would match by chance.
//!
//! A phrase is a run of atoms. Both versions are split between any two atoms that a line break
//! separates anywhere in either, so equal code gives equal phrases however it is wrapped.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::ranges::{SlideRange, shifted};
use super::version::Version;
use crate::text::diff::{Delta, deltas};
use crate::text::shape::Atom;

/// The cost of an edit that starts or ends in the middle of a line. It outweighs any indentation.
const MID_LINE_COST: usize = 1 << 20;
/// The cost of an edit that starts or ends just above a closing bracket.
const CLOSING_BRACKET_COST: usize = 4;

/// Returns the runs of atoms that differ between two versions, in order.
pub fn atom_deltas(base: &Version, version: &Version) -> Vec<Delta> {
    let breaks: HashSet<u64> = line_breaks(base).chain(line_breaks(version)).collect();
    let old = Phrases::of(base, &breaks);
    let new = Phrases::of(version, &breaks);

    let mut found = deltas(&old.phrases, &new.phrases);
    for index in 0..found.len() {
        let delta = &found[index];
        let previous = found[..index].last();
        let next = found.get(index + 1);
        let offset = if delta.old.is_empty() {
            let start = previous.map_or(0, |previous| previous.new.end);
            let end = next.map_or(new.phrases.len(), |next| next.new.start);
            new.best_offset(&delta.new, start..end)
        } else if delta.new.is_empty() {
            let start = previous.map_or(0, |previous| previous.old.end);
            let end = next.map_or(old.phrases.len(), |next| next.old.start);
            old.best_offset(&delta.old, start..end)
        } else {
            0
        };
        found[index] = Delta { old: shifted(&delta.old, offset), new: shifted(&delta.new, offset) };
    }

    found
        .iter()
        .map(|delta| Delta { old: old.atoms(&delta.old), new: new.atoms(&delta.new) })
        .collect()
}

/// Returns the hash of each pair of atoms that a line break separates.
fn line_breaks(version: &Version) -> impl Iterator<Item = u64> {
    version.shape().edges.iter().filter_map(|edge| pair_hash(version, edge.atom))
}

/// Returns the hash of an atom and the one before it, or `None` at either end of the text.
fn pair_hash(version: &Version, atom: usize) -> Option<u64> {
    let pair = version.shape().atoms.get(atom.checked_sub(1)?..=atom)?;
    Some(FixedState::default().hash_one(pair))
}

/// A version's atoms, split into phrases.
struct Phrases<'s, 'a> {
    version: &'s Version<'a>,
    phrases: Vec<&'s [Atom<'a>]>,
    /// The first atom of each phrase, and then the number of atoms.
    starts: Vec<usize>,
}

impl<'s, 'a> Phrases<'s, 'a> {
    /// Splits a version between each pair of atoms whose hash is in `breaks`.
    fn of(version: &'s Version<'a>, breaks: &HashSet<u64>) -> Self {
        let atoms = &version.shape().atoms;
        let starts: Vec<_> = (0..=atoms.len())
            .filter(|&atom| pair_hash(version, atom).is_none_or(|hash| breaks.contains(&hash)))
            .collect();
        let phrases = starts.windows(2).map(|pair| &atoms[pair[0]..pair[1]]).collect();
        Self { version, phrases, starts }
    }

    /// Returns the range of atoms in a run of phrases.
    fn atoms(&self, run: &Range<usize>) -> Range<usize> {
        self.starts[run.start]..self.starts[run.end]
    }

    /// Returns the offset that slides an inserted or deleted run to where it is whole lines, and as
    /// far out of blocks as it goes. The lowest place wins a tie.
    fn best_offset(&self, run: &Range<usize>, bounds: Range<usize>) -> isize {
        let offsets = SlideRange::of(&self.phrases, run, bounds).offsets();
        let best = offsets.rev().min_by_key(|&offset| {
            let moved = shifted(run, offset);
            self.boundary_cost(moved.start) + self.boundary_cost(moved.end)
        });
        best.unwrap_or(0)
    }

    /// Rates how unnatural it is for an edit to start or end just before a phrase.
    fn boundary_cost(&self, phrase: usize) -> usize {
        let version = self.version;
        let atom = self.starts[phrase];
        let line = version.shape().edges.partition_point(|edge| edge.atom <= atom) - 1;
        let Some(text) = version.lines.get(line) else { return 0 };
        if version.edge(line).atom < atom {
            return MID_LINE_COST;
        }
        let mut cost = version.level(line);
        if line > 0 && !version.is_blank(line - 1) {
            cost += 1;
        }
        if text.trim_ascii_start().first().is_some_and(|first| b")]}".contains(first)) {
            cost += CLOSING_BRACKET_COST;
        }
        cost
    }
}
