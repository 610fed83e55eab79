//! Reads agents' sessions, and what each session did.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::{changes, turns, undos};
use crate::model::{Cause, Change, Error, ErrorKind, Hint, Session, Time, Turn, TurnId, digest};
use crate::store::{Order, Snapshot, tables};

/// The most sessions that an error names when several match.
const MAX_NAMED_SESSIONS: usize = 5;

/// Holds the changes that name a session's turns and are not undone, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionWork {
    /// The changes that undoing the session takes out.
    pub own: Vec<Change>,
    /// The git moves that the session ran, and the changes that may be someone else's.
    pub shared: Vec<Change>,
}

/// Returns the key under which a session's rows are stored.
pub fn session_key(agent: &str, session: &str) -> u64 {
    digest(&[agent.as_bytes(), session.as_bytes()])
}

/// Returns all sessions, starting with the one most recently heard from.
pub fn list_sessions(snapshot: &Snapshot) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    for row in snapshot.rows(tables::SESSIONS, .., Order::Ascending)? {
        let (_, session) = row?;
        sessions.push(session);
    }
    sessions.sort_by_key(|session| Reverse(session.last_heard));
    Ok(sessions)
}

/// Returns the session whose id is `name`, or else the one whose id starts with it. The form
/// `AGENT:ID` picks among agents.
pub fn find_session(snapshot: &Snapshot, name: &str) -> Result<Session> {
    let sessions = list_sessions(snapshot)?;
    let may_name_agent = name.contains(':');
    let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<&Session> {
        sessions
            .iter()
            .filter(|session| {
                is_match(&session.id) || (may_name_agent && is_match(&session.full_name()))
            })
            .collect()
    };
    let mut found = matching(&|id| id == name);
    if found.is_empty() && !name.is_empty() {
        found = matching(&|id| id.starts_with(name));
    }
    match found[..] {
        [session] => Ok(session.clone()),
        [] => bail!(
            Error::new(ErrorKind::NotFound, format!("there is no session {name:?}"))
                .hint(Hint::run("whydid sessions", "lists them"))
        ),
        _ => {
            let names: Vec<_> =
                found.iter().take(MAX_NAMED_SESSIONS).map(|session| session.full_name()).collect();
            let message = format!("{} sessions match {name:?}", found.len());
            let hint = Hint::advice(format!("name one in full: {}", names.join(", ")));
            bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint))
        }
    }
}

/// Returns a session's turns, oldest first, including those that changed nothing.
pub fn session_turns(snapshot: &Snapshot, session: &Session) -> Result<Vec<Turn>> {
    let key = session_key(&session.agent, &session.id);
    let range = (key, Time(0), TurnId(0))..=(key, Time(u64::MAX), TurnId(u64::MAX));
    let mut found = Vec::new();
    for row in snapshot.rows(tables::SESSION_TURNS, range, Order::Ascending)? {
        let ((_, _, id), ()) = row?;
        found.push(turns::get_turn(snapshot, id)?);
    }
    Ok(found)
}

/// Returns the changes that a session made or had a part in.
pub fn session_work(snapshot: &Snapshot, session: &Session) -> Result<SessionWork> {
    let turns = session_turns(snapshot, session)?;
    let mut named = Vec::new();
    for id in turns.iter().flat_map(|turn| &turn.changes) {
        named.push(changes::get_change(snapshot, *id)?);
    }
    named.sort_by_key(|change| (change.last_state(), change.id));
    named.dedup();

    let mut work = SessionWork::default();
    for change in named {
        if undos::undone_by(snapshot, &change)?.is_some() {
            continue;
        }
        if is_made_only_by(&change, &turns) {
            work.own.push(change);
        } else {
            work.shared.push(change);
        }
    }
    Ok(work)
}

/// Returns whether a change that names one of these turns can be nobody else's.
fn is_made_only_by(change: &Change, turns: &[Turn]) -> bool {
    match &change.cause {
        Cause::Turn(_) => true,
        // With a single candidate, the other possible author is the user.
        Cause::Candidates(ids) => {
            ids.len() > 1 && ids.iter().all(|id| turns.iter().any(|turn| turn.id == *id))
        }
        _ => false,
    }
}
