//! Checking every content and link, and mending what can be.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::hashes;
use crate::engine::{Engine, History};
use crate::model::{ChangeId, ContentHash, ProjectPath, StateId};
use crate::platform::Dir;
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

impl Engine {
    /// Reads the whole history back. Recording goes on meanwhile.
    pub fn verify(&self) -> Result<Verdict> {
        match self.store.check_database()? {
            // Nothing that it says can be relied on.
            Some(problem) => Ok(Verdict { broken_links: vec![problem], ..Verdict::default() }),
            None => self.history()?.verify(),
        }
    }

    /// Rebuilds the index from the packs, and what can be derived from the states, and stores again
    /// each damaged content that a working file still holds. Nothing is deleted.
    pub fn repair(&self) -> Result<()> {
        self.location.folders.mend_from_spare()?;
        if self.store.check_database()?.is_some() {
            self.store.salvage_database()?;
            self.keep_spare();
        }
        let mut writer = self.store.write()?;
        writer.reindex()?;
        writer.settle_packs()?;
        let root = Dir::open(self.root())?;
        for damage in writer.verify()?.damaged {
            for path in &damage.paths {
                let file = read_path(&root, path).ok().flatten();
                if let Some((_, bytes)) = file.filter(|(entry, _)| entry.hash == damage.hash) {
                    writer.keep(&bytes, None)?;
                }
            }
        }
        writer.commit()?;
        for mend in writer.check_links()?.mends {
            mend.apply(&mut writer)?;
        }
        writer.recount()?;
        writer.commit()
    }
}

impl History {
    pub fn verify(&self) -> Result<Verdict> {
        // The check of the links reports whatever cannot be read here.
        let (present, mut states) = (self.present_tree().unwrap_or_default(), 0);
        let (mut seen, mut contents) = (HashSet::new(), Vec::new());
        for state in self.all_states()?.flatten() {
            states += 1;
            contents.extend(state.edits.iter().flat_map(hashes).filter(|hash| seen.insert(*hash)));
        }
        contents.extend(present.values().map(|entry| entry.hash).filter(|hash| seen.insert(*hash)));
        let check = |&hash: &ContentHash| {
            let cause = self
                .content(hash)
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
            for edit in self.all_states()?.flatten().flat_map(|state| state.edits) {
                hashes(&edit).for_each(|hash| blame(hash, &edit.path, edit.change()));
            }
            present.iter().for_each(|(path, entry)| blame(entry.hash, path, None));
            let first = self.change_at(StateId::FIRST).map(|change| change.id).ok();
            let tree = self.tree_at(StateId::FIRST).unwrap_or_default();
            tree.iter().for_each(|(path, entry)| blame(entry.hash, path, first));
        }
        let mut damaged: Vec<_> = damaged.into_values().collect();
        damaged.sort_by(|a, b| a.paths.cmp(&b.paths));
        let broken_links = self.check_links()?.problems;
        Ok(Verdict { states, contents: contents.len(), damaged, broken_links })
    }
}
