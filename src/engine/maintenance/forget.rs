//! Takes a file's contents out of all history.
//!
//! Contents go by hash, wherever they appear. Each place then reads as unobserved, so no undo or
//! restore deletes a file because of it.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::forget_plan::{self, ForgetPlan};
use super::{preconditions, shrink, state_rows, traces};
use crate::engine::project::Engine;
use crate::engine::record::{self, Transaction};
use crate::engine::{query, rewind};
use crate::model::{ContentHash, Edit, ProjectPath, ScanEntry, SkipReason, Slot, Tree};
use crate::store::{self, Order, Writer, none_if_damaged, tables};
use crate::worktree::Scope;

/// Forgets every version of a file, or of the files in a directory. Once this returns, their bytes
/// are in none of the store's files, and are not recorded again.
pub fn forget(engine: &Engine, target: &ProjectPath) -> Result<ForgetPlan> {
    let mut tx = record::begin(engine)?;
    preconditions::ensure_nothing_unfinished(tx.snapshot())?;
    preconditions::ensure_no_outdated_copy(engine)?;
    record::check_displaced(&mut tx, &Scope::Everything)?;
    let plan = forget_plan::plan_forget(tx.snapshot(), target)?;
    let is_secret = |path: &ProjectPath| path.is_within(target) || plan.other_names.contains(path);
    record::drop_displaced(&mut tx, is_secret)?;
    rewind::forget_index_entries(&mut tx, is_secret, &plan.contents)?;
    if !plan.contents.is_empty() {
        exclude_from_recording(engine, target)?;
        remove_from_rows(&mut tx, &plan.contents)?;
    }
    drop(tx);
    // This runs even if nothing was found, since an earlier run may have been cut short just here.
    let had_room = shrink::shrink(engine, 0)? && traces::rewrite_database(engine)?;
    ensure!(had_room, shrink::no_room_error());
    Ok(plan)
}

/// Adds a path to the config's `exclude`.
fn exclude_from_recording(engine: &Engine, path: &ProjectPath) -> Result<()> {
    let mut config = engine.config();
    let pattern = exact_pattern(path);
    // The pattern goes last, since a later one could take the path back in.
    config.exclude.retain(|existing| *existing != pattern);
    config.exclude.push(pattern);
    engine.save_config(config)
}

/// Returns an ignore pattern for just this path. Bytes that are not UTF-8 become a wildcard.
fn exact_pattern(path: &ProjectPath) -> String {
    let mut pattern = String::from("/");
    for character in path.as_bytes().chars() {
        match character {
            char::REPLACEMENT_CHARACTER if pattern.ends_with('*') => {}
            char::REPLACEMENT_CHARACTER => pattern.push('*'),
            '\\' | '*' | '?' | '[' | ']' | '{' | '}' | ' ' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    pattern
}

/// Rewrites every row that names any of `contents`, notes them as forgotten, and commits.
fn remove_from_rows(tx: &mut Transaction, contents: &HashSet<ContentHash>) -> Result<()> {
    remove_from_states(tx, contents)?;
    remove_from_manifests(&mut tx.writer, contents)?;
    remove_from_current_tree(tx, contents)?;
    for &hash in contents {
        // A large file is refused at its first piece, before any of it is stored.
        let first_piece = store::pieces_of(tx.snapshot(), hash).first().copied().unwrap_or(hash);
        tx.writer.put(tables::FORGOTTEN, &first_piece, &())?;
    }
    tx.commit()
}

/// Makes each side of an edit that holds one of `contents` unobserved, and the edit nobody's. The
/// summaries of the changes that had such edits are dropped, since they may quote the file.
fn remove_from_states(tx: &mut Transaction, contents: &HashSet<ContentHash>) -> Result<()> {
    let is_affected =
        |edit: &Edit| holds_any(edit.before, contents) || holds_any(edit.after, contents);
    let mut affected_states = Vec::new();
    for state in query::all_states(tx.snapshot())? {
        let state = state?;
        if state.edits.iter().any(is_affected) {
            affected_states.push(state);
        }
    }
    let mut affected_changes = HashSet::new();
    for old in affected_states {
        let mut state = old.clone();
        for edit in state.edits.iter_mut().filter(|edit| is_affected(edit)) {
            if let Some(label) = edit.label.take() {
                affected_changes.insert(label.change);
            }
            for side in [&mut edit.before, &mut edit.after] {
                if holds_any(*side, contents) {
                    *side = Slot::Unobserved;
                }
            }
        }
        state.edits.retain(|edit| edit.before != edit.after);
        state_rows::replace_state(&mut tx.writer, &old, &state)?;
    }
    record::drop_summaries(tx, &affected_changes)
}

/// Stores each manifest again without the files that hold one of `contents`.
fn remove_from_manifests(writer: &mut Writer, contents: &HashSet<ContentHash>) -> Result<()> {
    let manifests: Vec<_> =
        writer.snapshot().rows(tables::MANIFESTS, .., Order::Ascending)?.collect::<Result<_>>()?;
    for (state, old_hash) in manifests {
        let Some(bytes) = none_if_damaged(store::read_blob(writer.snapshot(), old_hash))? else {
            continue;
        };
        let mut tree: Tree = postcard::from_bytes(&bytes)?;
        let old_length = tree.len();
        tree.retain(|_, entry| !contents.contains(&entry.hash));
        if tree.len() < old_length {
            let new_hash = store::put_blob(writer, &postcard::to_stdvec(&tree)?, Some(old_hash))?;
            writer.put(tables::MANIFESTS, &state, &new_hash)?;
        }
    }
    Ok(())
}

/// Marks each current file that holds one of `contents` as not recorded.
fn remove_from_current_tree(tx: &mut Transaction, contents: &HashSet<ContentHash>) -> Result<()> {
    for (path, mut dir) in query::current_dirs(tx.snapshot())? {
        let mut removed_files = 0;
        for item in &mut dir.items {
            if holds_any(item.seen.slot(), contents) {
                item.seen = ScanEntry::Unprotected(SkipReason::Forgotten);
                removed_files += 1;
            }
        }
        if removed_files > 0 {
            tx.head.files = tx.head.files.saturating_sub(removed_files);
            record::put_dir_row(tx, &path, Some(&dir))?;
        }
    }
    Ok(())
}

fn holds_any(slot: Slot, contents: &HashSet<ContentHash>) -> bool {
    slot.entry().is_some_and(|entry| contents.contains(&entry.hash))
}
