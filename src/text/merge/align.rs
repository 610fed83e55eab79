//! Lines up two versions by what they say, telling real edits from reformatting.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::version::{Version, play, shifted};
use crate::text::diff::{Delta, deltas, line_deltas};
use crate::text::shape::{Atom, Unfinished};

/// Lines of the base, and what one side has in their place.
#[derive(Clone, Debug)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// If not, it only reformats.
    pub is_real: bool,
}

/// One version, as edits to the base.
pub struct Side<'s, 'a> {
    pub base: &'s Version<'a>,
    pub version: &'s Version<'a>,
    pub edits: Vec<Edit>,
}

impl<'s, 'a> Side<'s, 'a> {
    /// As a plain diff sees it.
    pub fn by_lines(base: &'s Version<'a>, version: &'s Version<'a>) -> Self {
        let edit = |Delta { old, new }| Edit { old, new, is_real: true };
        let edits = line_deltas(base.text, version.text).into_iter().map(edit).collect();
        Self { base, version, edits }
    }

    pub fn by_meaning(base: &'s Version<'a>, version: &'s Version<'a>) -> Self {
        let mut side = Self { base, version, edits: Vec::new() };
        let (mut old, mut new) = (0, 0);
        for group in side.equal_groups() {
            side.add_gap(old..group.old.start, new..group.new.start);
            (old, new) = (group.old.end, group.new.end);
            side.add_format(group.old, group.new);
        }
        side.add_gap(old..base.lines.len(), new..version.lines.len());
        side
    }

    /// Where a line of the base now starts, unless it was edited or joined to another.
    pub fn image(&self, line: usize) -> Option<usize> {
        let passed = self.edits.partition_point(|edit| edit.old.end <= line);
        match self.edits.get(passed).filter(|edit| edit.old.start <= line) {
            Some(edit) if edit.is_real || edit.old.start < line || edit.new.is_empty() => None,
            Some(edit) => Some(edit.new.start),
            None => {
                let last = self.edits[..passed].last();
                Some(last.map_or(line, |last| last.new.end + line - last.old.end))
            }
        }
    }

    /// The edits that overlap or adjoin these lines of the base.
    pub fn touching(&self, lines: &Range<usize>) -> &[Edit] {
        let first = self.edits.partition_point(|edit| edit.old.end < lines.start);
        &self.edits[first..self.edits.partition_point(|edit| edit.old.start <= lines.end)]
    }

    /// How far up and down a pure insertion or deletion could be moved to the same effect.
    pub fn play(&self, index: usize) -> (usize, usize) {
        let edit = &self.edits[index];
        let lines = |edit: &Edit| (edit.old.clone(), edit.new.clone());
        let (old, new) = lines(edit);
        let last = self.edits[..index].last().map_or((0..0, 0..0), lines);
        let ends = (self.base.lines.len(), self.version.lines.len());
        let next = self.edits.get(index + 1).map_or(ends, |next| (next.old.start, next.new.start));
        match (old.is_empty(), new.is_empty()) {
            (true, _) => play(&self.version.lines, &new, last.1.end..next.1),
            (_, true) => play(&self.base.lines, &old, last.0.end..next.0),
            _ => (0, 0),
        }
    }

    fn add_format(&mut self, old: Range<usize>, new: Range<usize>) {
        if self.base.slice(&old) != self.version.slice(&new) {
            self.edits.push(Edit { old, new, is_real: false });
        }
    }

