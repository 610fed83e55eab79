//! Finds the turn that each event belongs to, has `attribution` fold it in, and stores the result.

use std::path::Path;

use anyhow::Result;

use super::sessions;
use super::transaction::Transaction;
use crate::engine::attribution::{self, ProjectFiles, Reporting};
use crate::engine::project::{self, Location};
use crate::engine::query::{self, session_key};
use crate::model::{
    Edit, Event, EventKind, EventSource, ProjectPath, StateId, Time, Turn, TurnId, digest,
};
use crate::store::{Order, Snapshot, Store, tables};

/// Takes events into their turns, and returns the time from which edits may have another owner
/// because of them. The `unsaved` edits are those of the state that is about to be added.
pub(super) fn ingest_events(
    tx: &mut Transaction,
    events: &[Event],
    unsaved: &[Edit],
) -> Result<Option<Time>> {
    let mut earliest: Option<Time> = None;
    for event in events {
        let reporting = sessions::update_last_seen(tx, event)?;
        if let Some(since) = ingest_event(tx, event, reporting, unsaved)? {
            earliest = Some(earliest.map_or(since, |earliest| earliest.min(since)));
        }
    }
    Ok(earliest)
}

/// Takes one event into its turn. Returns `None` if that changes no turn.
fn ingest_event(
    tx: &mut Transaction,
    event: &Event,
    reporting: Reporting,
    unsaved: &[Edit],
) -> Result<Option<Time>> {
    if event.kind == EventKind::Heard {
        return Ok(None);
    }
    let keys = TurnKeys::of(event);
    let stored = find_turn(tx.snapshot(), event, &keys)?;
    let mut turn = match &stored {
        Some(stored) => stored.clone(),
        None if attribution::can_start_turn(&event.kind) => start_turn(tx, event)?,
        None => return Ok(None),
    };
    // A key stays with its turn, unless a new turn or new work for a subagent takes it over.
    let takes_keys_over = stored.is_none() || event.kind == EventKind::SubagentStarted;
    for key in [keys.turn, keys.prompt_record, keys.subagent].into_iter().flatten() {
        if takes_keys_over || tx.snapshot().get(tables::TURN_NAMES, &key)?.is_none() {
            tx.writer.put(tables::TURN_NAMES, &key, &turn.id)?;
        }
    }

    let location = tx.engine.location();
    let files = RecordedFiles { location, snapshot: tx.snapshot(), unsaved };
    let Some(since) = attribution::fold(&mut turn, event, reporting, &files)? else {
        return Ok(None);
    };
    if turn.prompts.is_empty() {
        turn.prompts = prompts_in_parent(location, event, &keys).unwrap_or_default();
    }
    if stored.as_ref() == Some(&turn) {
        return Ok(None);
    }
    put_turn(tx, stored.as_ref(), &turn)?;
    Ok(Some(since))
}

/// Holds digests of the ids by which an event can be tied to a turn.
struct TurnKeys {
    turn: Option<u64>,
    /// The id of a prompt's record, which is all that a forked session keeps of the prompt.
    prompt_record: Option<u64>,
    subagent: Option<u64>,
}

impl TurnKeys {
    fn of(event: &Event) -> Self {
        let key = |session: &str, kind: &str, id: &str| {
            digest(&[&event.agent, session, kind, id].map(str::as_bytes))
        };
        let record = match &event.kind {
            EventKind::Prompt { record, .. } => record.as_ref(),
            _ => None,
        };
        Self {
            turn: event.turn.as_ref().map(|id| key(&event.session, "turn", id)),
            prompt_record: record.map(|id| key("", "record", id)),
            subagent: event.subagent.as_ref().map(|id| key(&event.session, "subagent", id)),
        }
    }
}

/// Returns the stored turn that an event belongs to, if there is one.
fn find_turn(snapshot: &Snapshot, event: &Event, keys: &TurnKeys) -> Result<Option<Turn>> {
    let mut surest_key = keys.prompt_record;
    // A hook names the turn that is current, while a subagent may be working for an earlier one.
    if event.source != EventSource::Transcript && event.kind != EventKind::SubagentStarted {
        surest_key = surest_key.or(keys.subagent);
    }
    if let Some(key) = surest_key
        && let Some(turn) = turn_with_key(snapshot, key)?
    {
        return Ok(Some(turn));
    }
    let turn = match keys.turn {
        Some(key) => turn_with_key(snapshot, key)?,
        None => latest_turn_by(snapshot, event)?,
    };
    let EventKind::Prompt { text, .. } = &event.kind else { return Ok(turn) };
    Ok(turn.filter(|turn| attribution::is_prompt_of(turn, event, text)))
}

