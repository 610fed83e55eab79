//! Reading states and the trees at them.

use std::collections::BTreeMap;
use std::ops::Bound;

use anyhow::{Context, Result};

use super::History;
use crate::model::{ContentHash, Edit, Head, ProjectPath, Slot, State, StateId, Tree, digest};
use crate::store::{Order, tables};

impl History {
    pub fn head(&self) -> Result<Head> {
        self.cell(tables::HEAD)?
            .context("the first snapshot is not finished\nhint: run `whydid init` to finish it")
    }

    pub fn state(&self, id: StateId) -> Result<State> {
        self.get(tables::STATES, &id)?.with_context(|| format!("there is no state {id}"))
    }

    /// The states after `from` in time, up to and including `to`.
    pub fn states_between(
        &self,
        from: StateId,
        to: StateId,
    ) -> Result<impl Iterator<Item = Result<State>>> {
        let range = (Bound::Excluded(from), Bound::Included(to));
        Ok(self.rows(tables::STATES, range, Order::Ascending)?.map(|row| Ok(row?.1)))
    }

    /// Every edit of one path in the states after `from`, by whomever.
    pub fn edits_of(
        &self,
        path: &ProjectPath,
        from: StateId,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(StateId, Edit)>>> {
        let key = digest(&[path.as_bytes()]);
        let ids =
            self.rows(tables::FILE_STATES, (key, from.next())..=(key, StateId(u64::MAX)), order)?;
        let edit = |id| Ok(self.state(id)?.edit_of(path).map(|edit| (id, edit.clone())));
        Ok(ids.filter_map(move |row| row.and_then(|((_, id), ())| edit(id)).transpose()))
    }

    /// One path at one state.
    pub fn slot_at(&self, path: &ProjectPath, state: StateId) -> Result<Slot> {
        match self.edits_of(path, state, Order::Ascending)?.next().transpose()? {
            Some((_, next)) => Ok(next.before),
            None => self.present().slot(path),
        }
    }

    /// The paths that differ between two states, as at `from` and as at `to`. It costs what was
    /// edited between them, whatever the tree's size.
    pub fn differences(
        &self,
        from: StateId,
        to: StateId,
    ) -> Result<BTreeMap<ProjectPath, (Slot, Slot)>> {
        let mut slots = BTreeMap::new();
        for state in self.states_between(from.min(to), from.max(to))? {
            for edit in state?.edits {
                slots.entry(edit.path).or_insert((edit.before, edit.after)).1 = edit.after;
            }
        }
        slots.retain(|_, (earlier, later)| earlier != later);
        if from > to {
            slots.values_mut().for_each(|(earlier, later)| std::mem::swap(earlier, later));
        }
        Ok(slots)
    }

    pub(super) fn manifest(&self, hash: ContentHash) -> Result<Tree> {
        Ok(postcard::from_bytes(&self.content(hash)?)?)
    }

    /// Every recorded file at a state.
    pub fn tree_at(&self, state: StateId) -> Result<Tree> {
        let nearest =
            self.rows(tables::MANIFESTS, ..=state, Order::Descending)?.next().transpose()?;
        let stored = nearest.and_then(|(at, hash)| Some((at, self.manifest(hash).ok()?)));
        // Without its manifest, a tree can still be reached backwards from the present.
        let (start, mut tree): (_, Tree) = match stored {
            Some(stored) => stored,
            None => (self.head()?.state, self.present_tree()?),
        };
        for (path, (_, slot)) in self.differences(start, state)? {
            match slot.entry() {
                Some(entry) => tree.insert(path, entry),
                None => tree.remove(&path),
            };
        }
        Ok(tree)
    }
}
