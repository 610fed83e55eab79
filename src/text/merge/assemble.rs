//! Applies patches to the present file.

use super::outcome::{Conflict, Merge};
use super::patch::{Patch, Verdict};
use super::version::Versions;
use crate::text::lines::{BYTE_ORDER_MARK, lacks_line_end, line_end, without_mark};

/// Builds the merged file from `patches`, which are in the order of the present file's lines.
///
/// The byte order mark and the last line end belong to the file and to no line, so each is merged
/// as a value of its own.
pub fn assemble(versions: &Versions, patches: &[Patch]) -> Merge {
    let Versions { before, after, now } = versions;
    let mut merge = Merge::settled(merged_byte_order_mark(versions));
    let mut next_line = 0;
    for Patch { place, verdict } in patches {
        merge.push_settled(now.slice(&(next_line..place.now.start)));
        next_line = place.now.end;
        match verdict {
            Verdict::Sure(text) => merge.push_settled(text),
            Verdict::Likely(_) | Verdict::Blocked => merge.push_conflict(Conflict {
                now: place.now.clone(),
                before: before.slice(&place.before).to_owned(),
                after: after.slice(&place.after).to_owned(),
                current: now.slice(&place.now).to_owned(),
                proposal: verdict.text().map(<[u8]>::to_owned),
            }),
        }
    }
    merge.push_settled(now.slice(&(next_line..now.lines.len())));

    let ends_like = without_mark(version_to_end_like(versions, patches));
    if lacks_line_end(ends_like) {
        merge.omit_last_line_end(line_end(ends_like));
    }
    merge
}

/// Returns the byte order mark that the result starts with, or nothing.
fn merged_byte_order_mark(versions: &Versions) -> &'static [u8] {
    let Versions { before, after, now } = versions;
    let later_work_changed_it = after.has_byte_order_mark() != now.has_byte_order_mark();
    let decider = if later_work_changed_it { now } else { before };
    if decider.has_byte_order_mark() { BYTE_ORDER_MARK } else { b"" }
}

/// Returns the bytes of the version that decides whether the result ends in a line end.
fn version_to_end_like<'a>(versions: &Versions<'a>, patches: &[Patch]) -> &'a [u8] {
    let Versions { before, after, now } = versions;
    let ends_in_conflict = patches
        .last()
        .is_some_and(|last| last.place.now.end == now.lines.len() && !last.verdict.is_sure());
    let later_work_kept_the_end = lacks_line_end(after.raw) == lacks_line_end(now.raw)
        && after.lines.last() == now.lines.last();
    if later_work_kept_the_end && !ends_in_conflict { before.raw } else { now.raw }
}
