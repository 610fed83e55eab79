//! Lines up two versions by what they mean, which tells real edits from reformatting.
//!
//! It diffs the versions' atoms, and cuts each run of equal atoms into groups of whole lines. A
//! group whose bytes differ was reformatted. The gaps between the groups hold the real edits.

use std::ops::Range;

use super::phrases::atom_deltas;
use super::ranges::shifted;
use super::side::{Edit, Side};
use super::version::Version;
use crate::text::diff::{Delta, deltas, line_deltas};
use crate::text::shape::{Atom, Unfinished};

/// Describes `version` as real edits and reformatting of `base`. Both must have their shapes.
pub fn by_meaning<'s, 'a>(base: &'s Version<'a>, version: &'s Version<'a>) -> Side<'s, 'a> {
    let mut aligner = Aligner { base, version, edits: Vec::new() };
    let mut done = Position::default();
    for group in aligner.equal_groups() {
        aligner.add_gap(done.old..group.old.start, done.new..group.new.start);
        done = Position::end_of(&group);
        aligner.add_reformatting(group.old, group.new);
    }
    aligner.add_gap(done.old..base.lines.len(), done.new..version.lines.len());
    Side { base, version, edits: aligner.edits }
}

/// The index of a line or an atom in the base (`old`), and of its counterpart (`new`).
#[derive(Clone, Copy, Default)]
struct Position {
    old: usize,
    new: usize,
}

impl Position {
    fn end_of(delta: &Delta) -> Self {
        Self { old: delta.old.end, new: delta.new.end }
    }
}

/// Collects the edits from `base` to `version`, from top to bottom.
struct Aligner<'s, 'a> {
    base: &'s Version<'a>,
    version: &'s Version<'a>,
    edits: Vec<Edit>,
}

impl Aligner<'_, '_> {
    /// Adds an edit for lines that mean the same in both versions, if their bytes differ.
    fn add_reformatting(&mut self, old: Range<usize>, new: Range<usize>) {
        if self.base.slice(&old) != self.version.slice(&new) {
            self.edits.push(Edit { old, new, is_real: false });
        }
    }

    /// Adds the edits in the lines between two equal groups. A gap holds blank lines, real edits,
    /// and lines whose optional punctuation stopped being optional because of a real edit nearby.
    fn add_gap(&mut self, old: Range<usize>, new: Range<usize>) {
        let old_text = self.base.slice(&old);
        let new_text = self.version.slice(&new);
        if old_text == new_text {
            return;
        }
        for delta in line_deltas(old_text, new_text) {
            self.add_differing_lines(
                shifted(&delta.old, old.start.cast_signed()),
                shifted(&delta.new, new.start.cast_signed()),
            );
        }
    }

    /// Adds the edits in lines whose bytes differ. Lines with equal keys were only reformatted.
    fn add_differing_lines(&mut self, old: Range<usize>, new: Range<usize>) {
        let mut done = Position { old: old.start, new: new.start };
        for delta in deltas(&line_keys(self.base, &old), &line_keys(self.version, &new)) {
            let removed = shifted(&delta.old, old.start.cast_signed());
            let added = shifted(&delta.new, new.start.cast_signed());
            self.add_paired_lines(done, removed.start);
            done = Position { old: removed.end, new: added.end };
            if self.base.is_spacing(&removed) && self.version.is_spacing(&added) {
                self.add_reformatting(removed, added);
            } else {
                self.edits.push(Edit { old: removed, new: added, is_real: true });
            }
        }
        self.add_paired_lines(done, old.end);
    }

    /// Adds the reformatting of lines that pair up one to one, from `start` until the base's line
    /// `old_end`.
    fn add_paired_lines(&mut self, start: Position, old_end: usize) {
        for (old, new) in (start.old..old_end).zip(start.new..) {
            self.add_reformatting(old..old + 1, new..new + 1);
        }
    }

    /// Returns the smallest groups of whole lines that mean the same in both versions.
    fn equal_groups(&self) -> Vec<Delta> {
        let mut groups = Vec::new();
        let mut first_atom = Position::default();
        for delta in atom_deltas(self.base, self.version) {
            self.cut_into_groups(&mut groups, first_atom, delta.old.start - first_atom.old);
            first_atom = Position::end_of(&delta);
        }
        let atoms_left = self.base.shape().atoms.len() - first_atom.old;
        self.cut_into_groups(&mut groups, first_atom, atoms_left);
        groups
    }

