//! The engine with the lock held, which adds states and commits.

use std::sync::Arc;

use anyhow::Result;

use super::budget;
use crate::engine::project::{self, Engine, Settings};
use crate::engine::query;
use crate::model::{Edit, Head, State, StateId, Time, TurnId, digest};
use crate::store::{self, Order, Snapshot, Writer, tables};

/// A manifest is stored once this many edits, or half the tree's worth, have gathered.
const EDITS_PER_MANIFEST: u64 = 2000;

/// Holds the lock and the rows that wait to be written. It can commit several times, and keeps the
/// lock until it is dropped. `begin` makes one.
pub struct Transaction<'e> {
    pub engine: &'e Engine,
    /// The settings as they were when the lock was taken.
    pub settings: Arc<Settings>,
    /// The head, which is stored at the next commit.
    pub head: Head,
    pub writer: Writer<'e>,
    has_updated_backup: bool,
}

impl<'e> Transaction<'e> {
    pub(super) fn new(engine: &'e Engine, writer: Writer<'e>, head: Head) -> Self {
        Self { engine, settings: engine.settings(), head, writer, has_updated_backup: false }
    }

    /// Returns the history as this transaction sees it, with its pending rows.
    pub fn snapshot(&self) -> &Snapshot {
        self.writer.snapshot()
    }

    /// Returns the time by the engine's clock.
    pub fn now(&self) -> Time {
        self.engine.now()
    }

    /// Makes all that is pending durable.
    pub fn commit(&mut self) -> Result<()> {
        self.commit_and(|| ())
    }

    /// Commits, and calls `on_durable` as soon as that is done, before the backup is updated.
    pub(super) fn commit_and(&mut self, on_durable: impl FnOnce()) -> Result<()> {
        if self.writer.snapshot().cell(tables::HEAD)?.as_ref() != Some(&self.head) {
            self.writer.set(tables::HEAD, &self.head)?;
        }
        self.writer.commit()?;
        on_durable();
        // A first snapshot alone is not worth writing outside the project for.
        let has_begun = self.head.state > StateId::FIRST || self.head.next_turn > TurnId(1);
        if has_begun && !self.has_updated_backup {
            self.has_updated_backup = true;
            project::update_backup(self.engine);
        }
        Ok(())
    }

    /// Returns the state that these edits lead to from the current one.
    pub(super) fn next_state(&self, edits: Vec<Edit>) -> State {
        State {
            id: self.head.state.next(),
            parent: Some(self.head.state),
            branch: self.head.branch.clone(),
            time: self.now(),
            unwatched_since: None,
            git: self.engine.git_head(),
            edits,
        }
    }

    /// Stores `state` and makes it the current one. The directories' rows must match it already.
    pub(super) fn add_state(&mut self, state: &State) -> Result<()> {
        self.writer.put(tables::STATES, &state.id, state)?;
        for edit in &state.edits {
            let path_digest = digest(&[edit.path.as_bytes()]);
            self.writer.put(tables::FILE_STATES, &(path_digest, state.id), &())?;
            budget::charge_edit(&mut self.writer, edit)?;
            if edit.after.entry().is_some() {
                self.head.files += 1;
            }
            if edit.before.entry().is_some() {
                self.head.files = self.head.files.saturating_sub(1);
            }
        }
        self.head.state = state.id;
        self.head.time = state.time;
        self.head.edits_since_manifest += state.edits.len() as u64;
        if self.head.edits_since_manifest >= EDITS_PER_MANIFEST.max(self.head.files / 2) {
            self.put_manifest()?;
        }
        Ok(())
    }

    /// Stores the current tree, and returns how many files it has.
    pub(super) fn put_manifest(&mut self) -> Result<u64> {
        let tree = query::current_tree(self.snapshot())?;
        let bytes = postcard::to_stdvec(&tree)?;
        let previous =
            self.snapshot().rows(tables::MANIFESTS, .., Order::Descending)?.next().transpose()?;
        let hash = store::put_blob(&self.writer, &bytes, previous.map(|(_, hash)| hash))?;
        self.head.edits_since_manifest = 0;
        self.writer.put(tables::MANIFESTS, &self.head.state, &hash)?;
        Ok(tree.len() as u64)
    }
}
