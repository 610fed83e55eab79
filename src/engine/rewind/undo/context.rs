//! The tree that an undo is planned against, with the contents and caches that planning makes.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;

use crate::engine::query::{self, CurrentFiles, RenameCandidates};
use crate::model::{ContentHash, Edit, Entry, ProjectPath, Slot, StateId};
use crate::store::{Order, Snapshot};
use crate::text::Merge;

/// Gives the planning of one undo its view of the history.
pub(super) struct UndoContext<'a> {
    pub snapshot: &'a Snapshot,
    /// The state that the undo is planned against, if that is not the present.
    past_state: Option<StateId>,
    current: CurrentFiles<'a>,
    /// The contents that planning has made, which the store does not hold.
    new_contents: HashMap<ContentHash, Vec<u8>>,
    /// The merges so far, by the path and the three versions. Looking for a way through an overlap
    /// asks for the same ones again and again.
    pub merge_cache: HashMap<(ProjectPath, [ContentHash; 3]), Rc<Merge>>,
    /// The files that were created in each list of states that a rename was looked for in.
    pub rename_cache: HashMap<Vec<StateId>, Rc<RenameCandidates>>,
}

impl<'a> UndoContext<'a> {
    /// Returns a context for an undo of the current files.
    pub fn at_present(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            past_state: None,
            current: query::current_files(snapshot),
            new_contents: HashMap::new(),
            merge_cache: HashMap::new(),
            rename_cache: HashMap::new(),
        }
    }

    /// Returns a context that sees the files as they were at `state`, and no later edit.
    pub fn at_state(snapshot: &'a Snapshot, state: StateId) -> Self {
        Self { past_state: Some(state), ..Self::at_present(snapshot) }
    }

    /// Returns what is at a path in the tree that the undo is planned against.
    pub fn slot(&mut self, path: &ProjectPath) -> Result<Slot> {
        match self.past_state {
            Some(state) => query::slot_at(self.snapshot, path, state),
            None => self.current.slot(path),
        }
    }

    /// Returns the edits of a path after the state `since`, up to the tree that is planned against.
    pub fn edits_of(
        &self,
        path: &ProjectPath,
        since: StateId,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(StateId, Edit)>>> {
        let edits = query::edits_of(self.snapshot, path, since, order)?;
        Ok(edits.filter(|row| match (row, self.past_state) {
            (Ok((state, _)), Some(last_state)) => *state <= last_state,
            _ => true,
        }))
    }

    /// Returns the bytes of a stored or a new entry, or no bytes for a file that does not exist.
    pub fn read(&self, entry: Option<Entry>) -> Result<Vec<u8>> {
        match entry.and_then(|entry| self.new_contents.get(&entry.hash)) {
            Some(bytes) => Ok(bytes.clone()),
            None => query::entry_bytes(self.snapshot, entry),
        }
    }

    /// Keeps a new content, and returns an entry for it that has the same kind and mode as `like`.
    pub fn new_entry(&mut self, bytes: Vec<u8>, like: Entry) -> Entry {
        let hash = ContentHash::of(&bytes);
        self.new_contents.insert(hash, bytes);
        Entry { hash, ..like }
    }

    /// Ends the planning, and returns those of its new contents that `entries` name.
    pub fn into_new_contents(
        mut self,
        entries: impl Iterator<Item = Option<Entry>>,
    ) -> HashMap<ContentHash, Vec<u8>> {
        entries.flatten().filter_map(|entry| self.new_contents.remove_entry(&entry.hash)).collect()
    }
}
