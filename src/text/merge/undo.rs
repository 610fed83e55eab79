//! The entry point of the merge: it picks the simplest method that works, and checks the result.

use super::assemble::assemble;
use super::outcome::Merge;
use super::patch::{Patch, Verdict};
use super::version::{Version, Versions, whole_lines};
use super::{by_lines, rules};
use crate::model::ProjectPath;
use crate::text::lines::without_mark;
use crate::text::shape::Shape;
use crate::text::syntax::{Language, is_sound};

/// The most patches that are each tried as the one that breaks a file's syntax.
const MAX_PATCHES_TRIED: usize = 32;

/// Takes the change from `before` to `after` out of `now`. `path` gives the language.
///
/// The same texts give the same result, unless a diff of them runs into its time limit.
pub fn undo(path: &ProjectPath, before: &[u8], after: &[u8], now: &[u8]) -> Merge {
    if after == now || before == now {
        return Merge::settled(before);
    }
    if before == after {
        return Merge::settled(now);
    }

    let language = Language::for_texts(path, &[before, after, now]);
    let before_lines = whole_lines(before);
    let after_lines = whole_lines(after);
    let now_lines = whole_lines(now);
    let versions = Versions {
        before: Version::new(language, before, &before_lines),
        after: Version::new(language, after, &after_lines),
        now: Version::new(language, now, &now_lines),
    };

    if let Some(line_merge) = by_lines::merge(&versions) {
        let merge = assemble(&versions, &line_merge.patches);
        if !line_merge.sides_are_near || !breaks_syntax(&versions, &merge) {
            return merge;
        }
    }
    merge_by_meaning(&versions.with_shapes())
}

/// Merges versions whose shapes are known, and blocks whatever would break the file's syntax.
fn merge_by_meaning(versions: &Versions) -> Merge {
    let mut patches = rules::patches(versions);
    let merge = assemble(versions, &patches);

    if versions.after.shape().means_the_same(versions.now.shape()) {
        // The later work only reformatted, so the result must mean what the old file meant. If it
        // does not, the old file goes back whole, which loses nothing but layout.
        if restores_old_meaning(versions, &merge) {
            return merge;
        }
        return Merge::settled(versions.before.raw);
    }

    let has_blocked_patch = patches.iter().any(|patch| patch.verdict == Verdict::Blocked);
    if !has_blocked_patch && breaks_syntax(versions, &merge) {
        block_breaking_patches(versions, &mut patches);
        return assemble(versions, &patches);
    }
    merge
}

/// Returns whether a merge is automatic, sound, and means the same as the file before the change.
fn restores_old_meaning(versions: &Versions, merge: &Merge) -> bool {
    if !merge.conflicts().is_empty() || breaks_syntax(versions, merge) {
        return false;
    }
    let merged = merge.without_proposals();
    Shape::of(versions.before.language, &merged).means_the_same(versions.before.shape())
}

/// Returns whether a merge, with its proposals, is malformed although both of its sides are sound.
fn breaks_syntax(versions: &Versions, merge: &Merge) -> bool {
    let language = versions.now.language;
    !is_sound(language, without_mark(&merge.with_proposals()))
        && is_sound(language, versions.before.text)
        && is_sound(language, versions.now.text)
}

/// Blocks the patches that break the file's syntax: one if that is enough, else all.
fn block_breaking_patches(versions: &Versions, patches: &mut [Patch]) {
    for index in 0..patches.len().min(MAX_PATCHES_TRIED) {
        let verdict = std::mem::replace(&mut patches[index].verdict, Verdict::Blocked);
        if !breaks_syntax(versions, &assemble(versions, patches)) {
            return;
        }
        patches[index].verdict = verdict;
    }
    for patch in patches {
        patch.verdict = Verdict::Blocked;
    }
}
