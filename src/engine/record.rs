//! Bringing the history up to date with the disk and with what the agents have said.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::recorder::Recorder;
use super::spool::{Checkpoint, Message};
use super::{Engine, Observer, Request, Scope, Spool, WatcherInfo};
use crate::model::{Cause, Change, Edit, Event, ProjectPath, Source, StateId, Time};
use crate::store::tables;

/// How long a live watcher gets to answer before this process does the work itself.
const WATCHER_PATIENCE: Duration = Duration::from_millis(700);

/// Which of some files to read.
#[derive(Clone, Debug, PartialEq)]
pub enum Which {
    All,
    These(BTreeSet<PathBuf>),
}

impl Default for Which {
    fn default() -> Self {
        Self::These(BTreeSet::new())
    }
}

impl Which {
    pub fn add(&mut self, path: PathBuf) {
        if let Self::These(paths) = self {
            paths.insert(path);
        }
    }
}

/// What may have changed since the last record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Look {
    pub scope: Scope,
    /// Spooled requests. Every edit made before one was posted must be in `scope`.
    pub requests: Which,
    pub transcripts: Which,
    /// Nobody was watching until now.
    pub is_catch_up: bool,
    /// Forget the rules of ignore files that have vanished.
    pub drop_lost_rules: bool,
}

impl Look {
    pub fn everything() -> Self {
        let (requests, transcripts) = (Which::All, Which::All);
        Self { scope: Scope::Everything, requests, transcripts, ..Self::default() }
    }

    pub fn catch_up() -> Self {
        Self { is_catch_up: true, ..Self::everything() }
    }
}

pub struct Recorded {
    /// The new state, if any file differed.
    pub state: Option<StateId>,
    pub files: usize,
    /// The space that each modified file's new version took; zero if that is little.
    pub costs: Vec<(ProjectPath, u64)>,
    /// The history's count of scans that found new folders, before and after this one.
    pub layout: (u64, u64),
}

impl Engine {
    /// Makes sure that everything on disk now is recorded: by a live watcher, which pays only for
    /// the files that changed, or else by a scan.
    pub fn catch_up(&self) -> Result<()> {
        self.report(&[])
    }

    /// Records what is pending on disk and then takes in `events`, so that they are an exact boundary.
    pub fn report(&self, events: &[Event]) -> Result<()> {
        self.submit(Message { events: events.to_vec(), ..Message::default() })
    }

    /// Catches up and closes the newest change, if it is newer than the last checkpoint.
    pub fn checkpoint(&self, message: Option<String>) -> Result<Option<Change>> {
        let last = self.history()?.head()?.checkpointed;
        self.submit(Message { checkpoint: Some(Checkpoint { message }), ..Message::default() })?;
        let history = self.history()?;
        Ok(Some(history.change_at(history.head()?.checkpointed)?)
            .filter(|change| is_open(change, last)))
    }

    /// Keeps whydid's own edits of the agents' files out of the user's bursts of edits.
    pub fn as_one_change<T>(&self, edit: impl FnOnce() -> Result<T>) -> Result<T> {
        self.checkpoint(None)?;
        let outcome = edit();
        self.checkpoint(None)?;
        outcome
    }

    fn submit(&self, message: Message) -> Result<()> {
        let watcher = self.location.watcher();
        let post = || Spool::of(&self.location).post_message(&message).ok();
        // A failure to ask only means doing the work here, which reports the cause better.
        match watcher.as_ref().is_some_and(WatcherInfo::is_listening).then(post).flatten() {
            Some(request) => self.record_unless_answered(watcher, Some(request), None),
            None => self.record_unless_answered(watcher, None, Some(message)),
        }
    }

    /// Returns once a spooled request has been recorded, by the watcher or else by this process.
    pub fn see_to(&self, request: Request) -> Result<()> {
        self.record_unless_answered(self.location.watcher(), Some(request), None)
    }

