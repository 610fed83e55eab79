//! The merge by meaning: decides each place where an undo meets later work.

use std::cell::OnceCell;
use std::ops::Range;

use super::cluster::{Cluster, clusters};
use super::patch::{Patch, Place, Verdict, join_adjoining};
use super::ranges::{encloses, shifted};
use super::relayout::Layout;
use super::repeats::Repeats;
use super::side::{Edit, Side, any_is_real};
use super::version::{Version, Versions};
use super::{align, moved, neighbours, words};
use crate::text::likeness::has_word;

/// The searches for moved lines stop at this many, because each reads the whole file.
const MAX_MOVE_SEARCHES: usize = 200;

/// Returns the patches that undo the change, in order. The versions must have their shapes.
pub fn patches(versions: &Versions) -> Vec<Patch> {
    let mut undoing = align::by_meaning(&versions.after, &versions.before);
    let mut later = align::by_meaning(&versions.after, &versions.now);
    let repeats = Repeats::find(&undoing, &later);
    slide_edits(&mut later, &undoing);
    slide_edits(&mut undoing, &later);
    include_continued_lines(&mut undoing, &later);

    let rules = Rules {
        undoing: &undoing,
        later: &later,
        repeats,
        undoing_layout: OnceCell::new(),
        later_layout: Layout::of(&later),
    };
    join_adjoining(&rules.decide_all())
}

/// Slides each insertion and deletion of `side` to where it merges best with `other`. A diff puts
/// such a run anywhere among equal lines.
fn slide_edits(side: &mut Side, other: &Side) {
    for index in 0..side.edits.len() {
        let offset = best_offset(side, index, other);
        let edit = &mut side.edits[index];
        edit.old = shifted(&edit.old, offset);
        edit.new = shifted(&edit.new, offset);
    }
}

/// Returns how far to slide the edit of `side` at `index`.
fn best_offset(side: &Side, index: usize, other: &Side) -> isize {
    let edit = &side.edits[index];
    let offsets = side.slide_range(index).offsets();
    let other_edits_at = |offset: isize| {
        let old = shifted(&edit.old, offset);
        other.touching(&old).iter().filter(move |theirs| theirs.old == old)
    };

    // The same edit on both sides must meet, or it would be made twice.
    for offset in offsets.clone() {
        if other_edits_at(offset).any(|theirs| theirs.new.len() == edit.new.len()) {
            return offset;
        }
    }
    // Two insertions that can be at one point must meet too.
    if edit.old.is_empty() {
        for offset in offsets.clone() {
            if other_edits_at(offset).next().is_some() {
                return offset;
            }
        }
    }
    // Any other edit goes to the nearest place that is clear of the other side's real edits.
    offsets
        .filter(|&offset| !other.really_edits(&shifted(&edit.old, offset)))
        .min_by_key(|offset| offset.abs())
        .unwrap_or(0)
}

/// Extends an edit of the undo to the line above, if its first line continues that one and later
/// work has reformatted it. The restored line needs the old ending of the line above, to which a
/// formatter may have added a semicolon.
fn include_continued_lines(undoing: &mut Side, later: &Side) {
    let before = undoing.version;
    let mut previous_end = 0;
    for edit in &mut undoing.edits {
        let first_byte = before.slice(&edit.new).trim_ascii_start().first();
        let continues_line = first_byte.is_some_and(|byte| b".,?:&|+-*([`".contains(byte));
        if continues_line && edit.old.start > previous_end && is_reformatted_above(edit, later) {
            edit.old.start -= 1;
            edit.new.start -= 1;
        }
        previous_end = edit.old.end;
    }
}

/// Returns whether later work reformatted the lines just above an edit of the undo.
fn is_reformatted_above(edit: &Edit, later: &Side) -> bool {
    later.touching(&edit.old).iter().any(|above| !above.is_real && above.old.end == edit.old.start)
}

/// The two sides of a merge, and what is known about them.
struct Rules<'s, 'a> {
    undoing: &'s Side<'s, 'a>,
    later: &'s Side<'s, 'a>,
    repeats: Repeats,
    /// The layout of the old file. It is needed only where the undo reformats later lines.
    undoing_layout: OnceCell<Layout<'s, 'a>>,
    later_layout: Layout<'s, 'a>,
}

