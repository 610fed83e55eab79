//! The changes that git's last commit does not hold.
//!
//! They are found by content and not by time, so a commit of only some files, an amended commit and
//! a stash all give the right answer.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::files::{FileChange, Run};
use super::{changes, current_tree, states};
use crate::engine::project::Engine;
use crate::model::{Cause, Change, ChangeId, ContentHash, Edit, Entry, ProjectPath, StateId};
use crate::store::{Order, Snapshot, tables};
use crate::worktree::{Dirty, Repository};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uncommitted {
    /// Newest first, without what was undone.
    pub changes: Vec<Change>,
    /// From the last commit to now, as one run each.
    pub files: Vec<FileChange>,
}

/// In a project with no git repository, that is all since the first snapshot.
pub fn uncommitted_changes(engine: &Engine, snapshot: &Snapshot) -> Result<Uncommitted> {
    let commit = engine.git_head().and_then(|head| head.commit);
    let repository = Repository::around(engine.root());
    let dirty = match repository.and_then(|repository| repository.dirty_files(engine.root())) {
        Some(dirty) => dirty,
        None => edited_on(snapshot, commit.as_deref())?,
    };
    let (mut ids, mut files) = (BTreeSet::new(), BTreeMap::new());
    let mut present = current_tree::current_files(snapshot);
    for Dirty { path, committed } in dirty {
        let trail = self::trail(snapshot, &path, committed, commit.as_deref())?;
        let edits = trail.iter().filter(|(_, edit)| edit.label.is_some());
        let (Some((state, _)), Some((_, oldest))) = (edits.clone().next(), trail.last()) else {
            continue;
        };
        ids.extend(edits.filter_map(|(_, edit)| edit.change()));
        let run = Run {
            before: oldest.before.entry(),
            after: present.slot(&path)?.entry(),
            state: *state,
        };
        files.insert(path.clone(), FileChange { path, runs: vec![run], inferred: false });
    }
    Ok(Uncommitted {
        changes: committed_part(snapshot, &ids)?,
        files: files.into_values().collect(),
    })
}

/// Newest first, without those that were undone and without the undos that took them out.
fn committed_part(snapshot: &Snapshot, ids: &BTreeSet<ChangeId>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for id in ids {
        let change = changes::get_change(snapshot, *id)?;
        let targets = change.cause.undone();
        let cancels_out = !targets.is_empty() && targets.iter().all(|target| ids.contains(target));
        if !cancels_out && changes::undone_by(snapshot, &change)?.is_none() {
            changes.push(change);
        }
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.order_key()));
    Ok(changes)
}

/// Without git's word: what differs from the last state before HEAD came to be `commit`.
fn edited_on(snapshot: &Snapshot, commit: Option<&str>) -> Result<Vec<Dirty>> {
    let mut base = StateId::FIRST;
    if commit.is_some() {
        for row in snapshot.rows(tables::STATES, .., Order::Descending)? {
            let (id, state) = row?;
            if state.git.and_then(|head| head.commit).as_deref() != commit {
                base = id;
                break;
            }
        }
    }
    let differences =
        states::diff_states(snapshot, base, states::get_head(snapshot)?.state)?.into_iter();
    let dirty = |(path, (then, _)): (_, (crate::model::Slot, _))| Dirty {
        path,
        committed: then.entry().map(|entry| [entry.hash; 2]),
    };
    Ok(differences.map(dirty).collect())
}

/// The edits that led from the committed version of a file to the present one, newest first.
fn trail(
    snapshot: &Snapshot,
    path: &ProjectPath,
    committed: Option<[ContentHash; 2]>,
    commit: Option<&str>,
) -> Result<Vec<(StateId, Edit)>> {
    let is_committed = |entry: Option<Entry>| match (entry, committed) {
        (Some(entry), Some(hashes)) => hashes.contains(&entry.hash),
        (entry, committed) => entry.is_none() && committed.is_none(),
    };
    let is_on_commit = |id| {
        anyhow::Ok(
            states::get_state(snapshot, id)?.git.and_then(|head| head.commit).as_deref() == commit,
        )
    };
    let (mut trail, mut is_complete) = (Vec::<(StateId, Edit)>::new(), false);
    // Edits older than a complete trail are read on, in case it only brought their work back.
    let mut returnable = std::collections::HashMap::new();
    for row in states::edits_of(snapshot, path, StateId::FIRST, Order::Descending)? {
        let (state, edit) = row?;
        if is_complete && (returnable.is_empty() || !is_on_commit(state)?) {
            break;
        }
        // A stash, a restore or a redo gave the file a version that this edit had made first.
        if let Some(&later) = returnable.get(&edit.after) {
            trail.drain(later..).for_each(|(_, edit)| _ = returnable.remove(&edit.after));
        } else if is_complete {
            continue;
        }
        let is_by_tool = match edit.label.filter(|label| !label.inferred) {
            Some(label) => {
                matches!(changes::get_change(snapshot, label.change)?.cause, Cause::Turn(_))
            }
            None => false,
        };
        if !is_by_tool {
            returnable.insert(edit.after, trail.len());
        }
        is_complete = is_committed(edit.before.entry());
        trail.push((state, edit));
    }
    // The committed version was never on disk, as after `git add -p`: go by time instead.
    while !is_complete && trail.len() > 1 && !is_on_commit(trail[trail.len() - 1].0)? {
        trail.pop();
    }
    Ok(trail)
}
