//! Taking a file's contents out of all history.
//!
//! Contents go by hash, wherever they appear. Each place then reads as unobserved, so no undo or
//! restore deletes a file because of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::gc::{self, hashes};
use super::traces;
use crate::engine::project::Engine;
use crate::engine::record::{self, Transaction};
use crate::engine::{query, rewind};
use crate::model::{ContentHash, Edit, Gap, ProjectPath, Seen, Slot, State, StateId, Tree};
use crate::store::{self, Order, Snapshot, tables, unless_damaged};
use crate::text;

/// A file that goes as one this alike comes was renamed. Low, since a miss leaves a secret behind.
const RENAME_LIKENESS: f32 = 0.3;

/// Past this many deletions in one state, only an exact match counts as a rename.
const RENAME_CANDIDATES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forgetting {
    pub contents: HashSet<ContentHash>,
    /// Other paths that have held any of them: earlier names, and copies.
    pub other_names: BTreeSet<ProjectPath>,
}

/// Once this returns, the bytes are in none of the store's files, and are not recorded again.
pub fn forget(engine: &Engine, target: &ProjectPath) -> Result<Forgetting> {
    let mut tx = record::begin(engine)?;
    gc::ensure_settled(tx.snapshot())?;
    traces::ensure_no_outdated_copy(engine)?;
    record::check_displaced(&mut tx, &crate::worktree::Scope::Everything)?;
    let plan = plan_forget(tx.snapshot(), target)?;
    let is_secret = |path: &ProjectPath| path.is_within(target) || plan.other_names.contains(path);
    record::drop_displaced(&mut tx, is_secret)?;
    rewind::forget_index_entries(&mut tx, is_secret, &plan.contents)?;
    if !plan.contents.is_empty() {
        let (mut config, pattern) = (engine.config(), exact_pattern(target));
        // Last, since a later pattern could take it back in.
        config.exclude.retain(|known| *known != pattern);
        config.exclude.push(pattern);
        engine.save_config(config)?;
        strike_out(&mut tx, &plan.contents)?;
    }
    drop(tx);
    // Also when nothing was found: an earlier run may have been cut short just here.
    ensure!(gc::shrink(engine, 0)? && traces::renew_database(engine)?, super::gc::NO_ROOM);
    Ok(plan)
}

/// An ignore pattern for just this path.
fn exact_pattern(path: &ProjectPath) -> String {
    let mut pattern = String::from("/");
    for letter in path.as_bytes().chars() {
        match letter {
            '\u{fffd}' => pattern.extend((!pattern.ends_with('*')).then_some('*')),
            '\\' | '*' | '?' | '[' | ']' | '{' | '}' | ' ' => pattern.extend(['\\', letter]),
            _ => pattern.push(letter),
        }
    }
    pattern
}

/// `target` is a file, or a folder of them.
pub fn plan_forget(snapshot: &Snapshot, target: &ProjectPath) -> Result<Forgetting> {
    ensure!(
        !target.is_root(),
        "that is the whole project\nhint: `whydid deinit` deletes its history"
    );
    let mut versions: BTreeMap<ProjectPath, Vec<(StateId, ContentHash)>> = BTreeMap::new();
    let mut deletions = Vec::new();
    for state in gc::all_states(snapshot)? {
        let state = state?;
        for edit in state.edits {
            if let (Slot::Present(entry), Slot::Absent) = (edit.before, edit.after) {
                deletions.push((state.id, edit.path.clone(), entry.hash));
            }
            let held = hashes(&edit).map(|hash| (state.id, hash));
            versions.entry(edit.path).or_default().extend(held);
        }
    }
    for (path, entry) in query::current_tree(snapshot)? {
        versions.entry(path).or_default().push((StateId(u64::MAX), entry.hash));
    }

    let mut contents = HashSet::new();
    let own = versions.iter().filter(|(path, _)| path.is_within(target));
    let mut names: Vec<_> = own.map(|(path, _)| (path, StateId(u64::MAX))).collect();
    while let Some((name, until)) = names.pop() {
        let held = || versions[name].iter().filter(|(state, _)| *state <= until);
        for &(_, hash) in held() {
            if !contents.contains(&hash) && !is_blank(snapshot, hash)? {
                contents.insert(hash);
            }
        }
        let mut renamed = HashSet::new();
        for state in held().map(|(state, _)| *state).collect::<BTreeSet<_>>() {
            let deleted = deletions.partition_point(|(id, ..)| *id < state);
            if deletions.get(deleted).is_some_and(|(id, ..)| *id == state) {
                renamed.extend(renamed_to(snapshot, name, &query::get_state(snapshot, state)?)?);
            }
        }
        let earlier = deletions
            .extract_if(.., |(_, _, hash)| contents.contains(hash) || renamed.contains(hash));
        names.extend(
            earlier.filter_map(|(state, path, _)| Some((versions.get_key_value(&path)?.0, state))),
        );
    }
    versions.retain(|path, held| {
        !path.is_within(target) && held.iter().any(|(_, hash)| contents.contains(hash))
    });
    Ok(Forgetting { contents, other_names: versions.into_keys().collect() })
}

