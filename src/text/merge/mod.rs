//! Takes one change out of a file that has changed since.

mod outcome;

use similar::{MergeResolution, TextMerge};

pub use self::outcome::{Conflict, Merge};
use super::count_lines;
use crate::model::ProjectPath;

/// Takes the change from `before` to `after` out of `now`. The same texts always give the same result.
pub fn undo(_path: &ProjectPath, before: &[u8], after: &[u8], now: &[u8]) -> Merge {
    let merged = TextMerge::from_lines(after, now, before);
    let mut merge = Merge::default();
    let mut line = 0;
    for region in merged.regions() {
        let current = bstr::concat(region.ours_range().filter_map(|at| merged.ours_line(at)));
        let before = bstr::concat(region.theirs_range().filter_map(|at| merged.theirs_line(at)));
        let after = bstr::concat(region.base_range().filter_map(|at| merged.base_line(at)));
        let now = line..line + count_lines(&current);
        line = now.end;
        match region.resolution() {
            MergeResolution::Conflict => {
                merge.block(Conflict { now, before, after, current, proposal: None });
            }
            MergeResolution::Theirs => merge.settle(&before),
            _ => merge.settle(&current),
        }
    }
    merge
}

/// Whether two versions of a file differ only in ways that a formatter may choose.
pub fn same_but_for_format(_path: &ProjectPath, a: &[u8], b: &[u8]) -> bool {
    use bstr::ByteSlice;
    a.lines().eq(b.lines())
}
