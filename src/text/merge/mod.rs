//! Takes one change out of a file that has changed since. `docs/undo.md` states the rules.
//!
//! The base is the file as the change left it. One side is the undo, which leads to the file before
//! the change; the other is the later work, which leads to the file now.

mod align;
mod moved;
mod neighbours;
mod outcome;
mod patch;
mod relayout;
mod rules;
mod version;
mod words;

use std::borrow::Cow;

use bstr::ByteSlice;

pub use self::outcome::{Conflict, Merge, has_markers};
use self::patch::{Patch, Verdict};
use self::version::Version;
use super::lines::{BYTE_ORDER_MARK, lacks_line_end, line_end, without_mark};
use super::shape::Shape;
use super::syntax::{Language, is_sound};
use crate::model::ProjectPath;

/// Takes the change from `before` to `after` out of `now`. The same texts always give the same result.
pub fn undo(path: &ProjectPath, before: &[u8], after: &[u8], now: &[u8]) -> Merge {
    if after == now || before == now {
        return Merge::settled(before);
    }
    if before == after {
        return Merge::settled(now);
    }
    let raw = [before, after, now];
    let language = Language::for_texts(path, &raw);
    let texts = raw.map(whole_lines);
    let versions = [0, 1, 2].map(|index| Version::new(language, &texts[index]));
    let is_broken = |merge: &Merge| {
        !is_sound(language, without_mark(&merge.render(true)))
            && is_sound(language, &texts[0])
            && is_sound(language, &texts[2])
    };
    if let Some((patches, are_near)) = rules::plain(&versions) {
        let merge = assemble(raw, &versions, &patches);
        if !are_near || !is_broken(&merge) {
            return merge;
        }
    }
    let versions = versions.map(Version::with_shape);
    let [before, after, now] = &versions;
    let assemble = |patches: &[Patch]| assemble(raw, &versions, patches);
    let mut patches = rules::refined(&versions);
    let merge = assemble(&patches);
    if after.shape().means_the_same(now.shape()) {
        // Only a formatter has been here since, so the answer is known. All that can be lost is layout.
        let is_right = merge.conflicts().is_empty()
            && !is_broken(&merge)
            && Shape::of(language, &merge.render(false)).means_the_same(before.shape());
        return if is_right { merge } else { Merge::settled(raw[0]) };
    }
    if patches.iter().all(|patch| patch.verdict != Verdict::Blocked) && is_broken(&merge) {
        block_culprits(&mut patches, |patches| is_broken(&assemble(patches)));
        return assemble(&patches);
    }
    merge
}

/// As [`undo`], where some of the lines may have moved to another file. Takes the texts before the
/// change, after it, now, and of the other file; gives the last two with the change taken out.
pub fn undo_across(path: &ProjectPath, texts: [&[u8]; 4]) -> Option<(Vec<u8>, Vec<u8>)> {
    const SEAM: &[u8] = b"\x01\x02\x03\n";
    let [before, after, now, other] = texts;
    // Merging is dear, and most files have none of the change's lines.
    let hunks = super::diff(before, after, 1);
    let lines = hunks
        .iter()
        .flat_map(|hunk| &hunk.lines)
        .filter(|line| line.kind != super::LineKind::Removed);
    let mut gone = lines.map(|line| line.text.trim_ascii()).filter(|line| !now.contains_str(line));
    if texts.iter().any(|text| super::is_binary(text) || text.contains_str(SEAM))
        || lacks_line_end(now)
        || !gone.any(|line| other.contains_str(line))
    {
        return None;
    }
    let merge = undo(path, before, after, &[now, SEAM, other].concat());
    let merged = merge.render(false);
    let (home, away) = merged.split_once_str(SEAM)?;
    (merge.conflicts().is_empty() && away != other).then(|| (home.to_owned(), away.to_owned()))
}

/// Blocks the patches that break the file's syntax: one if that is enough, else all.
fn block_culprits(patches: &mut [Patch], is_broken: impl Fn(&[Patch]) -> bool) {
    const MOST_TRIES: usize = 32;
    for index in 0..patches.len().min(MOST_TRIES) {
        let verdict = std::mem::replace(&mut patches[index].verdict, Verdict::Blocked);
        if !is_broken(patches) {
            return;
        }
        patches[index].verdict = verdict;
    }
    patches.iter_mut().for_each(|patch| patch.verdict = Verdict::Blocked);
}

/// A byte order mark and a missing last line end belong to the file, not to the lines beside them.
fn whole_lines(text: &[u8]) -> Cow<'_, [u8]> {
    let text = without_mark(text);
    if lacks_line_end(text) { [text, line_end(text)].concat().into() } else { text.into() }
}

fn assemble(raw: [&[u8]; 3], [before, after, now]: &[Version; 3], patches: &[Patch]) -> Merge {
    let [had_mark, got_mark, has_mark] = raw.map(|text| text.starts_with(BYTE_ORDER_MARK));
    let keeps_mark = if got_mark == has_mark { had_mark } else { has_mark };
    let mut merge = Merge::settled(if keeps_mark { BYTE_ORDER_MARK } else { b"" });
    let mut at = 0;
    for Patch { place, verdict } in patches {
        merge.settle(now.slice(&(at..place.now.start)));
        at = place.now.end;
        match verdict {
            Verdict::Sure(text) => merge.settle(text),
            _ => merge.block(Conflict {
                now: place.now.clone(),
                before: before.slice(&place.before).to_owned(),
                after: after.slice(&place.after).to_owned(),
                current: now.slice(&place.now).to_owned(),
                proposal: verdict.text().map(<[u8]>::to_owned),
            }),
        }
    }
    merge.settle(now.slice(&(at..now.lines.len())));
    let is_end_blocked =
        at == now.lines.len() && patches.last().is_some_and(|p| !p.verdict.is_sure());
    let is_end_untouched =
        lacks_line_end(raw[1]) == lacks_line_end(raw[2]) && after.lines.last() == now.lines.last();
    let model = without_mark(if is_end_untouched && !is_end_blocked { raw[0] } else { raw[2] });
    if lacks_line_end(model) {
        merge.leave_off_last(line_end(model));
    }
    merge
}

#[cfg(test)]
mod tests;
