//! Compares two texts line by line, and groups the differences into hunks.

use std::hash::Hash;
use std::ops::{AddAssign, Range};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use super::lines::{count_lines, lines};

/// The time limit of one comparison. What is left by then counts as replaced whole, which is coarser
/// but still correct.
const LONGEST_SEARCH: Duration = Duration::from_secs(5);

/// The number of context lines around the hunks that users pick from.
pub const CONTEXT: usize = 3;

/// Says which versions a line of a diff is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Removed,
    Added,
}

impl LineKind {
    /// Returns the character that starts such a line in a unified diff.
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

/// One line of a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// The line's bytes, with its line end.
    pub text: &'a [u8],
}

/// Holds nearby differences with their context. The ranges count lines from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// Its place among the hunks of its file, from 0.
    pub number: usize,
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub lines: Vec<Line<'a>>,
}

impl Hunk<'_> {
    /// Returns the hunk's first line in a unified diff.
    pub fn header(&self) -> String {
        let range = |lines: &Range<usize>| {
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        };
        format!("@@ -{} +{} @@", range(&self.old), range(&self.new))
    }
}

/// Holds one range of items that was replaced by another. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Counts the lines that a diff adds and removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

impl AddAssign for LineCounts {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.removed += other.removed;
    }
}

/// Returns the hunks in which two texts differ, each with `context` unchanged lines around it.
pub fn diff<'a>(old: &'a [u8], new: &'a [u8], context: usize) -> Vec<Hunk<'a>> {
    hunks_of(old, new, &line_deltas(old, new), context)
}

/// Splits deltas into the groups that share a hunk, because their context would touch.
pub(super) fn hunk_groups(deltas: &[Delta], context: usize) -> impl Iterator<Item = &[Delta]> {
    deltas
        .chunk_by(move |above, below| below.old.start - above.old.end <= context.saturating_mul(2))
}

/// Builds the hunks of two texts from their [`line_deltas`], numbered from 0.
pub(super) fn hunks_of<'a>(
    old: &'a [u8],
    new: &'a [u8],
    deltas: &[Delta],
    context: usize,
) -> Vec<Hunk<'a>> {
    let old = lines(old);
    let new = lines(new);
    let mut hunks = Vec::new();
    for (number, group) in hunk_groups(deltas, context).enumerate() {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let leading = context.min(first.old.start);
        let trailing = context.min(old.len() - last.old.end);
        let mut lines = Vec::new();
        let mut add = |kind, texts: &[&'a [u8]]| {
            lines.extend(texts.iter().map(|&text| Line { kind, text }));
        };
        let mut next_old = first.old.start - leading;
        for delta in group {
            add(LineKind::Context, &old[next_old..delta.old.start]);
            add(LineKind::Removed, &old[delta.old.clone()]);
            add(LineKind::Added, &new[delta.new.clone()]);
            next_old = delta.old.end;
        }
        add(LineKind::Context, &old[next_old..next_old + trailing]);
        hunks.push(Hunk {
            number,
            old: first.old.start - leading..last.old.end + trailing,
            new: first.new.start - leading..last.new.end + trailing,
            lines,
        });
    }
    hunks
}

/// Returns `after` with just the picked hunks of `diff(before, after, CONTEXT)` put back.
pub fn revert_hunks(before: &[u8], after: &[u8], picked: &[usize]) -> Vec<u8> {
    revert_picked(before, after, &diff(before, after, CONTEXT), picked)
}

/// Returns `new` with the old lines back in those of `hunks` whose numbers are picked.
pub(super) fn revert_picked(old: &[u8], new: &[u8], hunks: &[Hunk], picked: &[usize]) -> Vec<u8> {
    let old = lines(old);
    let new = lines(new);
    let mut result = Vec::new();
    let mut next_new = 0;
    for hunk in hunks.iter().filter(|hunk| picked.contains(&hunk.number)) {
        result.extend(&new[next_new..hunk.new.start]);
        result.extend(&old[hunk.old.clone()]);
        next_new = hunk.new.end;
    }
    result.extend(&new[next_new..]);
    bstr::concat::<&[u8], _>(result)
}

