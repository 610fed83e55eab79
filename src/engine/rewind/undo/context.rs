//! The tree that an undo is planned against, and the contents that planning makes.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;

use crate::engine::query::{self, CurrentFiles, RenameCandidates};
use crate::model::{ContentHash, Edit, Entry, ProjectPath, Slot, StateId};
use crate::store::{Order, Snapshot};
use crate::text::Merge;

pub struct UndoContext<'h> {
    pub snapshot: &'h Snapshot,
    /// `None` for the present.
    at: Option<StateId>,
    present: CurrentFiles<'h>,
    /// Contents that the store does not hold.
    pub made: HashMap<ContentHash, Vec<u8>>,
    /// Looking for a way through an overlap asks for the same merges again and again.
    pub merges: HashMap<(ProjectPath, [ContentHash; 3]), Rc<Merge>>,
    pub arrivals: HashMap<Vec<StateId>, Rc<RenameCandidates>>,
}

impl<'h> UndoContext<'h> {
    pub fn new(snapshot: &'h Snapshot, at: Option<StateId>) -> Self {
        let (made, merges, arrivals) = Default::default();
        Self { snapshot, at, present: query::current_files(snapshot), made, merges, arrivals }
    }

    pub fn slot(&mut self, path: &ProjectPath) -> Result<Slot> {
        match self.at {
            Some(state) => query::slot_at(self.snapshot, path, state),
            None => self.present.slot(path),
        }
    }

    /// The edits of a path since a state.
    pub fn edits_of(
        &self,
        path: &ProjectPath,
        since: StateId,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(StateId, Edit)>>> {
        let is_past = |row: &Result<(StateId, Edit)>| match (row, self.at) {
            (Ok((state, _)), Some(at)) => *state <= at,
            _ => true,
        };
        Ok(query::edits_of(self.snapshot, path, since, order)?.filter(is_past))
    }

    pub fn read(&self, entry: Option<Entry>) -> Result<Vec<u8>> {
        match entry.and_then(|entry| self.made.get(&entry.hash)) {
            Some(made) => Ok(made.clone()),
            None => query::entry_bytes(self.snapshot, entry),
        }
    }

    /// An entry of the same kind as `like` that holds these bytes.
    pub fn make(&mut self, bytes: Vec<u8>, like: Entry) -> Entry {
        let hash = ContentHash::of(&bytes);
        self.made.insert(hash, bytes);
        Entry { hash, ..like }
    }
}
