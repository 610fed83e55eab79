//! Bringing the history up to date with the disk and with what the agents have said.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::transaction::Transaction;
use super::{
    begin, budget, displaced, forgotten, git_moves, label, routes, scan, transcripts, turns,
};
use crate::engine::project::{self, Checkpoint, Engine, Message, Request, Spool, WatcherInfo};
use crate::engine::query;
use crate::model::{Cause, Change, Edit, Event, ProjectPath, Source, StateId, Time};
use crate::store::tables;
use crate::worktree::{Observer, Scope};

/// How long a live watcher gets to answer before this process does the work itself.
const WATCHER_PATIENCE: Duration = Duration::from_millis(700);

/// Which of some files to read.
#[derive(Clone, Debug, PartialEq)]
pub enum PathSet {
    All,
    These(BTreeSet<PathBuf>),
}

impl Default for PathSet {
    fn default() -> Self {
        Self::These(BTreeSet::new())
    }
}

impl PathSet {
    pub fn add(&mut self, path: PathBuf) {
        if let Self::These(paths) = self {
            paths.insert(path);
        }
    }
}

/// What may have changed since the last record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordRequest {
    pub scope: Scope,
    /// Spooled requests. Every edit made before one was posted must be in `scope`.
    pub requests: PathSet,
    pub transcripts: PathSet,
    /// Nobody was watching until now.
    pub is_catch_up: bool,
    /// Forget the rules of ignore files that have vanished.
    pub drop_lost_rules: bool,
}

