//! Builds the times, events and turns that the tables are written in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::attribution::{ProjectFiles, Reporting, fold, start_turn};
use crate::model::{
    Event, EventKind, EventSource, Mentions, ProjectPath, Time, Tool, Turn, TurnId, WriteScope,
};

/// The time 0, in microseconds. It leaves room for the times before it.
const ORIGIN: i64 = 1_000_000_000_000;

/// How long a silent turn or tool lasts.
pub const SILENCE: i64 = 600_000;

pub fn at(millis: i64) -> Time {
    Time((ORIGIN + millis * 1000) as u64)
}

pub fn millis(time: Time) -> i64 {
    (time.0 as i64 - ORIGIN) / 1000
}

/// Returns a hook's event that names its turn.
pub fn hook(time: i64, kind: EventKind) -> Event {
    Event {
        agent: "agent".into(),
        session: "session".into(),
        turn: Some("turn".into()),
        subagent: None,
        time: at(time),
        source: EventSource::Hook,
        kind,
    }
}

pub fn transcript(time: i64, kind: EventKind) -> Event {
    Event { source: EventSource::Transcript, ..hook(time, kind) }
}

pub fn by_subagent(event: Event) -> Event {
    Event { subagent: Some("subagent".into()), ..event }
}

pub fn without_turn_id(event: Event) -> Event {
    Event { turn: None, ..event }
}

pub fn in_other_session(event: Event) -> Event {
    Event { session: "other".into(), ..event }
}

pub fn prompt(text: &str) -> EventKind {
    EventKind::Prompt { text: text.into(), record: None }
}

pub fn reply(text: &str) -> EventKind {
    EventKind::Reply { text: Some(text.into()) }
}

/// Returns a call of a shell.
pub fn command() -> Tool {
    Tool {
        id: Some("call".into()),
        reach: WriteScope::Anything,
        lasted: None,
        mentions: Mentions::default(),
    }
}

/// Returns a call of an edit tool. The project is `/project`.
pub fn edit_tool(paths: &[&str]) -> Tool {
    Tool { reach: WriteScope::Files(paths.iter().map(PathBuf::from).collect()), ..command() }
}

/// Stands for a project in `/project`, all of whose files were last edited at one time.
#[derive(Default)]
pub struct Files {
    pub last_edit: Option<i64>,
}

impl ProjectFiles for Files {
    fn project_paths(&self, path: &Path) -> Vec<ProjectPath> {
        let name = path.to_str().and_then(|path| path.strip_prefix("/project/"));
        name.map(ProjectPath::from).into_iter().collect()
    }

    fn last_edit_time(&self, _path: &ProjectPath, by: Time) -> Result<Option<Time>> {
        Ok(self.last_edit.map(at).filter(|time| *time <= by))
    }
}

/// Starts a turn with the first event and folds them all into it. Returns the turn, and the time
/// from which the last event bears on edits.
pub fn fold_all(events: &[Event], files: &Files) -> (Turn, Option<i64>) {
    let mut turn = start_turn(TurnId(1), &events[0], None);
    let mut affects_from = None;
    for event in events {
        affects_from = fold(&mut turn, event, Reporting::Tools, files).unwrap();
    }
    (turn, affects_from.map(millis))
}

pub fn turn_of(events: &[Event]) -> Turn {
    let (turn, _) = fold_all(events, &Files::default());
    turn
}
