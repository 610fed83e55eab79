//! Keeps track of when each agent and each of its sessions was last heard from.

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::attribution::Reporting;
use crate::engine::query::session_key;
use crate::model::{Event, EventKind, EventSource, Session, Turn};
use crate::store::tables::{LAST_SEEN, SESSIONS};

/// Notes that an agent was heard from, and returns how much it is known to report.
pub(super) fn update_last_seen(tx: &mut Transaction, event: &Event) -> Result<Reporting> {
    let mut last_seen = tx.snapshot().get(LAST_SEEN, &event.agent)?.unwrap_or_default();
    if event.source == EventSource::Transcript {
        last_seen.by_transcript = last_seen.by_transcript.max(Some(event.time));
        last_seen.reports_tools = true;
    } else {
        last_seen.by_hook = last_seen.by_hook.max(Some(event.time));
        last_seen.reports_tools |=
            matches!(event.kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_));
    }
    tx.writer.put(LAST_SEEN, &event.agent, &last_seen)?;
    Ok(if last_seen.reports_tools { Reporting::Tools } else { Reporting::TurnsOnly })
}

/// Lists the session that a turn is part of, as heard from no earlier than the turn was.
pub(super) fn update_session(tx: &mut Transaction, turn: &Turn) -> Result<()> {
    let key = session_key(&turn.agent, &turn.session);
    let stored = tx.snapshot().get(SESSIONS, &key)?;
    if stored.is_some_and(|session| session.last_heard >= turn.last_heard) {
        return Ok(());
    }
    let session = Session {
        agent: turn.agent.clone(),
        id: turn.session.clone(),
        last_heard: turn.last_heard,
    };
    tx.writer.put(SESSIONS, &key, &session)
}
