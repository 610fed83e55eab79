//! Checking every content and link, and mending what can be.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::consistency;
use super::gc::{self, hashes};
use crate::engine::project::{self, Engine};
use crate::engine::{query, record};
use crate::model::{ChangeId, ContentHash, ProjectPath, StateId};
use crate::platform::Dir;
use crate::store::{self, Snapshot};
use crate::worktree::read_path;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub states: usize,
    pub contents: usize,
    pub damaged: Vec<Damage>,
    /// Rows that are missing, unreadable or at odds with others.
    pub broken_links: Vec<String>,
}

/// A version of a file that cannot be read back.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    pub hash: ContentHash,
    pub cause: String,
    pub paths: BTreeSet<ProjectPath>,
    /// The changes that cannot be shown or undone for those files.
    pub changes: BTreeSet<ChangeId>,
}

impl Verdict {
    pub fn problems(&self) -> usize {
        self.damaged.len() + self.broken_links.len()
    }
}

/// Reads the whole history back. Recording goes on meanwhile.
pub fn verify(engine: &Engine) -> Result<Verdict> {
    match store::check_database(&engine.store)? {
        // Nothing that it says can be relied on.
        Some(problem) => Ok(Verdict { broken_links: vec![problem], ..Verdict::default() }),
        None => verify_snapshot(&engine.snapshot()?),
    }
}

/// Rebuilds the index from the packs, and what can be derived from the states, and stores again
/// each damaged content that a working file still holds. Nothing is deleted.
pub fn repair(engine: &Engine) -> Result<()> {
    store::mend_from_spare(&engine.location().folders)?;
    if store::check_database(&engine.store)?.is_some() {
        store::salvage_database(&engine.store)?;
        project::update_backup(engine);
    }
    let mut writer = engine.store.write()?;
    store::reindex(&mut writer)?;
    store::settle_packs(&mut writer)?;
    let root = Dir::open(engine.root())?;
    for damage in verify_snapshot(writer.snapshot())?.damaged {
        for path in &damage.paths {
            let file = read_path(&root, path).ok().flatten();
            if let Some((_, bytes)) = file.filter(|(entry, _)| entry.hash == damage.hash) {
                store::put_blob(&writer, &bytes, None)?;
            }
        }
    }
    writer.commit()?;
    for mend in consistency::check_consistency(writer.snapshot())?.mends {
        mend.apply(&mut writer)?;
    }
    record::recount(&mut writer)?;
    writer.commit()
}

pub fn verify_snapshot(snapshot: &Snapshot) -> Result<Verdict> {
    // The check of the links reports whatever cannot be read here.
    let (present, mut states) = (query::current_tree(snapshot).unwrap_or_default(), 0);
    let (mut seen, mut contents) = (HashSet::new(), Vec::new());
    for state in gc::all_states(snapshot)?.flatten() {
        states += 1;
        contents.extend(state.edits.iter().flat_map(hashes).filter(|hash| seen.insert(*hash)));
    }
    contents.extend(present.values().map(|entry| entry.hash).filter(|hash| seen.insert(*hash)));
    let check = |&hash: &ContentHash| {
        let cause = store::read_blob(snapshot, hash)
            .err()?
            .chain()
            .skip(1)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": ");
        Some((hash, Damage { hash, cause, paths: BTreeSet::new(), changes: BTreeSet::new() }))
    };
    let mut damaged: BTreeMap<_, _> = contents.par_iter().filter_map(check).collect();

    if !damaged.is_empty() {
        let mut blame = |hash, path: &ProjectPath, change: Option<ChangeId>| {
            if let Some(damage) = damaged.get_mut(&hash) {
                damage.paths.insert(path.clone());
                damage.changes.extend(change);
            }
        };
        for edit in gc::all_states(snapshot)?.flatten().flat_map(|state| state.edits) {
            hashes(&edit).for_each(|hash| blame(hash, &edit.path, edit.change()));
        }
        present.iter().for_each(|(path, entry)| blame(entry.hash, path, None));
        let first = query::change_at(snapshot, StateId::FIRST).map(|change| change.id).ok();
        let tree = query::tree_at(snapshot, StateId::FIRST).unwrap_or_default();
        tree.iter().for_each(|(path, entry)| blame(entry.hash, path, first));
    }
    let mut damaged: Vec<_> = damaged.into_values().collect();
    damaged.sort_by(|a, b| a.paths.cmp(&b.paths));
    let broken_links = consistency::check_consistency(snapshot)?.problems;
    Ok(Verdict { states, contents: contents.len(), damaged, broken_links })
}
