//! The engine with the lock held: committing, and adding states.

use std::sync::Arc;

use anyhow::Result;

use super::budget;
use crate::engine::project::{self, Engine, Settings};
use crate::engine::query;
use crate::model::{Edit, Head, State, StateId, Time, TurnId, digest};
use crate::store::{self, Order, Snapshot, Writer, tables};

/// A manifest is stored once this many edits, or half the tree's worth, have gathered.
const EDITS_PER_MANIFEST: u64 = 2000;

pub struct Transaction<'e> {
    pub engine: &'e Engine,
    pub settings: Arc<Settings>,
    /// Stored at the next commit.
    pub head: Head,
    pub writer: Writer<'e>,
    has_kept_spare: bool,
}

impl<'e> Transaction<'e> {
    pub fn new(engine: &'e Engine, writer: Writer<'e>, head: Head) -> Self {
        Self { engine, settings: engine.settings(), head, writer, has_kept_spare: false }
    }

    /// Returns the history as this transaction sees it, with its pending rows.
    pub fn snapshot(&self) -> &Snapshot {
        self.writer.snapshot()
    }

    pub fn commit(&mut self) -> Result<()> {
        self.commit_and(|| ())
    }

    /// Calls `tell` as soon as the commit is durable.
    pub fn commit_and(&mut self, tell: impl FnOnce()) -> Result<()> {
        if self.writer.snapshot().cell(tables::HEAD)?.as_ref() != Some(&self.head) {
            self.writer.set(tables::HEAD, &self.head)?;
        }
        self.writer.commit()?;
        tell();
        // A first snapshot alone is not worth writing outside the project for.
        let has_begun = self.head.state > StateId::FIRST || self.head.next_turn > TurnId(1);
        if has_begun && !std::mem::replace(&mut self.has_kept_spare, true) {
            project::update_backup(self.engine);
        }
        Ok(())
    }

    /// The state that these edits lead to from the present.
    pub fn next_state(&self, edits: Vec<Edit>) -> State {
        State {
            id: self.head.state.next(),
            parent: Some(self.head.state),
            line: self.head.line.clone(),
            time: Time::now(),
            unwatched_since: None,
            git: self.engine.git_head(),
            edits,
        }
    }

    /// Makes `state` the present. The folder rows must match it already.
    pub fn add_state(&mut self, state: &State) -> Result<()> {
        self.writer.put(tables::STATES, &state.id, state)?;
        for edit in &state.edits {
            self.writer.put(
                tables::FILE_STATES,
                &(digest(&[edit.path.as_bytes()]), state.id),
                &(),
            )?;
            budget::charge(self, edit)?;
            let (came, went) = (edit.after.entry().is_some(), edit.before.entry().is_some());
            self.head.files = (self.head.files + u64::from(came)).saturating_sub(went.into());
        }
        (self.head.state, self.head.time) = (state.id, state.time);
        self.head.edits_since_manifest += state.edits.len() as u64;
        if self.head.edits_since_manifest >= EDITS_PER_MANIFEST.max(self.head.files / 2) {
            self.put_manifest()?;
        }
        Ok(())
    }

    /// Stores the present tree, and returns how many files it has.
    pub fn put_manifest(&mut self) -> Result<u64> {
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
