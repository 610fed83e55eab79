//! Agents and their sessions: who has been heard from, and what each session did.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::recorder::Recorder;
use super::{Engine, History};
use crate::agents::setup::{AGENTS, Agent};
use crate::model::{Cause, Change, Event, EventKind, Session, Source, Time, Turn, TurnId, digest};
use crate::store::rows::Heard;
use crate::store::tables::HEARD;
use crate::store::{Order, tables};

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

pub(super) fn session_key(agent: &str, session: &str) -> u64 {
    digest(&[agent.as_bytes(), session.as_bytes()])
}

impl Engine {
    /// The agents that whydid can connect to, then any others that it has heard from.
    pub fn agents(&self) -> Result<Vec<AgentStatus>> {
        let history = self.history()?;
        let mut all = Vec::new();
        for agent in AGENTS {
            let name = agent.name.to_owned();
            let heard = history.get(HEARD, &name)?.unwrap_or_default();
            let connected = agent.is_connected(self.root()).map_err(|error| format!("{error:#}"));
            all.push(AgentStatus { name, agent: Some(agent), connected, heard });
        }
        for row in history.rows(HEARD, .., Order::Ascending)? {
            let (name, heard) = row?;
            if AGENTS.iter().all(|agent| agent.name != name) {
                all.push(AgentStatus { name, agent: None, connected: Ok(false), heard });
            }
        }
        Ok(all)
    }
}

impl History {
    /// The one most recently heard from comes first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let rows = self.rows(tables::SESSIONS, .., Order::Ascending)?;
        let mut sessions = rows.map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
        sessions.sort_by_key(|session| Reverse(session.last_heard));
        Ok(sessions)
    }

    /// The session with this id, or with an id that starts so. `AGENT:ID` picks among agents.
    pub fn find_session(&self, name: &str) -> Result<Session> {
        let sessions = self.sessions()?;
        let matching = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
            sessions
                .iter()
                .filter(|session| {
                    fits(&session.id) || name.contains(':') && fits(&session.full_name())
                })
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
                let names: Vec<_> =
                    found.iter().take(5).map(|session| session.full_name()).collect();
                bail!(
                    "{} sessions match {name:?}\nhint: name one in full: {}",
                    found.len(),
                    names.join(", ")
                )
            }
        }
    }

    /// Oldest first, including those that changed nothing.
    pub fn turns_of(&self, session: &Session) -> Result<Vec<Turn>> {
        let key = session_key(&session.agent, &session.id);
        let range = (key, Time(0), TurnId(0))..=(key, Time(u64::MAX), TurnId(u64::MAX));
        self.rows(tables::SESSION_TURNS, range, Order::Ascending)?
            .map(|row| self.turn(row?.0.2))
            .collect()
    }

    pub fn work_of(&self, session: &Session) -> Result<SessionWork> {
        let turns = self.turns_of(session)?;
        let ids = turns.iter().flat_map(|turn| &turn.changes);
        let mut changes = ids.map(|id| self.change(*id)).collect::<Result<Vec<_>>>()?;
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
            if self.undone_by(&change)?.is_none() {
                if is_own { &mut work.own } else { &mut work.shared }.push(change);
            }
        }
        Ok(work)
    }
}

impl Recorder<'_> {
    /// Notes that an agent was heard from. Returns whether it has ever reported its tools.
    pub(super) fn hear(&mut self, event: &Event) -> Result<bool> {
        let mut heard = self.get(HEARD, &event.agent)?.unwrap_or_default();
        let is_transcript = event.source == Source::Transcript;
        let last = if is_transcript { &mut heard.by_transcript } else { &mut heard.by_hook };
        *last = Some(event.time).max(*last);
        heard.reports_tools |= is_transcript
            || matches!(event.kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_));
        self.put(HEARD, &event.agent, &heard)?;
        Ok(heard.reports_tools)
    }

    /// Lists the session that a turn is part of.
    pub(super) fn note_session(&mut self, turn: &Turn) -> Result<()> {
        let key = session_key(&turn.agent, &turn.session);
        if self.get(tables::SESSIONS, &key)?.is_none_or(|known| known.last_heard < turn.last_heard)
        {
            let (agent, id) = (turn.agent.clone(), turn.session.clone());
            self.put(tables::SESSIONS, &key, &Session { agent, id, last_heard: turn.last_heard })?;
        }
        Ok(())
    }
}
