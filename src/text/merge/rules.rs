//! Decides each place where an undo meets later work.

use std::cell::LazyCell;
use std::ops::Range;

use super::align::{Edit, Side};
use super::patch::{Cluster, Patch, Place, Verdict, clusters, fuse, overlap};
use super::relayout::Layout;
use super::version::{Version, shifted};
use super::{moved, neighbours, words};
use crate::text::likeness::is_word_byte;

/// Each search for moved lines reads the whole file.
const MOST_SEARCHES: usize = 200;

/// Edits this many lines apart do not break each other's syntax.
const FAR: usize = 40;

/// The ordinary three-way merge, if no edit touches one of the other side, and whether any comes near.
pub fn plain([before, after, now]: &[Version; 3]) -> Option<(Vec<Patch>, bool)> {
    let (undoing, later) = (Side::by_lines(after, before), Side::by_lines(after, now));
    let repeats = [&undoing, &later].map(neighbours::repeats);
    let is_free = |edit: &Edit| {
        later.touching(&edit.old).is_empty()
            && is_anchored(edit, &later)
            && !neighbours::is_ambiguous(edit, &later, &repeats)
    };
    let patch = |Cluster { place, .. }| Patch {
        verdict: Verdict::Sure(before.slice(&place.before).to_owned()),
        place,
    };
    let undone = clusters(&undoing, &later).into_iter().filter(|cluster| cluster.later.is_empty());
    let is_near = |edit: &Edit| {
        !later.touching(&(edit.old.start.saturating_sub(FAR)..edit.old.end + FAR)).is_empty()
    };
    let are_near = undoing.edits.iter().any(is_near);
    undoing.edits.iter().all(is_free).then(|| (undone.map(patch).collect(), are_near))
}

/// Whether the unchanged lines around an edit hold any words. Blank lines and lone brackets match by
/// chance in code that was reformatted or rewritten.
fn is_anchored(edit: &Edit, later: &Side) -> bool {
    let next = later.edits.partition_point(|other| other.old.start < edit.old.start);
    let start = later.edits[..next].last().map_or(0, |last| last.old.end);
    let end = later.edits.get(next).map_or(later.base.lines.len(), |next| next.old.start);
    later.base.slice(&(start..end)).iter().copied().any(is_word_byte)
}

/// Merges by meaning, for the undos that `plain` cannot do.
pub fn refined([before, after, now]: &[Version; 3]) -> Vec<Patch> {
    let (mut undoing, mut later) = (Side::by_meaning(after, before), Side::by_meaning(after, now));
    let repeats = [&undoing, &later].map(neighbours::repeats);
    slide_clear(&mut later, &undoing);
    slide_clear(&mut undoing, &later);
    take_in_continued_lines(&mut undoing, &later);
    let (undoing, later) = (&undoing, &later);
    let (old_layout, new_layout) = (LazyCell::new(|| Layout::of(undoing)), Layout::of(later));
    let (mut patches, mut moves) = (Vec::new(), Vec::new());
    let mut searches = 0;
    for cluster in clusters(undoing, later) {
        let Cluster { place, .. } = &cluster;
        let is_real = |edits: &[Edit]| edits.iter().any(|edit| edit.is_real);
        let is_done = is_undone_already(before, now, place);
        let verdict = match (is_real(cluster.undoing), is_real(cluster.later)) {
            _ if cluster.undoing.is_empty() && !lies_in_reformatted(&cluster, undoing) => continue,
            (_, false) => new_layout.carry(before, &place.before, &place.after),
            (false, _) => old_layout.carry(now, &place.now, &place.after),
            _ if is_done => Verdict::Sure(now.slice(&place.now).to_owned()),
            _ => clash(&cluster, undoing, later),
        };
        let is_guess = |edit: &Edit| {
            neighbours::are_entangled(undoing, edit, later)
                || neighbours::is_ambiguous(edit, later, &repeats)
        };
        let is_idle = verdict.text() == Some(now.slice(&place.now));
        let is_guess = !is_idle && cluster.undoing.iter().filter(|edit| edit.is_real).any(is_guess);
        let mut patch = Patch { place: place.clone(), verdict: verdict.doubted_if(is_guess) };
        let is_gone = is_idle && cluster.undoing.iter().all(|edit| edit.new.is_empty());
        if is_real(cluster.later)
            && (is_gone || !patch.verdict.is_sure())
            && searches < MOST_SEARCHES
        {
            searches += cluster.undoing.len();
            let follow = |edit| moved::follow(undoing, edit, later);
            let found: Option<Vec<_>> = cluster.undoing.iter().map(follow).collect();
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                moves.push((patch, found));
                continue;
            }
        }
        take_stranded_spacing(&mut patch, later);
        patches.push(patch);
    }
    fuse(with_moves(patches, moves))
}

/// Diffs place an inserted or deleted run anywhere among equal lines: pick a place that is clear.
fn slide_clear(side: &mut Side, other: &Side) {
    let is_clear = |old: &Range<usize>| {
        !other.touching(old).iter().any(|edit| edit.is_real && overlap(&edit.old, old))
    };
    for index in 0..side.edits.len() {
        let (up, down) = side.play(index);
        let edit = &mut side.edits[index];
        let shifts = -up.cast_signed()..=down.cast_signed();
        let is_twin = |by: &isize| {
            let old = shifted(&edit.old, *by);
            other
                .touching(&old)
                .iter()
                .any(|twin| twin.old == old && twin.new.len() == edit.new.len())
        };
        // The same edit on both sides must meet, or it would be made twice. So must two insertions.
        let meets = |by: &isize| {
            edit.old.is_empty() && {
                let old = shifted(&edit.old, *by);
                other.touching(&old).iter().any(|twin| twin.old == old)
            }
        };
        let by = shifts.clone().find(is_twin).or_else(|| shifts.clone().find(meets));
        let clear = shifts.filter(|&by| is_clear(&shifted(&edit.old, by)));
        let by = by.or(clear.min_by_key(|by| by.abs())).unwrap_or(0);
        (edit.old, edit.new) = (shifted(&edit.old, by), shifted(&edit.new, by));
    }
}