    /// Lines between equal groups: blank ones, real edits, and lines whose optional punctuation
    /// stopped being optional because of a real edit beside them.
    fn add_gap(&mut self, old: Range<usize>, new: Range<usize>) {
        let (base, version) = (self.base, self.version);
        if base.slice(&old) == version.slice(&new) {
            return;
        }
        for rough in line_deltas(base.slice(&old), version.slice(&new)) {
            let old = shifted(&rough.old, old.start.cast_signed());
            let new = shifted(&rough.new, new.start.cast_signed());
            let mut at = (old.start, new.start);
            let end = Delta { old: old.len()..old.len(), new: new.len()..new.len() };
            let fine = deltas(&line_keys(base, &old), &line_keys(version, &new));
            for delta in fine.into_iter().chain([end]) {
                let old = shifted(&delta.old, old.start.cast_signed());
                let new = shifted(&delta.new, new.start.cast_signed());
                for (from, to) in (at.0..old.start).zip(at.1..) {
                    self.add_format(from..from + 1, to..to + 1);
                }
                at = (old.end, new.end);
                match base.is_spacing(&old) && version.is_spacing(&new) {
                    true => self.add_format(old, new),
                    false => self.edits.push(Edit { old, new, is_real: true }),
                }
            }
        }
    }

    /// The smallest groups of whole lines that say the same in both versions.
    fn equal_groups(&self) -> Vec<Delta> {
        let ends = (self.base.shape().atoms.len(), self.version.shape().atoms.len());
        let end = Delta { old: ends.0..ends.0, new: ends.1..ends.1 };
        let mut groups = Vec::new();
        let mut at = (0, 0);
        for delta in self.atom_deltas().into_iter().chain([end]) {
            self.add_groups(&mut groups, at, delta.old.start - at.0);
            at = (delta.old.end, delta.new.end);
        }
        groups
    }

    /// Cuts a run of equal atoms wherever both versions break the line in the same way.
    fn add_groups(&self, groups: &mut Vec<Delta>, first: (usize, usize), length: usize) {
        let (old_edges, new_edges) = (&self.base.shape().edges, &self.version.shape().edges);
        let done = groups.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        let mut old = old_edges.partition_point(|edge| edge.atom < first.0).max(done.0);
        let mut new = new_edges.partition_point(|edge| edge.atom < first.1).max(done.1);
        let mut start: Option<(usize, usize)> = None;
        while let (Some(a), Some(b)) = (old_edges.get(old), new_edges.get(new)) {
            let (old_atom, new_atom) = (a.atom - first.0, b.atom - first.1);
            if old_atom.max(new_atom) > length {
                break;
            }
            let old_is_bare = old_edges.get(old + 1).is_some_and(|next| next.atom == a.atom);
            let new_is_bare = new_edges.get(new + 1).is_some_and(|next| next.atom == b.atom);
            if old_atom != new_atom {
                *(if old_atom < new_atom { &mut old } else { &mut new }) += 1;
                continue;
            }
            if a.unfinished == b.unfinished {
                // The rest of a string that is written as several belongs to the atom before it.
                let has_atoms = |&(old, _): &(usize, usize)| {
                    old_edges[old].atom < a.atom
                        || (old_edges[old].unfinished.joined > 0 && old_atom > 0)
                };
                if let Some(start) = start.take_if(|start| has_atoms(start)) {
                    groups.push(Delta { old: start.0..old, new: start.1..new });
                }
                start = Some((old, new));
                let old_is_blank = old_is_bare && self.base.is_blank(old);
                let new_is_blank = new_is_bare && self.version.is_blank(new);
                if old_is_blank || new_is_blank {
                    (old, new) = (old + usize::from(old_is_blank), new + usize::from(new_is_blank));
                    continue;
                }
            }
            old += usize::from(old_is_bare || !new_is_bare);
            new += usize::from(new_is_bare || !old_is_bare);
        }
    }