    fn record_unless_answered(
        &self,
        watcher: Option<WatcherInfo>,
        request: Option<Request>,
        own: Option<Message>,
    ) -> Result<()> {
        let request = request.filter(|_| watcher.as_ref().is_some_and(WatcherInfo::is_listening));
        if !request.is_some_and(|request| request.is_answered_within(WATCHER_PATIENCE)) {
            let is_catch_up = watcher.is_none_or(|watcher| !watcher.ready);
            self.record_with(&Look { is_catch_up, ..Look::everything() }, &(), own)?;
        }
        *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        Ok(())
    }

    /// Looks at the disk in this process. Once this returns, what it saw survives a crash.
    pub fn record(&self, look: &Look, observer: &dyn Observer) -> Result<Recorded> {
        self.record_with(look, observer, None)
    }

    fn record_with(
        &self,
        look: &Look,
        observer: &dyn Observer,
        own: Option<Message>,
    ) -> Result<Recorded> {
        let mut recorder = self.recorder()?;
        let spool = Spool::of(&self.location);
        // Listed before the scan, so that the scan sees every edit that came before a request.
        let requests = spool.requests(&look.requests);
        let layout = recorder.head.layout;
        let (moves, mut scope) = (recorder.git_moves()?, look.scope.clone());
        moves
            .paths()
            .chain(&recorder.check_displaced(&look.scope)?)
            .for_each(|path| scope.add(path));
        let edits = recorder.scan(&scope, observer, look.drop_lost_rules)?;
        let (files, costs) = (edits.len(), recorder.costs(&edits));

        let mut events = recorder.read_transcripts(&look.transcripts)?;
        let mut checkpoints = Vec::new();
        for message in requests.iter().map(|request| request.message()).chain(own) {
            events.extend(message.events);
            checkpoints.extend(message.checkpoint);
            if let Some(report) = message.route {
                recorder.note_route(report)?;
            }
        }
        recorder.mask_forgotten(&mut events)?;
        recorder.mask_forgotten(checkpoints.iter_mut().filter_map(|it| it.message.as_mut()))?;
        events.iter_mut().for_each(|event| event.kind.clip_text());
        events.sort_by_key(|event| event.time);
        if let Some(since) = recorder.take_in(&events, &edits)? {
            recorder.relabel(since)?;
        }
        let state = recorder.save(edits, look.is_catch_up)?;
        recorder.label_git_moves(&moves)?;
        for event in events.iter().filter(|event| event.source != Source::Transcript) {
            recorder.head.boundary = recorder.head.boundary.max(event.time.min(Time::now()));
            recorder.head.burst = recorder.head.burst.filter(|_| !event.kind.bounds_turn());
        }
        checkpoints.into_iter().try_for_each(|checkpoint| recorder.close_change(checkpoint))?;
        recorder.commit_and(|| requests.into_iter().for_each(Request::answer))?;
        Ok(Recorded { state, files, costs, layout: (layout, recorder.head.layout) })
    }

    /// Notes that the watcher saw everything until `time`, so that a later gap is measured from then.
    pub fn watched_until(&self, time: Time) -> Result<()> {
        let mut recorder = self.recorder()?;
        recorder.head.boundary = recorder.head.boundary.max(time);
        recorder.commit()
    }
}

/// Whether a checkpoint can close this change, given the state at the last one.
fn is_open(change: &Change, checkpointed: StateId) -> bool {
    change.last_state() > checkpointed && !matches!(change.cause, Cause::Operation(_))
}

impl Recorder<'_> {
    fn close_change(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let newest = self.nth_change(1)?.filter(|change| is_open(change, self.head.checkpointed));
        if let (Some(change), Some(message)) = (newest, checkpoint.message) {
            self.put(
                tables::CHANGES,
                &change.id,
                &Change { message: Some(message), ..change.clone() },
            )?;
        }
        (self.head.burst, self.head.checkpointed) = (None, self.head.state);
        Ok(())
    }

    /// Labels what a scan found and adds it as a state, if it found anything.
    pub(super) fn save(&mut self, edits: Vec<Edit>, is_catch_up: bool) -> Result<Option<StateId>> {
        if edits.is_empty() {
            return Ok(None);
        }
        let mut state = self.next_state(edits);
        state.unwatched_since = is_catch_up.then_some(self.head.time.max(self.head.boundary));
        self.label(&mut state)?;
        self.add_state(&state)?;
        Ok(Some(state.id))
    }
}
