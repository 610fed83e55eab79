use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query::session_key;
use crate::model::{Event, EventKind, Session, Source, Turn};
use crate::store::tables::{self, HEARD};

/// Notes that an agent was heard from. Returns whether it has ever reported its tools.
pub fn note_last_seen(tx: &mut Transaction, event: &Event) -> Result<bool> {
    let mut heard = tx.snapshot().get(HEARD, &event.agent)?.unwrap_or_default();
    let is_transcript = event.source == Source::Transcript;
    let last = if is_transcript { &mut heard.by_transcript } else { &mut heard.by_hook };
    *last = Some(event.time).max(*last);
    heard.reports_tools |=
        is_transcript || matches!(event.kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_));
    tx.writer.put(HEARD, &event.agent, &heard)?;
    Ok(heard.reports_tools)
}

/// Lists the session that a turn is part of.
pub fn note_session(tx: &mut Transaction, turn: &Turn) -> Result<()> {
    let key = session_key(&turn.agent, &turn.session);
    if tx
        .snapshot()
        .get(tables::SESSIONS, &key)?
        .is_none_or(|known| known.last_heard < turn.last_heard)
    {
        let (agent, id) = (turn.agent.clone(), turn.session.clone());
        tx.writer.put(
            tables::SESSIONS,
            &key,
            &Session { agent, id, last_heard: turn.last_heard },
        )?;
    }
    Ok(())
}
