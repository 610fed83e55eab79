//! The engine with the lock held: scanning, and adding states.

use std::io::{self, Read};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anyhow::Result;

use super::settings::Settings;
use super::{Engine, Observer, Scope};
use crate::model::{
    ContentHash, Edit, Folder, Head, ProjectPath, State, StateId, Time, Tree, TurnId, digest,
};
use crate::store::{Order, Writer, tables};
use crate::worktree::{Findings, Memory, Scan};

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
            recorder.settle(&journal, None)?;
        }
        recorder.tidy_side_write()?;
        Ok(recorder)
    }
}

impl<'e> Recorder<'e> {
    pub fn new(engine: &'e Engine, writer: Writer<'e>, head: Head) -> Self {
        Self { engine, settings: engine.settings(), head, writer, has_kept_spare: false }
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.writer.cell(tables::HEAD)?.as_ref() != Some(&self.head) {
            self.writer.set(tables::HEAD, &self.head)?;
        }
        self.writer.commit()?;
        // A first snapshot alone is not worth writing outside the project for.
        let has_begun = self.head.state > StateId::FIRST || self.head.next_turn > TurnId(1);
        if has_begun && !std::mem::replace(&mut self.has_kept_spare, true) {
            self.engine.keep_spare();
        }
        Ok(())
    }

    /// Compares the disk with the folder rows, and changes none.
    pub fn look(
        &self,
        scope: &Scope,
        observer: &dyn Observer,
        drop_lost_rules: bool,
    ) -> Result<Findings> {
        let scan = Scan {
            root: self.engine.root(),
            patterns: &self.settings.patterns,
            global_ignore: self.engine.user.global_ignore,
            max_file_bytes: self.settings.config.max_file_bytes(),
            clock: self.writer.clock(),
            since: self.head.time,
            drop_lost_rules,
            memory: &self.writer,
            observer,
        };
        scan.run(scope)
    }

    /// Brings the folder rows up to date with the disk, and returns how the files differ.
    pub fn scan(
        &mut self,
        scope: &Scope,
        observer: &dyn Observer,
        drop_lost_rules: bool,
    ) -> Result<Vec<Edit>> {
        let mut findings = self.look(scope, observer, drop_lost_rules)?;
        self.head.layout += u64::from(findings.has_new_folders);
        for (path, folder) in findings.folders {
            self.put_folder(&path, folder.as_ref())?;
        }
        let now = Time::now();
        for edit in &mut findings.edits {
            edit.time = edit.time.max(self.head.boundary + Time::TICK).min(now);
        }
        Ok(findings.edits)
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
            self.put_manifest(&self.present_tree()?)?;
        }
        Ok(())
    }

    pub fn put_manifest(&mut self, tree: &Tree) -> Result<()> {
        let previous = self.rows(tables::MANIFESTS, .., Order::Descending)?.next().transpose()?;
        let hash = self.writer.keep(&postcard::to_stdvec(tree)?, previous.map(|(_, hash)| hash))?;
        self.head.edits_since_manifest = 0;
        self.writer.put(tables::MANIFESTS, &self.head.state, &hash)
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

impl Memory for Writer<'_> {
    fn folder(&self, path: &ProjectPath) -> Result<Option<Folder>> {
        self.get(tables::FOLDERS, path)
    }

    fn keep(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>> {
        self.keep_stream(source, size, previous)
    }
}