/// Returns the ranges of lines that differ, in order. The same texts give the same answer, unless
/// comparing them takes longer than `LONGEST_SEARCH`.
pub fn line_deltas(old: &[u8], new: &[u8]) -> Vec<Delta> {
    // Some equal blocks are left for a hunk to slide into.
    let (head, tail) = shared_ends::<1024>(old, new, 4);
    let skipped = count_lines(&old[..head]);
    let old = &old[head..old.len() - tail];
    let new = &new[head..new.len() - tail];
    // `diff_lines` places hunks as git does, but it would also end a line at a lone CR.
    let found = if has_lone_carriage_return(old) || has_lone_carriage_return(new) {
        deltas(&lines(old), &lines(new))
    } else {
        let diff = TextDiff::configure()
            .timeout(LONGEST_SEARCH)
            .indent_heuristic(true)
            .diff_lines(old, new);
        deltas_from_ops(diff.ops())
    };
    let shift = |range: Range<usize>| range.start + skipped..range.end + skipped;
    found.into_iter().map(|delta| Delta { old: shift(delta.old), new: shift(delta.new) }).collect()
}

fn has_lone_carriage_return(text: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', text).any(|index| text.get(index + 1) != Some(&b'\n'))
}

/// Returns the ranges of items that differ, in order.
pub(super) fn deltas<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Delta> {
    let deadline = Some(Instant::now() + LONGEST_SEARCH);
    deltas_from_ops(&similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline))
}

/// Turns `similar`'s operations into deltas, and joins those that touch.
fn deltas_from_ops(ops: &[DiffOp]) -> Vec<Delta> {
    let mut deltas: Vec<Delta> = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    for op in ops {
        let old_end = old_start + op.old_range().len();
        let new_end = new_start + op.new_range().len();
        if op.tag() != DiffTag::Equal {
            match deltas.last_mut() {
                Some(last) if last.old.end == old_start => {
                    last.old.end = old_end;
                    last.new.end = new_end;
                }
                _ => deltas.push(Delta { old: old_start..old_end, new: new_start..new_end }),
            }
        }
        old_start = old_end;
        new_start = new_end;
    }
    deltas
}

/// Returns how many bytes of whole lines are the same at the start, and then at the end. It compares
/// blocks of `BLOCK` bytes, and leaves out the innermost `margin` of them.
pub(super) fn shared_ends<const BLOCK: usize>(
    old: &[u8],
    new: &[u8],
    margin: usize,
) -> (usize, usize) {
    let shared_bytes = |blocks: usize| blocks.saturating_sub(margin) * BLOCK;

    let blocks = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK));
    let head = shared_bytes(blocks.take_while(|(old, new)| old == new).count());
    let head = old[..head].rfind_byte(b'\n').map_or(0, |end| end + 1);

    let blocks = old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK));
    let tail = shared_bytes(blocks.take_while(|(old, new)| old == new).count());
    let tail = old[old.len() - tail..].find_byte(b'\n').map_or(0, |end| tail - end - 1);
    (head, tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(count: usize) -> String {
        (0..count).map(|line| format!("line {line}\n")).collect()
    }

    #[test]
    fn a_small_edit_in_a_big_file_is_one_hunk_with_true_line_numbers() {
        let old = numbered(20_000);
        let new = old.replace("line 9000\n", "first\nsecond\n");
        let hunks = diff(old.as_bytes(), new.as_bytes(), 3);
        assert_eq!((hunks.len(), &hunks[0].old, &hunks[0].new), (1, &(8997..9004), &(8997..9005)));
        let count = |kind| hunks[0].lines.iter().filter(|line| line.kind == kind).count();
        assert_eq!((count(LineKind::Added), count(LineKind::Removed)), (2, 1));
    }

    #[test]
    fn a_lone_carriage_return_ends_no_line() {
        assert_eq!(line_deltas(b"a\rb\nc\n", b"a\rb\nd"), [Delta { old: 1..2, new: 1..2 }]);
    }

    #[test]
    fn only_the_picked_hunks_are_put_back() {
        let before = numbered(30);
        let first_only = before.replace("line 2\n", "two\n");
        let after = first_only.replace("line 29\n", "last");
        let revert = |picked| revert_hunks(before.as_bytes(), after.as_bytes(), picked);
        assert_eq!(revert(&[1]), first_only.as_bytes());
        assert_eq!(revert(&[0, 1]), before.as_bytes());
        assert_eq!(revert(&[]), after.as_bytes());
    }
}