impl RecordRequest {
    pub fn everything() -> Self {
        let (requests, transcripts) = (PathSet::All, PathSet::All);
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

/// Makes sure that everything on disk now is recorded: by a live watcher, which pays only for
/// the files that changed, or else by a scan.
pub fn catch_up(engine: &Engine) -> Result<()> {
    report_events(engine, &[])
}

/// Records what is pending on disk and then takes in `events`, so that they are an exact boundary.
pub fn report_events(engine: &Engine, events: &[Event]) -> Result<()> {
    submit(engine, Message { events: events.to_vec(), ..Message::default() })
}

/// Catches up and closes the newest change, if it is newer than the last checkpoint.
pub fn checkpoint(engine: &Engine, message: Option<String>) -> Result<Option<Change>> {
    let last = query::get_head(&engine.snapshot()?)?.checkpointed;
    submit(engine, Message { checkpoint: Some(Checkpoint { message }), ..Message::default() })?;
    let snapshot = engine.snapshot()?;
    Ok(Some(query::change_at(&snapshot, query::get_head(&snapshot)?.checkpointed)?)
        .filter(|change| is_open(change, last)))
}

/// Keeps whydid's own edits of the agents' files out of the user's bursts of edits.
pub fn as_one_change<T>(engine: &Engine, edit: impl FnOnce() -> Result<T>) -> Result<T> {
    checkpoint(engine, None)?;
    let outcome = edit();
    checkpoint(engine, None)?;
    outcome
}

fn submit(engine: &Engine, message: Message) -> Result<()> {
    let watcher = project::watcher_info(engine.location());
    let post = || Spool::of(engine.location()).post_message(&message).ok();
    // A failure to ask only means doing the work here, which reports the cause better.
    match watcher.as_ref().is_some_and(WatcherInfo::is_listening).then(post).flatten() {
        Some(request) => record_unless_answered(engine, watcher, Some(request), None),
        None => record_unless_answered(engine, watcher, None, Some(message)),
    }
}

/// Returns once a spooled request has been recorded, by the watcher or else by this process.
pub fn wait_recorded(engine: &Engine, request: Request) -> Result<()> {
    record_unless_answered(engine, project::watcher_info(engine.location()), Some(request), None)
}

fn record_unless_answered(
    engine: &Engine,
    watcher: Option<WatcherInfo>,
    request: Option<Request>,
    own: Option<Message>,
) -> Result<()> {
    let request = request.filter(|_| watcher.as_ref().is_some_and(WatcherInfo::is_listening));
    if !request.is_some_and(|request| request.is_answered_within(WATCHER_PATIENCE)) {
        let is_catch_up = watcher.is_none_or(|watcher| !watcher.ready);
        record_with(
            engine,
            &RecordRequest { is_catch_up, ..RecordRequest::everything() },
            &(),
            own,
        )?;
    }
    *engine.caught_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    Ok(())
}

/// Looks at the disk in this process. Once this returns, what it saw survives a crash.
pub fn record_disk(
    engine: &Engine,
    look: &RecordRequest,
    observer: &dyn Observer,
) -> Result<Recorded> {
    record_with(engine, look, observer, None)
}

fn record_with(
    engine: &Engine,
    look: &RecordRequest,
    observer: &dyn Observer,
    own: Option<Message>,
) -> Result<Recorded> {
    let mut tx = begin::begin(engine)?;
    let spool = Spool::of(engine.location());
    // Listed before the scan, so that the scan sees every edit that came before a request.
    let requests = spool.requests(&look.requests);
    let layout = tx.head.layout;
    let (moves, mut scope) = (git_moves::find_git_moves(&tx)?, look.scope.clone());
    moves
        .paths()
        .chain(&displaced::check_displaced(&mut tx, &look.scope)?)
        .for_each(|path| scope.add(path));
    let edits = scan::scan_disk(&mut tx, &scope, observer, look.drop_lost_rules)?;
    let (files, costs) = (edits.len(), budget::edit_costs(&tx, &edits));

    let mut events = transcripts::read_transcripts(&mut tx, &look.transcripts)?;
    let mut checkpoints = Vec::new();
    for message in requests.iter().map(|request| request.message()).chain(own) {
        events.extend(message.events);
        checkpoints.extend(message.checkpoint);
        if let Some(report) = message.route {
            routes::note_route(&mut tx, report)?;
        }
    }
    forgotten::mask_forgotten(tx.snapshot(), &mut events)?;
    forgotten::mask_forgotten(
        tx.snapshot(),
        checkpoints.iter_mut().filter_map(|it| it.message.as_mut()),
    )?;
    events.iter_mut().for_each(|event| event.kind.clip_text());
    events.sort_by_key(|event| event.time);
    if let Some(since) = turns::ingest_events(&mut tx, &events, &edits)? {
        label::relabel(&mut tx, since)?;
    }
    let state = save_edits(&mut tx, edits, look.is_catch_up)?;
    git_moves::label_git_moves(&mut tx, &moves)?;
    for event in events.iter().filter(|event| event.source != Source::Transcript) {
        tx.head.boundary = tx.head.boundary.max(event.time.min(Time::now()));
        tx.head.burst = tx.head.burst.filter(|_| !event.kind.bounds_turn());
    }
    checkpoints.into_iter().try_for_each(|checkpoint| close_change(&mut tx, checkpoint))?;
    tx.commit_and(|| requests.into_iter().for_each(Request::answer))?;
    Ok(Recorded { state, files, costs, layout: (layout, tx.head.layout) })
}

/// Notes that the watcher saw everything until `time`, so that a later gap is measured from then.
pub fn watched_until(engine: &Engine, time: Time) -> Result<()> {
    let mut tx = begin::begin(engine)?;
    tx.head.boundary = tx.head.boundary.max(time);
    tx.commit()
}

/// Whether a checkpoint can close this change, given the state at the last one.
fn is_open(change: &Change, checkpointed: StateId) -> bool {
    change.last_state() > checkpointed && !matches!(change.cause, Cause::Operation(_))
}

fn close_change(tx: &mut Transaction, checkpoint: Checkpoint) -> Result<()> {
    let newest =
        query::nth_change(tx.snapshot(), 1)?.filter(|change| is_open(change, tx.head.checkpointed));
    if let (Some(change), Some(message)) = (newest, checkpoint.message) {
        tx.writer.put(
            tables::CHANGES,
            &change.id,
            &Change { message: Some(message), ..change.clone() },
        )?;
    }
    (tx.head.burst, tx.head.checkpointed) = (None, tx.head.state);
    Ok(())
}

/// Labels what a scan found and adds it as a state, if it found anything.
pub fn save_edits(
    tx: &mut Transaction,
    edits: Vec<Edit>,
    is_catch_up: bool,
) -> Result<Option<StateId>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let mut state = tx.next_state(edits);
    state.unwatched_since = is_catch_up.then_some(tx.head.time.max(tx.head.boundary));
    label::label_state(tx, &mut state)?;
    tx.add_state(&state)?;
    Ok(Some(state.id))
}