/// A restored line that carries on from the one above needs that line's old ending, to which a
/// formatter may have added a semicolon.
fn take_in_continued_lines(undoing: &mut Side, later: &Side) {
    let (version, mut done) = (undoing.version, 0);
    for edit in &mut undoing.edits {
        let first = version.slice(&edit.new).trim_ascii_start().first();
        let carries_on = first.is_some_and(|first| b".,?:&|+-*([`".contains(first));
        let is_reformatted = |above: &Edit| !above.is_real && above.old.end == edit.old.start;
        if carries_on
            && edit.old.start > done
            && later.touching(&edit.old).iter().any(is_reformatted)
        {
            (edit.old.start, edit.new.start) = (edit.old.start - 1, edit.new.start - 1);
        }
        done = edit.old.end;
    }
}

/// Whether later lines stand among lines that the undo indents anew.
fn lies_in_reformatted(cluster: &Cluster, undoing: &Side) -> bool {
    let (base, after) = (undoing.base, &cluster.place.after);
    let beside =
        [base.filled(0..after.start).next_back(), base.filled(after.end..base.lines.len()).next()];
    let is_shifted = |line: usize| {
        undoing.image(line).is_some_and(|image| undoing.version.level(image) != base.level(line))
    };
    cluster.later.iter().any(|edit| edit.is_real) && beside.into_iter().flatten().any(is_shifted)
}

fn is_undone_already(before: &Version, now: &Version, place: &Place) -> bool {
    let (old, new) = (&before.lines[place.before.clone()], &now.lines[place.now.clone()]);
    let is_among_new_lines = place.after.is_empty()
        && before.slice(&place.before).iter().copied().any(is_word_byte)
        && new.windows(old.len()).any(|lines| lines == old);
    let depth = |version: &Version, lines: &Range<usize>| -> Vec<_> {
        lines.clone().filter_map(|line| version.edge(line).depth).collect()
    };
    let is_whole = |version: &Version, lines: &Range<usize>| {
        [lines.start, lines.end].iter().all(|&line| version.edge(line).unfinished.joined == 0)
    };
    let says_the_same = is_whole(before, &place.before)
        && is_whole(now, &place.now)
        && before.atoms(&place.before) == now.atoms(&place.now)
        && depth(before, &place.before) == depth(now, &place.now);
    old == new || is_among_new_lines || says_the_same
}

/// Both sides really edited these lines.
fn clash(cluster: &Cluster, undoing: &Side, later: &Side) -> Verdict {
    let Place { before, after, now } = &cluster.place;
    let texts =
        (undoing.version.slice(before), undoing.base.slice(after), later.version.slice(now));
    let only_deletes = |edits: &[Edit], side: &Side| {
        edits.iter().all(|edit| !edit.is_real || side.version.is_spacing(&edit.new))
    };
    let covers = |outer: &[Edit], inner: &[Edit]| {
        let holds = |outer: &Edit, inner: &Edit| {
            outer.old.start <= inner.old.start && inner.old.end <= outer.old.end
        };
        inner.iter().all(|inner| !inner.is_real || outer.iter().any(|outer| holds(outer, inner)))
    };
    if after.is_empty() {
        return Verdict::Likely([texts.0, texts.2].concat());
    }
    if only_deletes(cluster.later, later) {
        let nothing_returns = only_deletes(cluster.undoing, undoing);
        if covers(cluster.later, cluster.undoing) {
            return Verdict::Sure(texts.2.to_owned()).doubted_if(!nothing_returns);
        }
        if covers(cluster.undoing, cluster.later) {
            return Verdict::Sure(texts.0.to_owned()).doubted_if(!nothing_returns);
        }
        if nothing_returns {
            return Verdict::Likely(Vec::new());
        }
    }
    words::merge(texts.0, texts.1, texts.2)
}

/// Blank lines that a formatter put above a block go with it, if they would part nothing.
fn take_stranded_spacing(patch: &mut Patch, later: &Side) {
    let (now, Place { after, now: lines, .. }) = (later.version, &mut patch.place);
    let is_last = lines.end == now.lines.len() || now.is_blank(lines.end);
    let spacing = later
        .touching(after)
        .iter()
        .find(|edit| !edit.is_real && edit.old.is_empty() && edit.new.end == lines.start);
    if let Some(spacing) = spacing.filter(|_| is_last && patch.verdict == Verdict::Sure(Vec::new()))
    {
        lines.start = spacing.new.start;
    }
}

/// Adds the patches for moved lines, or if they would collide with others, the ones they stand for.
fn with_moves(mut patches: Vec<Patch>, moves: Vec<(Patch, Vec<Patch>)>) -> Vec<Patch> {
    let (at_home, away): (Vec<_>, Vec<_>) = moves.into_iter().unzip();
    let order = |patch: &Patch| (patch.place.now.start, patch.place.now.end);
    let mut all: Vec<_> = patches.iter().cloned().chain(away.into_iter().flatten()).collect();
    all.sort_by_key(order);
    if all.windows(2).all(|pair| pair[0].place.now.end <= pair[1].place.now.start) {
        return all;
    }
    patches.extend(at_home);
    patches.sort_by_key(order);
    patches
}