/// Two ways to undo a cluster whose lines later work has moved.
struct MovedCluster {
    /// The patch for the place that the lines have left.
    at_old_place: Patch,
    /// A patch for the new place of each of the cluster's edits.
    at_new_places: Vec<Patch>,
}

impl Rules<'_, '_> {
    /// Returns a patch for each cluster that the undo affects, in order.
    fn decide_all(&self) -> Vec<Patch> {
        let mut patches = Vec::new();
        let mut moves = Vec::new();
        let mut searches = 0;
        for cluster in clusters(self.undoing, self.later) {
            if cluster.undoing.is_empty() && !self.is_among_reindented_lines(&cluster) {
                continue;
            }
            let mut verdict = self.verdict(&cluster);
            let changes_nothing =
                verdict.text() == Some(self.later.version.slice(&cluster.place.now));
            if !changes_nothing && self.is_guess(&cluster) {
                verdict = verdict.doubted();
            }
            let mut patch = Patch { place: cluster.place.clone(), verdict };

            // Lines that the change added, and that later work seems to have deleted, may have moved.
            let seems_deleted =
                changes_nothing && cluster.undoing.iter().all(|edit| edit.new.is_empty());
            let may_have_moved =
                any_is_real(cluster.later) && (seems_deleted || !patch.verdict.is_sure());
            if may_have_moved && searches < MAX_MOVE_SEARCHES {
                searches += cluster.undoing.len();
                if let Some(at_new_places) = self.follow_moves(&cluster) {
                    moves.push(MovedCluster { at_old_place: patch, at_new_places });
                    continue;
                }
            }
            self.include_stranded_spacing(&mut patch);
            patches.push(patch);
        }
        with_moves(patches, moves)
    }

    /// Decides a cluster from its own lines alone.
    fn verdict(&self, cluster: &Cluster) -> Verdict {
        let before = self.undoing.version;
        let now = self.later.version;
        let place = &cluster.place;
        if !any_is_real(cluster.later) {
            self.later_layout.apply_to(before, &place.before, &place.after)
        } else if !any_is_real(cluster.undoing) {
            let layout = self.undoing_layout.get_or_init(|| Layout::of(self.undoing));
            layout.apply_to(now, &place.now, &place.after)
        } else if is_undone_already(before, now, place) {
            Verdict::Sure(now.slice(&place.now).to_owned())
        } else {
            self.merge_real_edits(cluster)
        }
    }

    /// Decides a cluster in which both sides made real edits.
    fn merge_real_edits(&self, cluster: &Cluster) -> Verdict {
        let place = &cluster.place;
        let before = self.undoing.version.slice(&place.before);
        let after = self.undoing.base.slice(&place.after);
        let now = self.later.version.slice(&place.now);
        if place.after.is_empty() {
            // Both sides insert here, and their order is a guess.
            return Verdict::Likely([before, now].concat());
        }
        if only_delete(cluster.later, self.later) {
            let undo_only_deletes = only_delete(cluster.undoing, self.undoing);
            let wider_side = if cover(cluster.later, cluster.undoing) {
                Some(now)
            } else if cover(cluster.undoing, cluster.later) {
                Some(before)
            } else {
                None
            };
            match wider_side {
                Some(text) if undo_only_deletes => return Verdict::Sure(text.to_owned()),
                Some(text) => return Verdict::Likely(text.to_owned()),
                None if undo_only_deletes => return Verdict::Likely(Vec::new()),
                None => {}
            }
        }
        words::merge(before, after, now)
    }

    /// Returns whether later work beside a cluster, or among identical blocks, makes its verdict a
    /// guess.
    fn is_guess(&self, cluster: &Cluster) -> bool {
        cluster.undoing.iter().filter(|edit| edit.is_real).any(|edit| {
            neighbours::are_entangled(self.undoing, edit, self.later)
                || self.repeats.make_ambiguous(edit, self.later)
        })
    }

