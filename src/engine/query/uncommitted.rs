//! Finds the changes that git's last commit does not hold.
//!
//! They are found by content and not by time, so a commit of only some files, an amended commit and
//! a stash all give the right answer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::files::{EditRun, FileChange};
use super::{changes, current_tree, states, undos};
use crate::engine::project::Engine;
use crate::model::{
    Cause, Change, ChangeId, ContentHash, Edit, Entry, ProjectPath, Slot, State, StateId,
};
use crate::store::{Order, Snapshot};
use crate::worktree::git::{self, DirtyFile, Repository};

/// Holds the work that has been done since the last commit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uncommitted {
    /// The changes, newest first, without those that were undone.
    pub changes: Vec<Change>,
    /// The files, each with one run from the last commit to now.
    pub files: Vec<FileChange>,
}

/// Returns the work that git's last commit does not hold. In a project with no git repository, that
/// is everything since the first snapshot.
pub fn uncommitted_changes(engine: &Engine, snapshot: &Snapshot) -> Result<Uncommitted> {
    let commit = engine.git_head().and_then(|head| head.commit);
    let repository = Repository::discover(engine.root());
    let dirty = match repository.and_then(|repository| git::dirty_files(&repository, engine.root()))
    {
        Some(dirty) => dirty,
        None => dirty_files_without_git(snapshot, commit.as_deref())?,
    };
    let mut ids = BTreeSet::new();
    let mut files = BTreeMap::new();
    let mut current = current_tree::current_files(snapshot);
    for DirtyFile { path, committed } in dirty {
        let edits = edits_since_commit(snapshot, &path, committed, commit.as_deref())?;
        let Some((_, oldest)) = edits.last() else { continue };
        let Some((state, _)) = edits.iter().find(|(_, edit)| edit.label.is_some()) else {
            continue;
        };
        ids.extend(edits.iter().filter_map(|(_, edit)| edit.change()));
        let after = current.slot(&path)?.entry();
        let run = EditRun { before: oldest.before.entry(), after, state: *state };
        files.insert(path.clone(), FileChange { path, runs: vec![run], inferred: false });
    }
    let changes = changes_in_effect(snapshot, &ids)?;
    Ok(Uncommitted { changes, files: files.into_values().collect() })
}

/// Returns these changes, newest first, without those that were undone and without the undos that
/// took them out.
fn changes_in_effect(snapshot: &Snapshot, ids: &BTreeSet<ChangeId>) -> Result<Vec<Change>> {
    let mut in_effect = Vec::new();
    for id in ids {
        let change = changes::get_change(snapshot, *id)?;
        let targets = change.cause.undone();
        let cancels_out = !targets.is_empty() && targets.iter().all(|target| ids.contains(target));
        if !cancels_out && undos::undone_by(snapshot, &change)?.is_none() {
            in_effect.push(change);
        }
    }
    in_effect.sort_by_key(|change| Reverse(change.order_key()));
    Ok(in_effect)
}

/// Returns the files that differ from the last state before HEAD came to be `commit`. It stands in
/// for `git status` where git cannot be asked.
fn dirty_files_without_git(snapshot: &Snapshot, commit: Option<&str>) -> Result<Vec<DirtyFile>> {
    let mut base = StateId::FIRST;
    if commit.is_some() {
        for state in states::states_newest_first(snapshot)? {
            let state = state?;
            if commit_of(&state) != commit {
                base = state.id;
                break;
            }
        }
    }
    let head = states::get_head(snapshot)?;
    let mut dirty = Vec::new();
    for (path, (at_base, _)) in states::diff_states(snapshot, base, head.state)? {
        dirty.push(DirtyFile { path, committed: at_base.entry().map(|entry| [entry.hash; 2]) });
    }
    Ok(dirty)
}

/// Returns the edits that led from the committed version of a file to the current one, newest
/// first. `committed` has the hashes by which that version is recognised, if the commit has the file.
fn edits_since_commit(
    snapshot: &Snapshot,
    path: &ProjectPath,
    committed: Option<[ContentHash; 2]>,
    commit: Option<&str>,
) -> Result<Vec<(StateId, Edit)>> {
    let mut edits: Vec<(StateId, Edit)> = Vec::new();
    let mut reached_commit = false;
    // The versions that an edit may only have brought back, each with that edit's index. While there
    // are any, edits from before the committed version are read too, to find who first wrote them.
    let mut maybe_restored: HashMap<Slot, usize> = HashMap::new();
    for row in states::edits_of(snapshot, path, StateId::FIRST, Order::Descending)? {
        let (state, edit) = row?;
        if reached_commit && (maybe_restored.is_empty() || !is_on_commit(snapshot, state, commit)?)
        {
            break;
        }
        if let Some(&restoring_index) = maybe_restored.get(&edit.after) {
            // A stash, a restore or a redo gave the file a version that this edit had made first.
            for (_, detour) in edits.drain(restoring_index..) {
                maybe_restored.remove(&detour.after);
            }
        } else if reached_commit {
            continue;
        }
        if !is_by_agent_tool(snapshot, &edit)? {
            maybe_restored.insert(edit.after, edits.len());
        }
        reached_commit = is_committed_version(edit.before.entry(), committed);
        edits.push((state, edit));
    }
    if !reached_commit {
        // The committed version was never on disk, as after `git add -p`, so go by time instead.
        while let [_, .., (oldest, _)] = &edits[..]
            && !is_on_commit(snapshot, *oldest, commit)?
        {
            edits.pop();
        }
    }
    Ok(edits)
}

fn is_committed_version(entry: Option<Entry>, committed: Option<[ContentHash; 2]>) -> bool {
    match (entry, committed) {
        (Some(entry), Some(hashes)) => hashes.contains(&entry.hash),
        (None, None) => true,
        _ => false,
    }
}

/// Returns whether more than timing shows that an agent's turn made an edit.
fn is_by_agent_tool(snapshot: &Snapshot, edit: &Edit) -> Result<bool> {
    let Some(label) = edit.label.filter(|label| !label.inferred) else { return Ok(false) };
    Ok(matches!(changes::get_change(snapshot, label.change)?.cause, Cause::Turn(_)))
}

/// Returns whether HEAD was `commit` when a state was saved.
fn is_on_commit(snapshot: &Snapshot, state: StateId, commit: Option<&str>) -> Result<bool> {
    Ok(commit_of(&states::get_state(snapshot, state)?) == commit)
}

fn commit_of(state: &State) -> Option<&str> {
    state.git.as_ref()?.commit.as_deref()
}
