//! Reads agents' sessions as work logs: each prompt with its reply and its changes.

use anyhow::Result;
use serde::Serialize;

use super::change_view::{ChangeInfo, FileView};
use super::changed_files::ChangeSize;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, Session, Time, Turn};
use crate::store::Snapshot;

/// How many sessions [`SessionChoice::Recent`] has.
const RECENT_SESSIONS: usize = 10;

/// How many of each session's last turns [`SessionChoice::Recent`] has.
const RECENT_TURNS: usize = 5;

/// Says which sessions to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionChoice {
    /// The latest sessions, each with its latest turns.
    Recent,
    All,
    /// The session that has this id, or an id that starts so.
    Named(String),
}

/// Holds a session's log. `Detail` is what was read of each change, which only text shows.
#[derive(Clone, Debug, Serialize)]
#[serde(bound = "")]
pub struct SessionLog<Detail = ()> {
    pub id: String,
    pub agent: String,
    #[serde(serialize_with = "json::time")]
    pub last_heard: Time,
    /// The turns, oldest first.
    pub turns: Vec<TurnView<Detail>>,
    /// How many earlier turns were left out.
    #[serde(skip)]
    pub omitted_turns: usize,
}

/// Holds one prompt, and what came of it.
#[derive(Clone, Debug, Serialize)]
#[serde(bound = "")]
pub struct TurnView<Detail = ()> {
    pub prompt: Option<String>,
    pub reply: Option<String>,
    /// When the turn started.
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    #[serde(rename = "running")]
    pub is_running: bool,
    #[serde(rename = "interrupted")]
    pub is_interrupted: bool,
    /// The changes that the turn made, or ran the git command for.
    #[serde(serialize_with = "json::texts")]
    pub changes: Vec<ChangeId>,
    /// The changes that may be the turn's, or someone else's.
    #[serde(serialize_with = "json::texts")]
    pub candidate_for: Vec<ChangeId>,
    /// What was read of each change of both kinds, in the turn's order.
    #[serde(skip)]
    pub details: Vec<Detail>,
}

impl<Detail> TurnView<Detail> {
    /// Returns the prompt, or words that say that there is none.
    pub fn prompt_or_placeholder(&self) -> &str {
        self.prompt.as_deref().unwrap_or("(no prompt recorded)")
    }
}

/// Holds a turn's change with its files.
#[derive(Clone, Debug)]
pub struct ChangeWithFiles {
    pub id: ChangeId,
    pub cause: Cause,
    pub undone_by: Option<ChangeId>,
    pub files: Vec<FileView>,
}

/// Holds a turn's change with its size.
#[derive(Clone, Debug)]
pub struct ChangeWithSize {
    pub info: ChangeInfo,
    pub size: ChangeSize,
}

/// Holds the chosen sessions, the one last heard from first. Each log is read as it is taken.
pub struct SessionList {
    snapshot: Snapshot,
    all: Vec<Session>,
    chosen: Vec<Session>,
    max_turns: usize,
    /// How many older sessions [`SessionChoice::Recent`] left out.
    pub omitted: usize,
}

/// Records the latest edits, and returns the chosen sessions.
pub fn sessions(app: &App, caller: &Caller, choice: &SessionChoice) -> Result<SessionList> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let all = query::list_sessions(&snapshot)?;
    let mut max_turns = usize::MAX;
    let mut omitted = 0;
    let chosen = match choice {
        SessionChoice::Recent => {
            max_turns = RECENT_TURNS;
            omitted = all.len().saturating_sub(RECENT_SESSIONS);
            all[..all.len() - omitted].to_vec()
        }
        SessionChoice::All => all.clone(),
        SessionChoice::Named(name) => vec![query::find_session(&snapshot, name)?],
    };
    Ok(SessionList { snapshot, all, chosen, max_turns, omitted })
}

impl SessionList {
    /// Returns whether there is no session.
    pub fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    /// Returns each session's log, with only the ids of its changes.
    pub fn logs(&self) -> impl Iterator<Item = Result<SessionLog>> {
        self.chosen
            .iter()
            .map(|session| read_log(&self.snapshot, session, self.max_turns, |_, _| Ok(())))
    }

