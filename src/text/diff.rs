use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use super::{count_lines, lines};

/// What is left to compare after this long counts as replaced whole: coarser, and still right.
const LONGEST_SEARCH: Duration = Duration::from_secs(5);

/// The lines of context in the hunks that users pick from.
pub const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// With its line end.
    pub text: &'a [u8],
}

/// Nearby differences with their context. The ranges count lines from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk<'a> {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub lines: Vec<Line<'a>>,
}

impl Hunk<'_> {
    /// Its first line in a unified diff.
    pub fn header(&self) -> String {
        let range = |lines: &Range<usize>| {
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        };
        format!("@@ -{} +{} @@", range(&self.old), range(&self.new))
    }
}

/// One stretch of items that was replaced by another. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn diff<'a>(old: &'a [u8], new: &'a [u8], context: usize) -> Vec<Hunk<'a>> {
    let deltas = line_deltas(old, new);
    let (old, new) = (lines(old), lines(new));
    let are_near = |a: &Delta, b: &Delta| b.old.start - a.old.end <= context.saturating_mul(2);
    let hunk = |group: &[Delta]| {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (lead, trail) = (context.min(first.old.start), context.min(old.len() - last.old.end));
        let mut lines = Vec::new();
        let mut add = |kind, texts: &[&'a [u8]]| {
            lines.extend(texts.iter().map(|&text| Line { kind, text }));
        };
        let mut at = first.old.start - lead;
        for delta in group {
            add(LineKind::Context, &old[at..delta.old.start]);
            add(LineKind::Removed, &old[delta.old.clone()]);
            add(LineKind::Added, &new[delta.new.clone()]);
            at = delta.old.end;
        }
        add(LineKind::Context, &old[at..at + trail]);
        Hunk {
            old: first.old.start - lead..last.old.end + trail,
            new: first.new.start - lead..last.new.end + trail,
            lines,
        }
    };
    deltas.chunk_by(are_near).map(hunk).collect()
}

/// How many lines were added, and how many removed.
pub fn line_counts(old: &[u8], new: &[u8]) -> (usize, usize) {
    if old.is_empty() || new.is_empty() {
        return (count_lines(new), count_lines(old));
    }
    let add =
        |(added, removed), delta: &Delta| (added + delta.new.len(), removed + delta.old.len());
    line_deltas(old, new).iter().fold((0, 0), add)
}

/// `after` with just the picked hunks of `diff(before, after, CONTEXT)` put back.
pub fn revert_hunks(before: &[u8], after: &[u8], picked: &[usize]) -> Vec<u8> {
    let (old, new) = (lines(before), lines(after));
    let mut result = Vec::new();
    let mut at = 0;
    for (index, hunk) in diff(before, after, CONTEXT).into_iter().enumerate() {
        if picked.contains(&index) {
            result.extend(&new[at..hunk.new.start]);
            result.extend(&old[hunk.old]);
            at = hunk.new.end;
        }
    }
    result.extend(&new[at..]);
    bstr::concat::<&[u8], _>(result)
}

/// The lines that differ, in order. The same texts give the same answer, unless comparing them
/// takes longer than `LONGEST_SEARCH`.
pub fn line_deltas(old: &[u8], new: &[u8]) -> Vec<Delta> {
    // Some equal blocks are left for a hunk to slide into.
    let (head, tail) = shared_ends::<1024>(old, new, 4);
    let skipped = count_lines(&old[..head]);
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let has_lone_return =
        |text: &[u8]| memchr::memchr_iter(b'\r', text).any(|at| text.get(at + 1) != Some(&b'\n'));
    // `diff_lines` places hunks as git does, but it would also end a line at a lone CR.
    let found = match has_lone_return(old) || has_lone_return(new) {
        true => deltas(&lines(old), &lines(new)),
        false => from_ops(
            TextDiff::configure()
                .timeout(LONGEST_SEARCH)
                .indent_heuristic(true)
                .diff_lines(old, new)
                .ops(),
        ),
    };
    let shift = |range: Range<usize>| range.start + skipped..range.end + skipped;
    found.into_iter().map(|delta| Delta { old: shift(delta.old), new: shift(delta.new) }).collect()
}

/// The items that differ, in order.
pub(super) fn deltas<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Delta> {
    let deadline = Some(Instant::now() + LONGEST_SEARCH);
    from_ops(&similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline))
}

fn from_ops(ops: &[DiffOp]) -> Vec<Delta> {
    let mut deltas: Vec<Delta> = Vec::new();
    let (mut old, mut new) = (0, 0);
    for op in ops {
        let (old_end, new_end) = (old + op.old_range().len(), new + op.new_range().len());
        match deltas.last_mut() {
            _ if op.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == old => (last.old.end, last.new.end) = (old_end, new_end),
            _ => deltas.push(Delta { old: old..old_end, new: new..new_end }),
        }
        (old, new) = (old_end, new_end);
    }
    deltas
}

/// How many bytes of whole lines are the same at the start, and then at the end. It compares blocks
/// of `BLOCK` bytes, and leaves out the innermost `margin` of them.
pub(super) fn shared_ends<const BLOCK: usize>(
    old: &[u8],
    new: &[u8],
    margin: usize,
) -> (usize, usize) {
    let shared = |blocks: usize| blocks.saturating_sub(margin) * BLOCK;
    let head = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK));
    let head = shared(head.take_while(|(a, b)| a == b).count());
    let head = old[..head].rfind_byte(b'\n').map_or(0, |end| end + 1);
    let tail = old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK));
    let tail = shared(tail.take_while(|(a, b)| a == b).count());
    (head, old[old.len() - tail..].find_byte(b'\n').map_or(0, |end| tail - end - 1))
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
        assert_eq!(line_counts(old.as_bytes(), new.as_bytes()), (2, 1));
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
