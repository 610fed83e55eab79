//! Agents and their sessions: who has been heard from, and what each session did.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::{changes, turns};
use crate::agents::setup::{AGENTS, Agent};
use crate::engine::project::Engine;
use crate::model::{Cause, Change, Session, Time, Turn, TurnId, digest};
use crate::store::tables::{self, HEARD};
use crate::store::{Heard, Order, Snapshot};

#[derive(Clone, Debug, PartialEq)]
pub struct AgentStatus {
    pub name: String,
    /// `None` for a tool that calls a hook by itself.
    pub agent: Option<Agent>,
    /// Whether whydid's hooks are in its hook file, or why that cannot be told.
    pub connected: Result<bool, String>,
    pub heard: Heard,
}

impl AgentStatus {
    /// Its hooks are in place and have never run, most likely for want of approval.
    pub fn is_silent(&self) -> bool {
        self.connected == Ok(true) && self.heard.by_hook.is_none()
    }
}

/// The changes that name a session's turns and are not undone, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionWork {
    /// What undoing the session takes out.
    pub own: Vec<Change>,
    /// Git moves that it ran, and changes that may be someone else's.
    pub shared: Vec<Change>,
}

pub fn session_key(agent: &str, session: &str) -> u64 {
    digest(&[agent.as_bytes(), session.as_bytes()])
}

/// The agents that whydid can connect to, then any others that it has heard from.
pub fn agent_statuses(engine: &Engine) -> Result<Vec<AgentStatus>> {
    let snapshot = engine.snapshot()?;
    let mut all = Vec::new();
    for agent in AGENTS {
        let name = agent.name.to_owned();
        let heard = snapshot.get(HEARD, &name)?.unwrap_or_default();
        let connected = agent.is_connected(engine.root()).map_err(|error| format!("{error:#}"));
        all.push(AgentStatus { name, agent: Some(agent), connected, heard });
    }
    for row in snapshot.rows(HEARD, .., Order::Ascending)? {
        let (name, heard) = row?;
        if AGENTS.iter().all(|agent| agent.name != name) {
            all.push(AgentStatus { name, agent: None, connected: Ok(false), heard });
        }
    }
    Ok(all)
}

/// The one most recently heard from comes first.
pub fn list_sessions(snapshot: &Snapshot) -> Result<Vec<Session>> {
    let rows = snapshot.rows(tables::SESSIONS, .., Order::Ascending)?;
    let mut sessions = rows.map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
    sessions.sort_by_key(|session| Reverse(session.last_heard));
    Ok(sessions)
}

/// The session with this id, or with an id that starts so. `AGENT:ID` picks among agents.
pub fn find_session(snapshot: &Snapshot, name: &str) -> Result<Session> {
    let sessions = list_sessions(snapshot)?;
    let matching = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
        sessions
            .iter()
            .filter(|session| fits(&session.id) || name.contains(':') && fits(&session.full_name()))
            .collect()
    };
    let mut found = matching(&|id| id == name);
    if found.is_empty() && !name.is_empty() {
        found = matching(&|id| id.starts_with(name));
    }
    match found[..] {
        [session] => Ok(session.clone()),
        [] => bail!("there is no session {name:?}\nhint: `whydid sessions` lists them"),
        _ => {
            let names: Vec<_> = found.iter().take(5).map(|session| session.full_name()).collect();
            bail!(
                "{} sessions match {name:?}\nhint: name one in full: {}",
                found.len(),
                names.join(", ")
            )
        }
    }
}

/// Oldest first, including those that changed nothing.
pub fn session_turns(snapshot: &Snapshot, session: &Session) -> Result<Vec<Turn>> {
    let key = session_key(&session.agent, &session.id);
    let range = (key, Time(0), TurnId(0))..=(key, Time(u64::MAX), TurnId(u64::MAX));
    snapshot
        .rows(tables::SESSION_TURNS, range, Order::Ascending)?
        .map(|row| turns::get_turn(snapshot, row?.0.2))
        .collect()
}

pub fn session_work(snapshot: &Snapshot, session: &Session) -> Result<SessionWork> {
    let turns = session_turns(snapshot, session)?;
    let ids = turns.iter().flat_map(|turn| &turn.changes);
    let mut changes =
        ids.map(|id| changes::get_change(snapshot, *id)).collect::<Result<Vec<_>>>()?;
    changes.sort_by_key(|change| (change.last_state(), change.id));
    changes.dedup();
    let mut work = SessionWork::default();
    for change in changes {
        let is_own = match &change.cause {
            // A lone candidate shares the edit with the user.
            Cause::Candidates(ids) => {
                ids.len() > 1 && ids.iter().all(|id| turns.iter().any(|turn| turn.id == *id))
            }
            cause => matches!(cause, Cause::Turn(_)),
        };
        if changes::undone_by(snapshot, &change)?.is_none() {
            if is_own { &mut work.own } else { &mut work.shared }.push(change);
        }
    }
    Ok(work)
}