    /// Returns a short name that tells each session from all others, and its log with the files of
    /// its changes.
    pub fn named_logs(
        &self,
    ) -> impl Iterator<Item = Result<(String, SessionLog<ChangeWithFiles>)>> {
        self.chosen.iter().map(|session| {
            let log = read_log(&self.snapshot, session, self.max_turns, with_files)?;
            Ok((session.short_name(&self.all), log))
        })
    }
}

/// Returns every session, the one last heard from first, and records nothing.
pub fn recorded_sessions(app: &App) -> Result<Vec<Session>> {
    query::list_sessions(&app.engine.snapshot()?)
}

/// Returns a session's whole log, with the size of each change.
pub fn session_log(app: &App, session: &Session) -> Result<SessionLog<ChangeWithSize>> {
    read_log(&app.engine.snapshot()?, session, usize::MAX, with_size)
}

/// Sums up a session for a row of a list.
#[derive(Clone, Debug, Default)]
pub struct SessionOverview {
    pub first_prompt: Option<String>,
    pub turn_count: usize,
    pub change_count: usize,
}

/// Returns a session's first prompt, and how much it did.
pub fn session_overview(app: &App, session: &Session) -> Result<SessionOverview> {
    let turns = query::session_turns(&app.engine.snapshot()?, session)?;
    Ok(SessionOverview {
        first_prompt: turns.iter().find_map(Turn::prompt),
        turn_count: turns.len(),
        change_count: turns.iter().map(|turn| turn.changes.len()).sum(),
    })
}

/// Reads what a log shows of one change.
type ReadDetail<Detail> = fn(&Snapshot, Change) -> Result<Detail>;

/// Reads the last `max_turns` turns of a session.
fn read_log<Detail>(
    snapshot: &Snapshot,
    session: &Session,
    max_turns: usize,
    read_detail: ReadDetail<Detail>,
) -> Result<SessionLog<Detail>> {
    let turns = query::session_turns(snapshot, session)?;
    let omitted_turns = turns.len().saturating_sub(max_turns);
    let turns = turns.into_iter().skip(omitted_turns);
    Ok(SessionLog {
        id: session.id.clone(),
        agent: session.agent.clone(),
        last_heard: session.last_heard,
        turns: turns.map(|turn| read_turn(snapshot, turn, read_detail)).collect::<Result<_>>()?,
        omitted_turns,
    })
}

fn read_turn<Detail>(
    snapshot: &Snapshot,
    turn: Turn,
    read_detail: ReadDetail<Detail>,
) -> Result<TurnView<Detail>> {
    let mut changes = Vec::new();
    let mut candidate_for = Vec::new();
    let mut details = Vec::new();
    for id in &turn.changes {
        let change = query::get_change(snapshot, *id)?;
        if matches!(change.cause, Cause::Candidates(_)) {
            candidate_for.push(change.id);
        } else {
            changes.push(change.id);
        }
        details.push(read_detail(snapshot, change)?);
    }
    Ok(TurnView {
        prompt: turn.prompt(),
        time: turn.started.time,
        is_running: turn.is_running(snapshot.now()),
        is_interrupted: turn.interrupted,
        reply: turn.reply,
        changes,
        candidate_for,
        details,
    })
}

fn with_files(snapshot: &Snapshot, change: Change) -> Result<ChangeWithFiles> {
    Ok(ChangeWithFiles {
        id: change.id,
        undone_by: query::undone_by(snapshot, &change)?,
        files: FileView::list(&query::change_files(snapshot, &change)?),
        cause: change.cause,
    })
}

fn with_size(snapshot: &Snapshot, change: Change) -> Result<ChangeWithSize> {
    let size = ChangeSize::read(snapshot, std::slice::from_ref(&change))?;
    Ok(ChangeWithSize { info: ChangeInfo::read(snapshot, change)?, size })
}
