//! The payload that any other tool can send. `docs/agents.md` describes it for users.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::hook::{Answer, Call};
use crate::model::{Event, EventKind, Mentions, Reach, Source, Time, Tool};

#[derive(Deserialize)]
struct Payload {
    event: Kind,
    agent: Option<String>,
    /// A string, or a number such as a process id.
    session: Option<Value>,
    text: Option<String>,
    tool: Option<String>,
    paths: Option<Vec<PathBuf>>,
    cwd: Option<PathBuf>,
    time: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Prompt,
    ToolStarted,
    ToolEnded,
    Reply,
    Interrupted,
}

pub fn read(json: &[u8], here: &Path, now: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    let agent = payload.agent.unwrap_or_else(|| "agent".to_owned());
    ensure!(!agent.trim().is_empty(), "\"agent\" is empty");
    let cwd = here.join(payload.cwd.unwrap_or_default());
    let reach = payload.paths.map_or(Reach::Anything, |paths| {
        Reach::Files(paths.iter().map(|path| cwd.join(path)).collect())
    });
    let tool = Tool { id: payload.tool, reach, lasted: None, mentions: Mentions::default() };
    let kind = match payload.event {
        Kind::Prompt => {
            EventKind::Prompt { text: payload.text.context("no \"text\"")?, record: None }
        }
        Kind::ToolStarted => EventKind::ToolStarted(tool),
        Kind::ToolEnded => EventKind::ToolEnded(tool),
        Kind::Reply => EventKind::Reply { text: payload.text },
        Kind::Interrupted => EventKind::Interrupted,
    };
    let time = match payload.time {
        Some(text) => Time::parse(&text).context("\"time\" is not an RFC 3339 time")?.min(now),
        None => now,
    };
    let answer = match payload.event {
        Kind::Prompt => Answer::Text,
        _ => Answer::Nothing,
    };
    let session = match payload.session {
        None => agent.clone(),
        Some(Value::String(name)) if !name.is_empty() => name,
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => bail!("\"session\" is not a name"),
    };
    let source = Source::Generic;
    let event = Event { agent, session, turn: None, subagent: None, time, source, kind };
    Ok(Call { event, folders: vec![cwd], transcript: None, answer })
}
