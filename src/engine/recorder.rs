//! The engine with the lock held: committing, and adding states.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::Result;

use super::Engine;
use super::settings::Settings;
use crate::model::{Edit, Head, State, StateId, Time, TurnId, digest};
use crate::store::{Order, Writer, tables};

/// A manifest is stored once this many edits, or half the tree's worth, have gathered.
const EDITS_PER_MANIFEST: u64 = 2000;

pub(super) struct Recorder<'e> {
    pub engine: &'e Engine,
    pub settings: Arc<Settings>,
    /// Stored at the next commit.
    pub head: Head,
    writer: Writer<'e>,
    has_kept_spare: bool,
}

impl Engine {
    /// Takes the lock, and first settles any operation whose process died holding it.
    pub(super) fn recorder(&self) -> Result<Recorder<'_>> {
        let writer = self.store.write()?;
        let head = writer.head()?;
        let mut recorder = Recorder::new(self, writer, head);
        recorder.apply_budget()?;
        if let Some(journal) = recorder.cell(tables::JOURNAL)? {
            let rewrite = recorder.rewrite_for(&journal)?;
            recorder.settle(&journal, &rewrite, None)?;
        }
        Ok(recorder)
    }
}

impl<'e> Recorder<'e> {
    pub fn new(engine: &'e Engine, writer: Writer<'e>, head: Head) -> Self {
        Self { engine, settings: engine.settings(), head, writer, has_kept_spare: false }
    }

    pub fn commit(&mut self) -> Result<()> {
        self.commit_and(|| ())
    }

    /// Calls `tell` as soon as the commit is durable.
    pub fn commit_and(&mut self, tell: impl FnOnce()) -> Result<()> {
        if self.writer.cell(tables::HEAD)?.as_ref() != Some(&self.head) {
            self.writer.set(tables::HEAD, &self.head)?;
        }
        self.writer.commit()?;
        tell();
        // A first snapshot alone is not worth writing outside the project for.
        let has_begun = self.head.state > StateId::FIRST || self.head.next_turn > TurnId(1);
        if has_begun && !std::mem::replace(&mut self.has_kept_spare, true) {
            self.engine.keep_spare();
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
        self.put(tables::STATES, &state.id, state)?;
        for edit in &state.edits {
            self.put(tables::FILE_STATES, &(digest(&[edit.path.as_bytes()]), state.id), &())?;
            self.charge(edit)?;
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
        let tree = self.present_tree()?;
        let bytes = postcard::to_stdvec(&tree)?;
        let previous = self.rows(tables::MANIFESTS, .., Order::Descending)?.next().transpose()?;
        let hash = self.writer.keep(&bytes, previous.map(|(_, hash)| hash))?;
        self.head.edits_since_manifest = 0;
        self.writer.put(tables::MANIFESTS, &self.head.state, &hash)?;
        Ok(tree.len() as u64)
    }
}

impl<'e> Deref for Recorder<'e> {
    type Target = Writer<'e>;

    fn deref(&self) -> &Writer<'e> {
        &self.writer
    }
}

impl DerefMut for Recorder<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.writer
    }
}
