//! Reads a whole history back, to check every content and every link.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::{consistency, state_rows};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ChangeId, ContentHash, ProjectPath, StateId, Tree};
use crate::store::{self, Snapshot};

/// Holds the result of checking a history.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VerifyReport {
    /// How many states were read.
    pub states: usize,
    /// How many different contents were read.
    pub contents: usize,
    /// The contents that cannot be read back, sorted by their paths.
    pub damaged: Vec<Damage>,
    /// A sentence for each row that is missing, unreadable or at odds with others.
    pub broken_links: Vec<String>,
}

impl VerifyReport {
    /// Counts the problems of both kinds.
    pub fn problems(&self) -> usize {
        self.damaged.len() + self.broken_links.len()
    }
}

/// A version of a file that cannot be read back.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    pub hash: ContentHash,
    /// Why the content cannot be read.
    pub cause: String,
    /// The paths that have held the content.
    pub paths: BTreeSet<ProjectPath>,
    /// The changes that cannot be shown or undone for those files.
    pub changes: BTreeSet<ChangeId>,
}

/// Checks the database's file, and then all that it holds. Recording goes on meanwhile.
pub fn verify(engine: &Engine) -> Result<VerifyReport> {
    match store::check_database(&engine.store)? {
        // No row of a damaged database can be relied on, so none is checked.
        Some(problem) => {
            Ok(VerifyReport { broken_links: vec![problem], ..VerifyReport::default() })
        }
        None => verify_snapshot(&engine.snapshot()?),
    }
}

/// Checks every content and every link of one snapshot.
pub fn verify_snapshot(snapshot: &Snapshot) -> Result<VerifyReport> {
    // Rows that cannot be read are skipped here, since the check of the links reports them.
    let current_tree = query::current_tree(snapshot).unwrap_or_default();
    let mut state_count = 0;
    let mut seen = HashSet::new();
    // The contents stay in the order of time, in which they decode fastest.
    let mut contents = Vec::new();
    for state in query::all_states(snapshot)?.flatten() {
        state_count += 1;
        let hashes = state.edits.iter().flat_map(state_rows::hashes_of);
        contents.extend(hashes.filter(|hash| seen.insert(*hash)));
    }
    let current_hashes = current_tree.values().map(|entry| entry.hash);
    contents.extend(current_hashes.filter(|hash| seen.insert(*hash)));

    let mut damaged: BTreeMap<ContentHash, Damage> = contents
        .par_iter()
        .filter_map(|&hash| Some((hash, check_content(snapshot, hash)?)))
        .collect();
    if !damaged.is_empty() {
        add_paths_and_changes(snapshot, &current_tree, &mut damaged)?;
    }
    let mut damaged: Vec<_> = damaged.into_values().collect();
    damaged.sort_by(|one, other| one.paths.cmp(&other.paths));
    let broken_links = consistency::check_consistency(snapshot)?.problems;
    Ok(VerifyReport { states: state_count, contents: contents.len(), damaged, broken_links })
}

/// Reads one content, and returns its damage if that fails.
fn check_content(snapshot: &Snapshot, hash: ContentHash) -> Option<Damage> {
    let error = store::read_blob(snapshot, hash).err()?;
    // The outermost message only says which content cannot be read.
    let causes: Vec<_> = error.chain().skip(1).map(ToString::to_string).collect();
    Some(Damage {
        hash,
        cause: causes.join(": "),
        paths: BTreeSet::new(),
        changes: BTreeSet::new(),
    })
}

/// Fills in the paths and the changes that each damaged content belongs to.
fn add_paths_and_changes(
    snapshot: &Snapshot,
    current_tree: &Tree,
    damaged: &mut BTreeMap<ContentHash, Damage>,
) -> Result<()> {
    let mut note_use = |hash, path: &ProjectPath, change: Option<ChangeId>| {
        if let Some(damage) = damaged.get_mut(&hash) {
            damage.paths.insert(path.clone());
            damage.changes.extend(change);
        }
    };
    for edit in query::all_states(snapshot)?.flatten().flat_map(|state| state.edits) {
        for hash in state_rows::hashes_of(&edit) {
            note_use(hash, &edit.path, edit.change());
        }
    }
    for (path, entry) in current_tree {
        note_use(entry.hash, path, None);
    }
    let first_change = query::change_at(snapshot, StateId::FIRST).ok().map(|change| change.id);
    for (path, entry) in query::tree_at(snapshot, StateId::FIRST).unwrap_or_default() {
        note_use(entry.hash, &path, first_change);
    }
    Ok(())
}