/// Many files are empty, and none of those is a secret.
fn is_blank(snapshot: &Snapshot, hash: ContentHash) -> Result<bool> {
    let is_small = unless_damaged(store::blob_size(snapshot, hash))?.is_some_and(|size| size < 16);
    Ok(is_small
        && unless_damaged(store::read_blob(snapshot, hash))?
            .is_some_and(|bytes| bytes.trim_ascii().is_empty()))
}

/// The contents that `state` deleted and that resemble what it created at `name`.
fn renamed_to(snapshot: &Snapshot, name: &ProjectPath, state: &State) -> Result<Vec<ContentHash>> {
    let created = state.edit_of(name).filter(|edit| edit.before == Slot::Absent);
    let deleted = state.edits.iter().filter(|edit| edit.after == Slot::Absent);
    let deleted: Vec<_> = deleted.flat_map(hashes).collect();
    let Some(created) = created.filter(|_| deleted.len() <= RENAME_CANDIDATES) else {
        return Ok(Vec::new());
    };
    let read =
        |hash| anyhow::Ok(unless_damaged(store::read_blob(snapshot, hash))?.unwrap_or_default());
    let (bytes, mut alike) = (hashes(created).next().map_or(Ok(Vec::new()), read)?, Vec::new());
    for hash in deleted.into_iter().filter(|_| !bytes.trim_ascii().is_empty()) {
        alike.extend((text::similarity(&read(hash)?, &bytes) >= RENAME_LIKENESS).then_some(hash));
    }
    Ok(alike)
}

/// Leaves no row that names any of `contents`.
fn strike_out(tx: &mut Transaction, contents: &HashSet<ContentHash>) -> Result<()> {
    let is_named = |edit: &Edit| hashes(edit).any(|hash| contents.contains(&hash));
    let strike = |slot: Slot| match slot {
        Slot::Present(entry) if contents.contains(&entry.hash) => Slot::Unobserved,
        slot => slot,
    };
    let affected = |state: &Result<State>| {
        !state.as_ref().is_ok_and(|state| !state.edits.iter().any(is_named))
    };
    let mut changes = HashSet::new();
    let states: Vec<_> = gc::all_states(tx.snapshot())?.filter(affected).collect::<Result<_>>()?;
    for old in states {
        let mut state = old.clone();
        for edit in state.edits.iter_mut().filter(|edit| is_named(edit)) {
            changes.extend(edit.label.take().map(|label| label.change));
            (edit.before, edit.after) = (strike(edit.before), strike(edit.after));
        }
        state.edits.retain(|edit| edit.before != edit.after);
        gc::replace_state(tx, &old, &state)?;
    }
    record::drop_summaries(tx, &changes)?;

    let manifests = tx.snapshot().rows(tables::MANIFESTS, .., Order::Ascending)?;
    for (state, hash) in manifests.collect::<Result<Vec<_>>>()? {
        let Some(bytes) = unless_damaged(store::read_blob(tx.snapshot(), hash))? else { continue };
        let mut tree: Tree = postcard::from_bytes(&bytes)?;
        if tree.extract_if(.., |_, entry| contents.contains(&entry.hash)).count() == 0 {
            continue;
        }
        let hash = store::put_blob(&tx.writer, &postcard::to_stdvec(&tree)?, Some(hash))?;
        tx.writer.put(tables::MANIFESTS, &state, &hash)?;
    }
    let folders = tx.snapshot().rows(tables::FOLDERS, .., Order::Ascending)?;
    for (path, old) in folders.collect::<Result<Vec<_>>>()? {
        let mut folder = old.clone();
        for item in
            folder.items.iter_mut().filter(|item| strike(item.seen.slot()) != item.seen.slot())
        {
            item.seen = Seen::Unprotected(Gap::Forgotten);
            tx.head.files = tx.head.files.saturating_sub(1);
        }
        if folder != old {
            record::put_folder(tx, &path, Some(&folder))?;
        }
    }
    for &hash in contents {
        // A large file is refused at its first piece, before any of it is stored.
        let first = store::pieces_of(tx.snapshot(), hash).first().copied().unwrap_or(hash);
        tx.writer.put(tables::FORGOTTEN, &first, &())?;
    }
    tx.commit()
}
