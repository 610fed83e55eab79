//! Keeping what hooks and transcripts have shown of each session's route.

use std::collections::HashSet;

use anyhow::Result;

use super::recorder::Recorder;
use super::sessions::session_key;
use super::{Engine, History};
use crate::model::{RouteEvidence, RouteReport, Turn};
use crate::store::tables::ROUTES;
use crate::store::{Order, Store, tables};

impl Engine {
    /// Returns what is known of the route of a turn's session, which may be nothing.
    pub fn route_evidence(&self, history: &History, turn: &Turn) -> Result<RouteEvidence> {
        let key = session_key(&turn.agent, &turn.session);
        let mut evidence = history.get(ROUTES, &key)?.unwrap_or_default();
        // A worktree hears only of the subagent that works in it. The main checkout knows its session.
        if evidence.accounts.is_empty()
            && evidence.service_settings.is_empty()
            && let Some(parent) = self.location.parent_project()
        {
            let known = || Store::open(&parent.folders)?.read()?.get(ROUTES, &key);
            evidence.merge(known().ok().flatten().unwrap_or_default());
        }
        Ok(evidence)
    }
}

impl Recorder<'_> {
    pub(super) fn note_route(&mut self, report: RouteReport) -> Result<()> {
        let key = session_key(&report.agent, &report.session);
        let known = self.get(ROUTES, &key)?.unwrap_or_default();
        let mut merged = known.clone();
        merged.merge(report.evidence);
        if merged != known {
            self.put(ROUTES, &key, &merged)?;
        }
        Ok(())
    }

    /// Drops the routes of sessions that the history no longer lists.
    pub(super) fn drop_unused_routes(&mut self) -> Result<()> {
        let sessions = self.rows(tables::SESSIONS, .., Order::Ascending)?;
        let keys: HashSet<u64> = sessions.map(|row| Ok(row?.0)).collect::<Result<_>>()?;
        self.retain(ROUTES, |key, _| keys.contains(key))
    }
}
