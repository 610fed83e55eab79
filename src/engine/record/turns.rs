//! Folding agents' events into turns. An event that arrives twice, by hook and by transcript, counts once.

use std::time::Duration;

use anyhow::Result;

use super::transaction::Transaction;
use super::{sessions, tool_runs};
use crate::engine::project;
use crate::engine::query::{self, session_key};
use crate::model::{Edit, Event, EventKind, Moment, Source, Time, Turn, TurnId, digest};
use crate::store::{Order, Snapshot, Store, tables};

/// Two reports of a prompt that come this close together are of the same one.
const ECHO: Duration = Duration::from_secs(2);

/// The last turn of the event's session to start by the event's time.
fn turn_before(snapshot: &Snapshot, event: &Event) -> Result<Option<Turn>> {
    let session = session_key(&event.agent, &event.session);
    let range = (session, Time(0), TurnId(0))..=(session, event.time, TurnId(u64::MAX));
    let last = snapshot.rows(tables::SESSION_TURNS, range, Order::Descending)?.next();
    last.map(|row| query::get_turn(snapshot, row?.0.2)).transpose()
}

fn turn_named(snapshot: &Snapshot, name: Option<u64>) -> Result<Option<Turn>> {
    let id = name.map(|name| snapshot.get(tables::TURN_NAMES, &name)).transpose()?.flatten();
    id.map(|id| query::get_turn(snapshot, id)).transpose()
}

/// The turn that an event belongs to, unless it starts one.
fn turn_of(snapshot: &Snapshot, event: &Event, names: &Names) -> Result<Option<Turn>> {
    // A hook tells which turn is current, and a subagent may be working for an earlier one.
    let follows_subagent =
        event.source != Source::Transcript && event.kind != EventKind::SubagentStarted;
    let surest = names.record.or(names.subagent.filter(|_| follows_subagent));
    if let Some(turn) = turn_named(snapshot, surest)? {
        return Ok(Some(turn));
    }
    let turn = if names.turn.is_some() {
        turn_named(snapshot, names.turn)?
    } else {
        turn_before(snapshot, event)?
    };
    let EventKind::Prompt { text, .. } = &event.kind else { return Ok(turn) };
    Ok(turn.filter(|turn| match names.turn {
        // A fork's own first prompt has the id that it gave to its copy of the original.
        Some(_) => turn.session == event.session,
        None => {
            let is_fresh = turn.ended.is_none() && event.time.since(turn.started.time) < ECHO;
            turn.prompts.first() == Some(text) && (is_fresh || turn.started.time == event.time)
        }
    }))
}

/// Digests of the ids by which an event can be tied to a turn.
struct Names {
    turn: Option<u64>,
    /// A prompt's record, which is all that a forked session keeps of it.
    record: Option<u64>,
    subagent: Option<u64>,
}

impl Names {
    fn of(event: &Event) -> Self {
        let name = |scope: &str, kind: &str, id: &String| {
            digest(&[&event.agent, scope, kind, id].map(str::as_bytes))
        };
        let record = match &event.kind {
            EventKind::Prompt { record, .. } => record.as_ref(),
            _ => None,
        };
        Self {
            turn: event.turn.as_ref().map(|id| name(&event.session, "turn", id)),
            record: record.map(|id| name("", "record", id)),
            subagent: event.subagent.as_ref().map(|id| name(&event.session, "subagent", id)),
        }
    }
}

/// Returns the time from which edits may now belong to someone else. The `unsaved` edits are
/// those of the state that is about to be added.
pub fn ingest_events(
    tx: &mut Transaction,
    events: &[Event],
    unsaved: &[Edit],
) -> Result<Option<Time>> {
    let mut earliest = None;
    for event in events {
        let reports_tools = sessions::note_last_seen(tx, event)?;
        let since = fold(tx, event, reports_tools, unsaved)?;
        earliest = earliest.into_iter().chain(since).min();
    }
    Ok(earliest)
}

