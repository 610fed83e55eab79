//! One pass of recording: scan the disk, take in what the agents have said, label and commit.

use anyhow::Result;

use super::label::{self, Coverage};
use super::request::{PathSet, RecordRequest};
use super::scan::{self, LostRules};
use super::transaction::Transaction;
use super::{
    begin, budget, changes, dir_rows, displaced, forgotten, git_moves, routes, transcripts, turns,
};
use crate::engine::project::{Checkpoint, Engine, Spool, SpoolMessage, SpooledRequest};
use crate::model::{Edit, Entry, Event, EventSource, ProjectPath, Slot, StateId, Time};
use crate::store;
use crate::worktree::{ScanObserver, Scope};

/// Reports what one pass of recording found.
pub struct Recorded {
    /// The new state, if any file differed.
    pub state: Option<StateId>,
    /// How many files differed.
    pub files: usize,
    /// The space that each modified file's new version took; zero if that is little.
    pub costs: Vec<(ProjectPath, u64)>,
    /// The history's count of scans that found new directories, before this pass.
    pub layout_before: u64,
    /// The same count after this pass.
    pub layout_after: u64,
}

/// Looks at the disk in this process. Once this returns, what it saw survives a crash.
pub fn record_disk(
    engine: &Engine,
    request: &RecordRequest,
    observer: &dyn ScanObserver,
) -> Result<Recorded> {
    record_with_message(engine, request, observer, None)
}

/// Works like [`record_disk`], and also takes in a message that is not in the spool.
pub(super) fn record_with_message(
    engine: &Engine,
    request: &RecordRequest,
    observer: &dyn ScanObserver,
    unspooled: Option<SpoolMessage>,
) -> Result<Recorded> {
    let mut tx = begin::begin(engine)?;
    let layout_before = tx.head.layout;
    // They are listed before the scan, so that the scan sees every edit that came before a request.
    let spooled = spooled_requests(engine, &request.requests);

    let git_moves = git_moves::find_git_moves(&tx)?;
    let written_late = displaced::check_displaced(&mut tx, &request.scope)?;
    let mut scope = request.scope.clone();
    for path in git_moves.paths().chain(&written_late) {
        scope.add(path);
    }
    let lost_rules = if request.drop_lost_rules { LostRules::Drop } else { LostRules::Keep };
    let edits = scan::scan_disk(&mut tx, &scope, observer, lost_rules)?;
    let files = edits.len();
    let costs = budget::edit_costs(&tx.writer, &edits);

    let messages = spooled.iter().map(SpooledRequest::message).chain(unspooled);
    let Reports { events, checkpoints } = gather_reports(&mut tx, &request.transcripts, messages)?;
    if let Some(since) = turns::ingest_events(&mut tx, &events, &edits)? {
        label::relabel(&mut tx, since)?;
    }
    let coverage = if request.is_catch_up { Coverage::Unwatched } else { Coverage::Watched };
    let state = label::add_labelled_state(&mut tx, edits, coverage)?;
    git_moves::label_git_moves(&mut tx, &git_moves)?;
    apply_hook_boundaries(&mut tx, &events);
    for checkpoint in checkpoints {
        changes::apply_checkpoint(&mut tx, checkpoint.message)?;
    }

    tx.commit_and(|| {
        for request in spooled {
            request.answer();
        }
    })?;
    Ok(Recorded { state, files, costs, layout_before, layout_after: tx.head.layout })
}

fn spooled_requests(engine: &Engine, selection: &PathSet) -> Vec<SpooledRequest> {
    match selection {
        PathSet::All => Spool::of(engine.location()).requests(),
        PathSet::These(paths) => paths.iter().cloned().filter_map(SpooledRequest::at).collect(),
    }
}

/// Holds what agents and the user have said since the last pass, fit to be stored.
struct Reports {
    /// In the order of their times.
    events: Vec<Event>,
    checkpoints: Vec<Checkpoint>,
}

/// Reads the transcripts and the messages, stores the routes in them, and returns the rest with
/// forgotten texts masked.
fn gather_reports(
    tx: &mut Transaction,
    transcripts: &PathSet,
    messages: impl Iterator<Item = SpoolMessage>,
) -> Result<Reports> {
    let mut events = transcripts::read_transcripts(tx, transcripts)?;
    let mut checkpoints = Vec::new();
    for message in messages {
        events.extend(message.events);
        checkpoints.extend(message.checkpoint);
        if let Some(report) = message.route {
            routes::add_route_evidence(tx, report)?;
        }
    }
    forgotten::mask_forgotten(tx.snapshot(), &mut events)?;
    let names = checkpoints.iter_mut().filter_map(|checkpoint| checkpoint.message.as_mut());
    forgotten::mask_forgotten(tx.snapshot(), names)?;
    for event in &mut events {
        event.kind.clip_text();
    }
    events.sort_by_key(|event| event.time);
    Ok(Reports { events, checkpoints })
}

/// Moves the head's boundary up to the latest hook, and ends the burst of hand edits if a hook began
/// or ended a turn. A transcript's events come after the fact, and bound nothing.
fn apply_hook_boundaries(tx: &mut Transaction, events: &[Event]) {
    for event in events.iter().filter(|event| event.source != EventSource::Transcript) {
        tx.head.boundary = tx.head.boundary.max(event.time.min(tx.now()));
        if event.kind.bounds_turn() {
            tx.head.burst = None;
        }
    }
}

/// Scans just `scope` under a lock that is already held, and adds a state if anything differs. The
/// caller commits.
pub fn record_scope(tx: &mut Transaction, scope: &Scope) -> Result<Option<StateId>> {
    let edits = scan::scan_disk(tx, scope, &(), LostRules::Keep)?;
    label::add_labelled_state(tx, edits, Coverage::Watched)
}

/// Records a version of a file that whydid has read for itself, as a scan would have.
pub fn record_version(
    tx: &mut Transaction,
    path: &ProjectPath,
    before: Option<Entry>,
    entry: Entry,
    bytes: &[u8],
) -> Result<()> {
    if store::is_forgotten(tx.snapshot(), bytes)? {
        return Ok(());
    }
    store::put_blob(&tx.writer, bytes, before.map(|before| before.hash))?;
    let edits = vec![Edit::new(path.clone(), before.into(), Slot::Present(entry), tx.now())];
    dir_rows::apply_edits(tx, &edits)?;
    label::add_labelled_state(tx, edits, Coverage::Watched)?;
    Ok(())
}

/// Notes that the watcher saw everything until `time`, so that a later gap is measured from then.
pub fn watched_until(engine: &Engine, time: Time) -> Result<()> {
    let mut tx = begin::begin(engine)?;
    tx.head.boundary = tx.head.boundary.max(time);
    tx.commit()
}
