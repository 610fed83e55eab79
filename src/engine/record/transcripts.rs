//! Follows the agents' transcripts from where they were last read.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::request::PathSet;
use super::transaction::Transaction;
use super::{forgotten, routes};
use crate::agents;
use crate::agents::log::{Log, LogFile, LogUpdate};
use crate::engine::project::{self, Engine, Location};
use crate::engine::query;
use crate::model::{Event, EventKind, TextDigest, Time, TranscriptCursor, digest};
use crate::store::tables::{CURSORS, DROPPED_BEFORE};
use crate::store::{Order, Snapshot, Writer};

/// How far back a turn is looked for that still has the reply in a cursor.
const RECENT_REPLY: Duration = Duration::from_secs(3600);

/// Returns the events that the selected transcripts have gained, and stores their cursors and routes.
pub(super) fn read_transcripts(tx: &mut Transaction, selection: &PathSet) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for (log, file) in list_transcripts(tx.engine, selection, tx.head.started) {
        events.extend(read_transcript(tx, log, &file)?);
    }
    Ok(events)
}

/// Returns the selected transcripts, each with its agent's log. "All" means those that were
/// modified since the history `started`.
fn list_transcripts(
    engine: &Engine,
    selection: &PathSet,
    started: Time,
) -> Vec<(&'static dyn Log, LogFile)> {
    let mut transcripts = Vec::new();
    match selection {
        PathSet::All => {
            let session_roots = project::session_roots(engine.location());
            for log in agents::logs() {
                for dir in log.dirs(engine.user(), &session_roots) {
                    transcripts
                        .extend(log.files(&dir, started).into_iter().map(|file| (log, file)));
                }
            }
        }
        PathSet::These(paths) => {
            for path in paths {
                if let Some(log) = agents::log_containing(path, engine.user())
                    && let Ok(metadata) = path.metadata()
                {
                    transcripts.push((log, LogFile { path: path.clone(), length: metadata.len() }));
                }
            }
        }
    }
    transcripts
}

/// Returns the events that one transcript has gained.
fn read_transcript(tx: &mut Transaction, log: &dyn Log, file: &LogFile) -> Result<Vec<Event>> {
    let engine = tx.engine;
    let key = digest(&[file.path.as_os_str().as_encoded_bytes()]);
    let stored_cursor = tx.snapshot().get(CURSORS, &key)?.unwrap_or_default();
    if !stored_cursor.is_behind(file.length) {
        return Ok(Vec::new());
    }
    let mut cursor = stored_cursor.clone();
    let update =
        log.read(&file.path, &mut cursor, engine.user(), &|dir| is_in_project(engine, dir));
    // An unreadable transcript costs labels, never a record.
    let Ok(LogUpdate { mut events, routes }) = update else { return Ok(Vec::new()) };

    skip_dropped_turns(tx.snapshot(), &mut cursor, &mut events)?;
    forgotten::mask_forgotten(tx.snapshot(), [&mut cursor])?;
    for report in routes {
        routes::add_route_evidence(tx, report)?;
    }
    if cursor != stored_cursor {
        tx.writer.put(CURSORS, &key, &cursor)?;
    }
    // Of the turns that began before the history did, only the last can reach into it.
    let last_old_prompt = events.iter().rposition(|event| {
        event.time < tx.head.started && matches!(event.kind, EventKind::Prompt { .. })
    });
    events.drain(..last_old_prompt.unwrap_or(0));
    Ok(events)
}

/// Returns whether the directory in which a session started belongs to this project.
fn is_in_project(engine: &Engine, dir: &Path) -> bool {
    if dir.exists() {
        Location::find(dir, engine.user()).is_ok_and(|found| found.root == engine.root())
    } else {
        dir.starts_with(engine.root())
    }
}

/// Takes the turns that `gc` has dropped out of what was just read from a transcript. A forked or
/// rewritten transcript tells of old turns again.
fn skip_dropped_turns(
    snapshot: &Snapshot,
    cursor: &mut TranscriptCursor,
    events: &mut Vec<Event>,
) -> Result<()> {
    let Some(cutoff) = dropped_before(snapshot)? else { return Ok(()) };
    events.retain(|event| event.time >= cutoff);
    // The cursor's reply is that of a dropped turn, unless it is new or a recent turn has it.
    let has_new_reply =
        events.iter().any(|event| matches!(event.kind, EventKind::Reply { text: Some(_) }));
    if !has_new_reply && !is_recent_reply(snapshot, cursor.reply_mut(), cutoff)? {
        cursor.reply_mut().clear();
    }
    Ok(())
}

/// Returns whether a turn that was active recently, and since `cutoff`, has this reply.
fn is_recent_reply(snapshot: &Snapshot, reply: &str, cutoff: Time) -> Result<bool> {
    if reply.is_empty() {
        return Ok(false);
    }
    let turns = query::turns_active_since(snapshot, cutoff.max(snapshot.now() - RECENT_REPLY))?;
    Ok(turns.iter().any(|turn| turn.reply.as_deref() == Some(reply)))
}

/// Returns the latest time before which `gc` has dropped the turns.
///
/// A time in the future was set by a wrong clock, and is ignored: it would swallow today's prompts.
fn dropped_before(snapshot: &Snapshot) -> Result<Option<Time>> {
    Ok(snapshot.cell(DROPPED_BEFORE)?.filter(|cutoff| *cutoff <= snapshot.now()))
}

/// Notes that the turns before `time` have been dropped, so that no transcript brings them back.
pub fn note_turns_dropped(tx: &mut Transaction, time: Time) -> Result<()> {
    let earlier_cutoff = dropped_before(tx.snapshot())?.unwrap_or_default();
    tx.writer.set(DROPPED_BEFORE, &time.max(earlier_cutoff))
}

/// Takes each reply that `keep` turns down out of the cursors, and drops the cursors that do not
/// decode, since those may hold any text.
pub fn retain_cursor_replies(tx: &mut Transaction, keep: impl Fn(&str) -> bool) -> Result<()> {
    tx.writer.drop_undecodable(CURSORS)?;
    let cursors = tx.snapshot().rows(CURSORS, .., Order::Ascending)?.collect::<Result<Vec<_>>>()?;
    for (key, mut cursor) in cursors {
        let reply = cursor.reply_mut();
        if !reply.is_empty() && !keep(reply) {
            reply.clear();
            tx.writer.put(CURSORS, &key, &cursor)?;
        }
    }
    Ok(())
}

/// Masks the texts in every cursor, and drops the cursors that do not decode.
pub fn mask_cursors(writer: &mut Writer, texts: &[TextDigest]) -> Result<()> {
    writer.drop_undecodable(CURSORS)?;
    forgotten::mask_rows(writer, CURSORS, texts)
}
