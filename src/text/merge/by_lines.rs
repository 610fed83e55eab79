//! The ordinary three-way merge by lines, for an undo that later work does not touch.

use super::cluster::{Cluster, clusters};
use super::patch::{Patch, Verdict};
use super::repeats::Repeats;
use super::side::{Edit, Side};
use super::version::Versions;
use crate::text::likeness::has_word;

/// Edits that are more than this many lines apart are taken not to break each other's syntax.
const NEAR_LINES: usize = 40;

/// The result of a merge by lines.
pub struct LineMerge {
    /// An automatic patch for each edit of the undo.
    pub patches: Vec<Patch>,
    /// Whether later work is near enough to the undo that the result's syntax needs a check.
    pub sides_are_near: bool,
}

/// Merges by lines. Returns `None` if later work touches an edit of the undo, or leaves its place
/// in doubt.
pub fn merge(versions: &Versions) -> Option<LineMerge> {
    let undoing = Side::by_lines(&versions.after, &versions.before);
    let later = Side::by_lines(&versions.after, &versions.now);
    let repeats = Repeats::find(&undoing, &later);
    let all_are_free = undoing.edits.iter().all(|edit| {
        later.touching(&edit.old).is_empty()
            && is_anchored(edit, &later)
            && !repeats.make_ambiguous(edit, &later)
    });
    if !all_are_free {
        return None;
    }

    let mut patches = Vec::new();
    for Cluster { place, later, .. } in clusters(&undoing, &later) {
        if later.is_empty() {
            let verdict = Verdict::Sure(versions.before.slice(&place.before).to_owned());
            patches.push(Patch { place, verdict });
        }
    }
    let sides_are_near = undoing.edits.iter().any(|edit| {
        let nearby = edit.old.start.saturating_sub(NEAR_LINES)..edit.old.end + NEAR_LINES;
        !later.touching(&nearby).is_empty()
    });
    Some(LineMerge { patches, sides_are_near })
}

/// Returns whether the stretch around an edit that later work left alone holds any word. Blank
/// lines and lone brackets match by chance in code that was reformatted or rewritten.
fn is_anchored(edit: &Edit, later: &Side) -> bool {
    let edits_above = later.edits.partition_point(|other| other.old.start < edit.old.start);
    let start = later.edits[..edits_above].last().map_or(0, |previous| previous.old.end);
    let end = later.edits.get(edits_above).map_or(later.base.lines.len(), |next| next.old.start);
    has_word(later.base.slice(&(start..end)))
}
