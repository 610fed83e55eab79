//! Finds every content that a file has held, under its own name and under earlier ones.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::state_rows::hashes_of;
use crate::engine::query;
use crate::model::{ContentHash, Entry, Error, ErrorKind, Hint, ProjectPath, Slot, State, StateId};
use crate::store::{self, Snapshot, none_if_damaged};
use crate::text;

/// A file that is deleted as one this alike is created was renamed. The bar is low, since a miss
/// leaves a secret behind.
const MIN_RENAME_SIMILARITY: f32 = 0.3;

/// If one state has more deletions than this, only an exact match counts as a rename.
const MAX_RENAME_CANDIDATES: usize = 100;

/// A content of this size or more is never taken for blank.
const BLANK_SIZE_LIMIT: u64 = 16;

/// Stands for the present, which is after every state.
const PRESENT: StateId = StateId(u64::MAX);

/// Holds what forgetting a path removes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForgetPlan {
    pub contents: HashSet<ContentHash>,
    /// The other paths that have held any of the contents: earlier names, and copies.
    pub other_names: BTreeSet<ProjectPath>,
}

/// Maps each path to the contents that it has held, each with a state that names it.
type Versions = BTreeMap<ProjectPath, Vec<(StateId, ContentHash)>>;

struct Deletion {
    state: StateId,
    path: ProjectPath,
    /// The content that was deleted.
    hash: ContentHash,
}

/// Returns what forgetting `target` would remove. It may be a file, or a directory of them.
pub fn plan_forget(snapshot: &Snapshot, target: &ProjectPath) -> Result<ForgetPlan> {
    if target.is_root() {
        bail!(
            Error::new(ErrorKind::InvalidInput, "that is the whole project")
                .hint(Hint::run("whydid deinit", "deletes its history"))
        );
    }
    let (versions, mut deletions) = read_versions_and_deletions(snapshot)?;

    // Each name is forgotten up to a state. For an earlier name that is the state of the rename,
    // since whatever has had that name afterwards is another file.
    let mut names: Vec<(ProjectPath, StateId)> = versions
        .keys()
        .filter(|path| path.is_within(target))
        .map(|path| (path.clone(), PRESENT))
        .collect();
    let mut contents = HashSet::new();
    while let Some((name, until)) = names.pop() {
        let mut states = BTreeSet::new();
        for &(state, hash) in versions[&name].iter().filter(|(state, _)| *state <= until) {
            states.insert(state);
            if !contents.contains(&hash) && !is_blank(snapshot, hash)? {
                contents.insert(hash);
            }
        }
        let mut renamed_with_edits = HashSet::new();
        for state in states {
            if deletions.binary_search_by_key(&state, |deletion| deletion.state).is_ok() {
                let state = query::get_state(snapshot, state)?;
                renamed_with_edits.extend(similar_deleted_contents(snapshot, &name, &state)?);
            }
        }
        let renames = deletions.extract_if(.., |deletion| {
            contents.contains(&deletion.hash) || renamed_with_edits.contains(&deletion.hash)
        });
        names.extend(renames.map(|deletion| (deletion.path, deletion.state)));
    }

    let mut other_names = BTreeSet::new();
    for (path, held) in versions {
        if !path.is_within(target) && held.iter().any(|(_, hash)| contents.contains(hash)) {
            other_names.insert(path);
        }
    }
    Ok(ForgetPlan { contents, other_names })
}

/// Reads every version of every file, and every deletion in the order of time.
fn read_versions_and_deletions(snapshot: &Snapshot) -> Result<(Versions, Vec<Deletion>)> {
    let mut versions = Versions::new();
    let mut deletions = Vec::new();
    for state in query::all_states(snapshot)? {
        let state = state?;
        for edit in state.edits {
            if let (Slot::Present(Entry { hash, .. }), Slot::Absent) = (edit.before, edit.after) {
                deletions.push(Deletion { state: state.id, path: edit.path.clone(), hash });
            }
            let held = hashes_of(&edit).map(|hash| (state.id, hash));
            versions.entry(edit.path).or_default().extend(held);
        }
    }
    for (path, entry) in query::current_tree(snapshot)? {
        versions.entry(path).or_default().push((PRESENT, entry.hash));
    }
    Ok((versions, deletions))
}

/// Returns whether a content is empty, or a little whitespace. Many unrelated files hold such a
/// content, and it is no secret.
fn is_blank(snapshot: &Snapshot, hash: ContentHash) -> Result<bool> {
    let size = none_if_damaged(store::blob_size(snapshot, hash))?;
    if size.is_none_or(|size| size >= BLANK_SIZE_LIMIT) {
        return Ok(false);
    }
    let bytes = none_if_damaged(store::read_blob(snapshot, hash))?;
    Ok(bytes.is_some_and(|bytes| bytes.trim_ascii().is_empty()))
}

/// Returns the contents that `state` deleted and that resemble the file that it created at `path`.
fn similar_deleted_contents(
    snapshot: &Snapshot,
    path: &ProjectPath,
    state: &State,
) -> Result<Vec<ContentHash>> {
    let creation = state.edit_of(path).filter(|edit| edit.before == Slot::Absent);
    let Some(created) = creation.and_then(|edit| edit.after.entry()) else { return Ok(Vec::new()) };
    let deletions = state.edits.iter().filter(|edit| edit.after == Slot::Absent);
    let deleted: Vec<_> = deletions.flat_map(hashes_of).collect();
    if deleted.len() > MAX_RENAME_CANDIDATES {
        return Ok(Vec::new());
    }
    let created_bytes = read_unless_damaged(snapshot, created.hash)?;
    if created_bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let mut similar = Vec::new();
    for hash in deleted {
        let deleted_bytes = read_unless_damaged(snapshot, hash)?;
        if text::similarity(&deleted_bytes, &created_bytes) >= MIN_RENAME_SIMILARITY {
            similar.push(hash);
        }
    }
    Ok(similar)
}

/// Returns a content's bytes, or no bytes if it is damaged.
fn read_unless_damaged(snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
    Ok(none_if_damaged(store::read_blob(snapshot, hash))?.unwrap_or_default())
}