fn turn_with_key(snapshot: &Snapshot, key: u64) -> Result<Option<Turn>> {
    let Some(id) = snapshot.get(tables::TURN_NAMES, &key)? else { return Ok(None) };
    query::get_turn(snapshot, id).map(Some)
}

/// Returns the last turn of the event's session to start by the event's time.
fn latest_turn_by(snapshot: &Snapshot, event: &Event) -> Result<Option<Turn>> {
    let session = session_key(&event.agent, &event.session);
    let range = (session, Time(0), TurnId(0))..=(session, event.time, TurnId(u64::MAX));
    let Some(row) = snapshot.rows(tables::SESSION_TURNS, range, Order::Descending)?.next() else {
        return Ok(None);
    };
    let ((_, _, id), ()) = row?;
    query::get_turn(snapshot, id).map(Some)
}

/// Returns the prompts that the parent project has for the event's turn. An agent can move to a
/// worktree, or send a subagent there, after the parent heard its prompt.
fn prompts_in_parent(location: &Location, event: &Event, keys: &TurnKeys) -> Option<Vec<String>> {
    let parent = project::parent_project(location)?;
    let store = Store::open(&parent.store_dirs).ok()?;
    let turn = find_turn(&store.read().ok()?, event, keys).ok().flatten()?;
    Some(turn.prompts)
}

/// Returns a new turn for the event, and stores what that does to the session's previous one.
fn start_turn(tx: &mut Transaction, event: &Event) -> Result<Turn> {
    let stored_previous = latest_turn_by(tx.snapshot(), event)?;
    let mut previous = stored_previous.clone();
    let turn = attribution::start_turn(tx.head.next_turn, event, previous.as_mut());
    tx.head.next_turn.0 += 1;
    if previous != stored_previous
        && let Some(previous) = &previous
    {
        put_turn(tx, stored_previous.as_ref(), previous)?;
    }
    Ok(turn)
}

/// Stores a turn in place of `old`, or as a new one, and keeps its indexes in step.
fn put_turn(tx: &mut Transaction, old: Option<&Turn>, turn: &Turn) -> Result<()> {
    let session = session_key(&turn.agent, &turn.session);
    if let Some(old) = old {
        tx.writer.remove(tables::TURN_ENDS, &(old.active_until(), old.id));
        tx.writer.remove(tables::SESSION_TURNS, &(session, old.started.time, old.id));
    }
    tx.writer.put(tables::TURN_ENDS, &(turn.active_until(), turn.id), &())?;
    tx.writer.put(tables::SESSION_TURNS, &(session, turn.started.time, turn.id), &())?;
    sessions::update_session(tx, turn)?;
    tx.writer.put(tables::TURNS, &turn.id, turn)
}

/// Answers the fold's questions from the disk and the history.
struct RecordedFiles<'a> {
    location: &'a Location,
    snapshot: &'a Snapshot,
    /// The edits of the state that is about to be added.
    unsaved: &'a [Edit],
}

impl ProjectFiles for RecordedFiles<'_> {
    /// Returns the file's own path, and its target's if it is a symlink.
    fn project_paths(&self, path: &Path) -> Vec<ProjectPath> {
        let mut paths = Vec::new();
        paths.extend(self.location.project_path(path));
        if let Ok(target) = dunce::canonicalize(path) {
            paths.extend(self.location.project_path(&target));
        }
        paths.dedup();
        paths
    }

    fn last_edit_time(&self, path: &ProjectPath, by: Time) -> Result<Option<Time>> {
        if let Some(edit) = self.unsaved.iter().find(|edit| edit.path == *path) {
            // If the unsaved edit is later, it may hide the one that is meant.
            return Ok((edit.time <= by).then_some(edit.time));
        }
        for row in query::edits_of(self.snapshot, path, StateId::FIRST, Order::Descending)? {
            let (_, edit) = row?;
            if edit.time <= by {
                return Ok(Some(edit.time));
            }
        }
        Ok(None)
    }
}
