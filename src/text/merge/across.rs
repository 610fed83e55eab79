//! Takes a change out of two files, when later work has moved some of its lines to the second.

use bstr::ByteSlice;

use super::undo::undo;
use crate::model::ProjectPath;
use crate::text::lines::{is_binary, lacks_line_end};
use crate::text::{LineKind, diff};

/// The line that separates the two files while they are merged as one.
const SEPARATOR: &[u8] = b"\x01\x02\x03\n";

/// Does what [`undo`] does, where some of the change's lines may have moved to another file.
///
/// `texts` are the file before the change, after it and now, and then the other file. Returns the
/// last two with the change taken out, or `None` if that has conflicts or leaves the other file as
/// it is.
pub fn undo_across(path: &ProjectPath, texts: [&[u8]; 4]) -> Option<(Vec<u8>, Vec<u8>)> {
    let [before, after, now, other] = texts;
    if lacks_line_end(now)
        || texts.iter().any(|text| is_binary(text) || text.contains_str(SEPARATOR))
    {
        return None;
    }
    // A merge is costly, and most files have none of the change's lines.
    if !has_moved_line(before, after, now, other) {
        return None;
    }

    let merge = undo(path, before, after, &[now, SEPARATOR, other].concat());
    let merged = merge.without_proposals();
    let (merged_now, merged_other) = merged.split_once_str(SEPARATOR)?;
    if !merge.conflicts().is_empty() || merged_other == other {
        return None;
    }
    Some((merged_now.to_owned(), merged_other.to_owned()))
}

/// Returns whether a line that the change added, or one beside its edits, is gone from `now` and is
/// in `other`.
fn has_moved_line(before: &[u8], after: &[u8], now: &[u8], other: &[u8]) -> bool {
    diff(before, after, 1)
        .iter()
        .flat_map(|hunk| &hunk.lines)
        .filter(|line| line.kind != LineKind::Removed)
        .map(|line| line.text.trim_ascii())
        .any(|line| !now.contains_str(line) && other.contains_str(line))
}