fn fold(
    tx: &mut Transaction,
    event: &Event,
    reports_tools: bool,
    unsaved: &[Edit],
) -> Result<Option<Time>> {
    let names = Names::of(event);
    let known = turn_of(tx.snapshot(), event, &names)?;
    let mut turn = match (&known, &event.kind) {
        (_, EventKind::Heard)
        | (None, EventKind::Interrupted | EventKind::Reply { text: None }) => return Ok(None),
        (Some(known), _) => known.clone(),
        (None, _) => start_turn(tx, event)?,
    };
    let is_copy = turn.session != event.session || event.time + ECHO < turn.started.time;
    for name in [names.turn, names.record, names.subagent].into_iter().flatten() {
        let is_renamed = known.is_none() || event.kind == EventKind::SubagentStarted;
        if is_renamed || tx.snapshot().get(tables::TURN_NAMES, &name)?.is_none() {
            tx.writer.put(tables::TURN_NAMES, &name, &turn.id)?;
        }
    }
    let is_prompt = matches!(event.kind, EventKind::Prompt { .. });
    if is_copy
        && event.source == Source::Transcript
        && !(is_prompt && turn.session == event.session)
    {
        return Ok(None);
    }

    // A turn or tool that had been given up as silent may turn out to have gone on.
    let mut since = if turn.ended.is_none() { event.time.min(turn.end()) } else { event.time };
    if reports_tools && !std::mem::replace(&mut turn.reports_tools, true) {
        since = since.min(turn.started.time);
    }
    let moment = Moment { time: event.time, source: event.source };
    match &event.kind {
        EventKind::Prompt { text, .. } => add_prompt(&mut turn, text, moment),
        EventKind::ToolStarted(tool) => {
            since = since.min(tool_runs::start_tool(tx, &mut turn, event, tool))
        }
        EventKind::ToolEnded(tool) => {
            since = since.min(tool_runs::end_tool(tx, &mut turn, event, tool, unsaved)?)
        }
        EventKind::Reply { text } => {
            // Cursor reports each passage of its answer, and may work on between them.
            let goes_on =
                event.source == Source::Hook && !turn.interrupted && event.time > turn.end();
            if turn.ended.is_none() || goes_on || event.time < turn.end() && turn.reply.is_none() {
                since = since.min(turn.end());
                turn.ended = Some(moment);
            }
            turn.reply = text.clone().filter(|text| !text.trim().is_empty()).or(turn.reply.take());
        }
        EventKind::Interrupted
            if turn.ended.is_none_or(|end| event.time <= end.time) && turn.reply.is_none() =>
        {
            turn.ended = Some(Moment { time: turn.end().min(event.time), ..moment });
            turn.interrupted = true;
        }
        EventKind::Interrupted | EventKind::SubagentStarted | EventKind::Heard => {}
    }
    if turn.ended.is_none() {
        turn.last_heard = turn.last_heard.max(event.time);
    }
    if turn.prompts.is_empty() {
        turn.prompts = prompts_in_parent(tx, event, &names).unwrap_or_default();
    }
    if known.as_ref() == Some(&turn) {
        return Ok(None);
    }
    put_turn(tx, known.as_ref(), &turn)?;
    Ok(Some(since))
}

/// An agent can move to a worktree, or send a subagent there, after the parent project heard its prompt.
fn prompts_in_parent(tx: &Transaction, event: &Event, names: &Names) -> Option<Vec<String>> {
    let parent = Store::open(&project::parent_project(tx.engine.location())?.folders).ok()?;
    Some(turn_of(&parent.read().ok()?, event, names).ok()??.prompts)
}

/// A session runs one turn at a time, so this also ends the one before.
fn start_turn(tx: &mut Transaction, event: &Event) -> Result<Turn> {
    let started = Moment { time: event.time, source: event.source };
    let mut queued = Vec::new();
    if let Some(old) = turn_before(tx.snapshot(), event)?.filter(|_| event.subagent.is_none()) {
        let ended = old.ended.or(Some(Moment { time: old.end().min(event.time), ..started }));
        let mut before = Turn { ended, queued: Vec::new(), ..old.clone() };
        // Claude Code announces a queued prompt as it is typed, and not again when its turn comes.
        if !matches!(&event.kind, EventKind::Prompt { text, .. } if !old.queued.contains(text)) {
            before.prompts.retain(|prompt| !old.queued.contains(prompt));
            queued.clone_from(&old.queued);
        }
        put_turn(tx, Some(&old), &before)?;
    }
    let id = tx.head.next_turn;
    tx.head.next_turn.0 += 1;
    Ok(Turn {
        id,
        agent: event.agent.clone(),
        session: event.session.clone(),
        prompts: queued.clone(),
        queued,
        reply: None,
        started,
        // Nothing will report the end of a turn that is known only through its subagent.
        ended: event.subagent.as_ref().map(|_| started),
        interrupted: false,
        last_heard: event.time,
        reports_tools: false,
        tools: Vec::new(),
        changes: Vec::new(),
    })
}

pub fn put_turn(tx: &mut Transaction, old: Option<&Turn>, turn: &Turn) -> Result<()> {
    let session = session_key(&turn.agent, &turn.session);
    if let Some(old) = old {
        tx.writer.remove(tables::TURN_ENDS, &(old.active_until(), old.id));
        tx.writer.remove(tables::SESSION_TURNS, &(session, old.started.time, old.id));
    }
    tx.writer.put(tables::TURN_ENDS, &(turn.active_until(), turn.id), &())?;
    tx.writer.put(tables::SESSION_TURNS, &(session, turn.started.time, turn.id), &())?;
    sessions::note_session(tx, turn)?;
    tx.writer.put(tables::TURNS, &turn.id, turn)
}

fn add_prompt(turn: &mut Turn, text: &String, moment: Moment) {
    let settled = turn.prompts.len().saturating_sub(turn.queued.len());
    // A hook and a transcript can word one prompt differently, as when it holds a picture.
    let is_reworded = settled > 0
        && moment.source != turn.started.source
        && moment.time.since(turn.started.time) < ECHO;
    let is_from_transcript = moment.source == Source::Transcript;
    if is_from_transcript && turn.queued.contains(text) {
        turn.queued.retain(|queued| queued != text);
    } else if turn.prompts.contains(text) || is_reworded {
        // Known already.
    } else if is_from_transcript || turn.prompts.is_empty() {
        turn.prompts.insert(settled, text.clone());
    } else {
        turn.prompts.push(text.clone());
        turn.queued.push(text.clone());
    }
    if moment.time < turn.started.time {
        turn.started.time = moment.time;
    }
}
