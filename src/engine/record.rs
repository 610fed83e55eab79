//! Bringing the history up to date with the disk and with what the agents have said.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::recorder::Recorder;
use super::{Engine, Observer, Request, Scope, Spool};
use crate::model::{Cause, Change, Edit, Event, Source, StateId, Time};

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
        let spool = Spool::of(&self.location);
        if !events.is_empty() {
            return self.see_to(spool.post(events)?);
        }
        let is_listening = self.location.watcher().is_some_and(|watcher| watcher.is_listening());
        // A failure to ask only means doing the work here, which reports the cause better.
        match is_listening.then(|| spool.post(events).ok()).flatten() {
            Some(request) => self.see_to(request),
            None => self.record_unless(|| false),
        }
    }

    /// Returns once a spooled request has been recorded, by the watcher or else by this process.
    pub fn see_to(&self, request: Request) -> Result<()> {
        self.record_unless(|| request.is_answered_within(WATCHER_PATIENCE))
    }

    fn record_unless(&self, watcher_answers: impl FnOnce() -> bool) -> Result<()> {
        let watcher = self.location.watcher();
        if !(watcher.as_ref().is_some_and(|watcher| watcher.is_listening()) && watcher_answers()) {
            let is_catch_up = watcher.is_none_or(|watcher| !watcher.ready);
            self.record(&Look { is_catch_up, ..Look::everything() }, &())?;
        }
        *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        Ok(())
    }

    /// Looks at the disk in this process. Once this returns, what it saw survives a crash.
    pub fn record(&self, look: &Look, observer: &dyn Observer) -> Result<Recorded> {
        let mut recorder = self.recorder()?;
        let spool = Spool::of(&self.location);
        // Listed before the scan, so that the scan sees every edit that came before a request.
        let requests = spool.requests(&look.requests);
        let layout = recorder.head.layout;
        let (moves, mut scope) = (recorder.git_moves()?, look.scope.clone());
        moves.paths().for_each(|path| scope.add(path));
        let edits = recorder.scan(&scope, observer, look.drop_lost_rules)?;
        let files = edits.len();

        let mut events = recorder.read_transcripts(&look.transcripts)?;
        events.extend(requests.iter().flat_map(|request| request.events()));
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
        recorder.commit()?;
        requests.into_iter().for_each(|request| request.answer());
        Ok(Recorded { state, files, layout: (layout, recorder.head.layout) })
    }

    /// Catches up and closes the newest change, if it is newer than the last checkpoint.
    pub fn checkpoint(&self, message: Option<String>) -> Result<Option<Change>> {
        self.catch_up()?;
        let mut recorder = self.recorder()?;
        let is_open = |change: &Change| {
            change.last_state() > recorder.head.checkpointed
                && !matches!(change.cause, Cause::Operation(_))
        };
        let Some(old) = recorder.nth_change(1)?.filter(is_open) else { return Ok(None) };
        let change = Change { message: message.or(old.message.clone()), ..old.clone() };
        if change != old {
            recorder.put_change(Some(&old), &change)?;
        }
        (recorder.head.burst, recorder.head.checkpointed) = (None, recorder.head.state);
        recorder.commit()?;
        Ok(Some(change))
    }

    /// Notes that the watcher saw everything until `time`, so that a later gap is measured from then.
    pub fn watched_until(&self, time: Time) -> Result<()> {
        let mut recorder = self.recorder()?;
        recorder.head.boundary = recorder.head.boundary.max(time);
        recorder.commit()
    }
}

impl Recorder<'_> {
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