    /// Diffs phrases rather than single atoms, which would match by chance. Both versions are split
    /// between any two atoms that a line break parts anywhere, so equal code gives equal phrases.
    fn atom_deltas(&self) -> Vec<Delta> {
        let hasher = FixedState::default();
        let pair = |version: &Version, at: usize| {
            Some(hasher.hash_one(version.shape().atoms.get(at.checked_sub(1)?..=at)?))
        };
        let breaks: HashSet<u64> = [self.base, self.version]
            .into_iter()
            .flat_map(|version| version.shape().edges.iter().map(|edge| pair(version, edge.atom)))
            .flatten()
            .collect();
        let [old, new] = [self.base, self.version].map(|version| {
            let is_start =
                |&at: &usize| pair(version, at).is_none_or(|pair| breaks.contains(&pair));
            let starts: Vec<_> = (0..=version.shape().atoms.len()).filter(is_start).collect();
            let atoms = &version.shape().atoms;
            let items = starts.windows(2).map(|pair| &atoms[pair[0]..pair[1]]).collect();
            Phrases { version, items, starts }
        });
        let mut found = deltas(&old.items, &new.items);
        for index in 0..found.len() {
            let last = found[..index].last().map_or((0, 0), |last| (last.old.end, last.new.end));
            let ends = (old.items.len(), new.items.len());
            let next = found.get(index + 1).map_or(ends, |next| (next.old.start, next.new.start));
            let delta = &mut found[index];
            let by = match (delta.old.is_empty(), delta.new.is_empty()) {
                (true, _) => new.best_shift(&delta.new, last.1..next.1),
                (_, true) => old.best_shift(&delta.old, last.0..next.0),
                _ => 0,
            };
            *delta = Delta { old: shifted(&delta.old, by), new: shifted(&delta.new, by) };
        }
        let atoms = |Delta { old: a, new: b }| Delta { old: old.atoms(&a), new: new.atoms(&b) };
        found.into_iter().map(atoms).collect()
    }
}

struct Phrases<'s, 'a> {
    version: &'s Version<'a>,
    items: Vec<&'s [Atom<'a>]>,
    starts: Vec<usize>,
}

impl Phrases<'_, '_> {
    fn atoms(&self, run: &Range<usize>) -> Range<usize> {
        self.starts[run.start]..self.starts[run.end]
    }

    /// Moves an inserted or deleted run to where it is whole lines, and as far out of blocks as it goes.
    fn best_shift(&self, run: &Range<usize>, bounds: Range<usize>) -> isize {
        let version = self.version;
        let cost = |phrase: usize| {
            let atom = self.starts[phrase];
            let line = version.shape().edges.partition_point(|edge| edge.atom <= atom) - 1;
            match version.lines.get(line) {
                None => 0,
                Some(_) if version.edge(line).atom < atom => 1 << 20,
                Some(text) => {
                    let closes =
                        text.trim_ascii_start().first().is_some_and(|b| b")]}".contains(b));
                    let follows_code = line > 0 && !version.is_blank(line - 1);
                    version.level(line) + usize::from(follows_code) + 4 * usize::from(closes)
                }
            }
        };
        let (up, down) = play(&self.items, run, bounds);
        let shifts = (-up.cast_signed()..=down.cast_signed()).rev();
        shifts
            .min_by_key(|&by| cost(shifted(run, by).start) + cost(shifted(run, by).end))
            .unwrap_or(0)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum LineKey<'s, 'a> {
    Bytes(&'a [u8]),
    Atoms { atoms: &'s [Atom<'a>], ends_in_separator: bool },
}

fn line_keys<'s, 'a>(version: &'s Version<'a>, lines: &Range<usize>) -> Vec<LineKey<'s, 'a>> {
    let key = |line: usize| {
        let [start, end] = [line, line + 1].map(|edge| version.edge(edge).unfinished);
        let is_plain = |at| Unfinished { separator: false, ..at } == Unfinished::default();
        match version.atoms(&(line..line + 1)) {
            atoms if atoms.is_empty() || !is_plain(start) || !is_plain(end) => {
                LineKey::Bytes(if start.is_verbatim {
                    version.lines[line]
                } else {
                    version.lines[line].trim_ascii()
                })
            }
            [atoms @ .., last] if *last.text == *b"," => {
                LineKey::Atoms { atoms, ends_in_separator: true }
            }
            atoms => LineKey::Atoms { atoms, ends_in_separator: end.separator },
        }
    };
    lines.clone().map(key).collect()
}