    /// Cuts a run of equal atoms wherever both versions break the line in the same way, and appends
    /// the lines between the cuts to `groups`.
    fn cut_into_groups(&self, groups: &mut Vec<Delta>, first_atom: Position, atom_count: usize) {
        let old_edges = &self.base.shape().edges;
        let new_edges = &self.version.shape().edges;
        let done = groups.last().map_or(Position::default(), Position::end_of);
        let mut line = Position {
            old: old_edges.partition_point(|edge| edge.atom < first_atom.old).max(done.old),
            new: new_edges.partition_point(|edge| edge.atom < first_atom.new).max(done.new),
        };
        let mut last_cut: Option<Position> = None;

        while let Some(old_edge) = old_edges.get(line.old)
            && let Some(new_edge) = new_edges.get(line.new)
        {
            let old_offset = old_edge.atom - first_atom.old;
            let new_offset = new_edge.atom - first_atom.new;
            if old_offset.max(new_offset) > atom_count {
                break;
            }
            if old_offset < new_offset {
                line.old += 1;
                continue;
            }
            if new_offset < old_offset {
                line.new += 1;
                continue;
            }

            // Both versions start a line before the same atom.
            let old_has_no_atoms = has_no_atoms(self.base, line.old);
            let new_has_no_atoms = has_no_atoms(self.version, line.new);
            if old_edge.unfinished == new_edge.unfinished {
                if let Some(cut) = last_cut {
                    let cut_edge = &old_edges[cut.old];
                    // The rest of a string that is written as several belongs to the atom before.
                    let continues_string = cut_edge.unfinished.joined > 0 && old_offset > 0;
                    if cut_edge.atom < old_edge.atom || continues_string {
                        groups.push(Delta { old: cut.old..line.old, new: cut.new..line.new });
                    }
                }
                last_cut = Some(line);

                let old_is_blank = old_has_no_atoms && self.base.is_blank(line.old);
                let new_is_blank = new_has_no_atoms && self.version.is_blank(line.new);
                if old_is_blank || new_is_blank {
                    line.old += usize::from(old_is_blank);
                    line.new += usize::from(new_is_blank);
                    continue;
                }
            }

            // If just one version has a line without atoms here, the other waits for it.
            if old_has_no_atoms == new_has_no_atoms {
                line.old += 1;
                line.new += 1;
            } else if old_has_no_atoms {
                line.old += 1;
            } else {
                line.new += 1;
            }
        }
    }
}

/// Returns whether `line` exists and no atom starts in it.
fn has_no_atoms(version: &Version, line: usize) -> bool {
    line < version.shape().edges.len() - 1 && version.atoms(&(line..line + 1)).is_empty()
}

/// What is compared to find out whether two single lines mean the same.
#[derive(PartialEq, Eq, Hash)]
enum LineKey<'s, 'a> {
    /// The text of a line that its atoms do not describe, such as a part of a long string.
    Bytes(&'a [u8]),
    /// The atoms of a line, apart from a comma at its end.
    Atoms { atoms: &'s [Atom<'a>], ends_in_separator: bool },
}

fn line_keys<'s, 'a>(version: &'s Version<'a>, lines: &Range<usize>) -> Vec<LineKey<'s, 'a>> {
    lines.clone().map(|line| line_key(version, line)).collect()
}

fn line_key<'s, 'a>(version: &'s Version<'a>, line: usize) -> LineKey<'s, 'a> {
    let start = version.edge(line).unfinished;
    let end = version.edge(line + 1).unfinished;
    let atoms = version.atoms(&(line..line + 1));
    if atoms.is_empty() || !is_clean_break(start) || !is_clean_break(end) {
        let text = version.lines[line];
        return LineKey::Bytes(if start.is_verbatim { text } else { text.trim_ascii() });
    }
    match atoms {
        [atoms @ .., last] if *last.text == *b"," => {
            LineKey::Atoms { atoms, ends_in_separator: true }
        }
        _ => LineKey::Atoms { atoms, ends_in_separator: end.separator },
    }
}

/// Returns whether nothing is unfinished at a line break, except perhaps an optional separator.
fn is_clean_break(unfinished: Unfinished) -> bool {
    Unfinished { separator: false, ..unfinished } == Unfinished::default()
}
