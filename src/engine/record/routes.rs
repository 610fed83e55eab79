//! Keeps what hooks and transcripts have shown of each session's route.

use std::collections::HashSet;

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::project::{self, Engine};
use crate::engine::query::session_key;
use crate::model::{RouteEvidence, RouteReport, Turn};
use crate::store::tables::{self, ROUTES};
use crate::store::{Order, Snapshot, Store};

/// Returns what is known of the route of a turn's session, which may be nothing.
pub fn route_evidence(engine: &Engine, snapshot: &Snapshot, turn: &Turn) -> Result<RouteEvidence> {
    let key = session_key(&turn.agent, &turn.session);
    let mut evidence = snapshot.get(ROUTES, &key)?.unwrap_or_default();
    // A worktree hears only of the subagent that works in it. The main checkout knows its session.
    if evidence.accounts.is_empty()
        && evidence.service_settings.is_empty()
        && let Some(parent) = project::parent_project(engine.location())
    {
        let in_parent =
            Store::open(&parent.store_dirs).and_then(|store| store.read()?.get(ROUTES, &key));
        if let Ok(Some(in_parent)) = in_parent {
            evidence.merge(in_parent);
        }
    }
    Ok(evidence)
}

/// Adds a report's evidence to what is known of its session's route.
pub(super) fn add_route_evidence(tx: &mut Transaction, report: RouteReport) -> Result<()> {
    let key = session_key(&report.agent, &report.session);
    let known = tx.snapshot().get(ROUTES, &key)?.unwrap_or_default();
    let mut merged = known.clone();
    merged.merge(report.evidence);
    if merged != known {
        tx.writer.put(ROUTES, &key, &merged)?;
    }
    Ok(())
}

/// Drops the routes of sessions that the history no longer lists.
pub fn drop_unused_routes(tx: &mut Transaction) -> Result<()> {
    let sessions = tx.snapshot().rows(tables::SESSIONS, .., Order::Ascending)?;
    let keys: HashSet<u64> = sessions.map(|row| row.map(|(key, _)| key)).collect::<Result<_>>()?;
    tx.writer.retain(ROUTES, |key, _| keys.contains(key))
}