    /// Returns whether a cluster has real later edits, beside a line whose indentation the undo
    /// changes.
    fn is_among_reindented_lines(&self, cluster: &Cluster) -> bool {
        if !any_is_real(cluster.later) {
            return false;
        }
        let base = self.undoing.base;
        let lines = &cluster.place.after;
        let above = base.non_blank(0..lines.start).next_back();
        let below = base.non_blank(lines.end..base.lines.len()).next();
        [above, below].into_iter().flatten().any(|line| {
            let old_line = self.undoing.map_line(line);
            old_line.is_some_and(|old| self.undoing.version.level(old) != base.level(line))
        })
    }

    /// Returns a patch for each edit of the undo in a cluster, if the lines of all have moved.
    fn follow_moves(&self, cluster: &Cluster) -> Option<Vec<Patch>> {
        if cluster.undoing.is_empty() {
            return None;
        }
        cluster.undoing.iter().map(|edit| moved::follow(self.undoing, edit, self.later)).collect()
    }

    /// Extends a patch that deletes a block to the blank lines that a formatter put above it, if
    /// they would be left with nothing to separate.
    fn include_stranded_spacing(&self, patch: &mut Patch) {
        let now = self.later.version;
        let Place { after, now: lines, .. } = &mut patch.place;
        let deletes = patch.verdict == Verdict::Sure(Vec::new());
        let ends_paragraph = lines.end == now.lines.len() || now.is_blank(lines.end);
        if !deletes || !ends_paragraph {
            return;
        }
        let spacing = self
            .later
            .touching(after)
            .iter()
            .find(|edit| !edit.is_real && edit.old.is_empty() && edit.new.end == lines.start);
        if let Some(spacing) = spacing {
            lines.start = spacing.new.start;
        }
    }
}

/// Returns whether none of the real edits among `edits`, which belong to `side`, writes any text.
fn only_delete(edits: &[Edit], side: &Side) -> bool {
    edits.iter().filter(|edit| edit.is_real).all(|edit| side.version.is_spacing(&edit.new))
}

/// Returns whether each real edit among `inner` lies within one of the `outer` edits.
fn cover(outer: &[Edit], inner: &[Edit]) -> bool {
    inner
        .iter()
        .filter(|inner| inner.is_real)
        .all(|inner| outer.iter().any(|outer| encloses(&outer.old, &inner.old)))
}

/// Returns whether later work has already put back what the undo would write at a place.
fn is_undone_already(before: &Version, now: &Version, place: &Place) -> bool {
    let old_lines = &before.lines[place.before.clone()];
    let present_lines = &now.lines[place.now.clone()];
    if old_lines == present_lines {
        return true;
    }
    let is_among_inserted_lines = place.after.is_empty()
        && has_word(before.slice(&place.before))
        && present_lines.windows(old_lines.len()).any(|lines| lines == old_lines);
    if is_among_inserted_lines {
        return true;
    }
    !splits_string(before, &place.before)
        && !splits_string(now, &place.now)
        && before.atoms(&place.before) == now.atoms(&place.now)
        && statement_depths(before, &place.before) == statement_depths(now, &place.now)
}

/// Returns whether `lines` start or end within a string that is written as several.
fn splits_string(version: &Version, lines: &Range<usize>) -> bool {
    [lines.start, lines.end].iter().any(|&line| version.edge(line).unfinished.joined > 0)
}

/// Returns the depth of each statement that starts a line, where indentation carries meaning.
fn statement_depths(version: &Version, lines: &Range<usize>) -> Vec<usize> {
    lines.clone().filter_map(|line| version.edge(line).depth).collect()
}

/// Adds the patches for moved lines, and sorts. If any two patches would then collide, every moved
/// cluster gets the patch for its old place instead.
fn with_moves(mut patches: Vec<Patch>, moves: Vec<MovedCluster>) -> Vec<Patch> {
    let order = |patch: &Patch| (patch.place.now.start, patch.place.now.end);
    let mut followed = patches.clone();
    for cluster in moves {
        followed.extend(cluster.at_new_places);
        patches.push(cluster.at_old_place);
    }
    followed.sort_by_key(order);
    if followed.windows(2).all(|pair| pair[0].place.now.end <= pair[1].place.now.start) {
        return followed;
    }
    patches.sort_by_key(order);
    patches
}
