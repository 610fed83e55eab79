//! The payload that any other tool can send. `docs/agents.md` describes it for users.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::hook::answer::Answer;
use super::hook::call::{Call, Hooks};
use crate::model::{Event, EventKind, EventSource, Mentions, Time, Tool, WriteScope};

/// The name that follows `whydid hook`.
pub const NAME: &str = "generic";

pub const HOOKS: Hooks = Hooks { parse, neutral_answer: || Answer::Nothing };

#[derive(Deserialize)]
struct Payload {
    event: EventName,
    agent: Option<String>,
    /// The session's id: a string, or a number such as a process id.
    session: Option<Value>,
    text: Option<String>,
    tool: Option<String>,
    paths: Option<Vec<PathBuf>>,
    cwd: Option<PathBuf>,
    time: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventName {
    Prompt,
    ToolStarted,
    ToolEnded,
    Reply,
    Interrupted,
}

fn parse(json: &[u8], current_dir: &Path, now: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    let agent = payload.agent.unwrap_or_else(|| "agent".to_owned());
    ensure!(!agent.trim().is_empty(), "\"agent\" is empty");
    let cwd = current_dir.join(payload.cwd.unwrap_or_default());
    let scope = match payload.paths {
        Some(paths) => WriteScope::Files(paths.iter().map(|path| cwd.join(path)).collect()),
        None => WriteScope::Anything,
    };
    let tool = Tool { id: payload.tool, reach: scope, lasted: None, mentions: Mentions::default() };
    let kind = match payload.event {
        EventName::Prompt => {
            EventKind::Prompt { text: payload.text.context("no \"text\"")?, record: None }
        }
        EventName::ToolStarted => EventKind::ToolStarted(tool),
        EventName::ToolEnded => EventKind::ToolEnded(tool),
        EventName::Reply => EventKind::Reply { text: payload.text },
        EventName::Interrupted => EventKind::Interrupted,
    };
    let time = match payload.time {
        Some(text) => Time::parse(&text).context("\"time\" is not an RFC 3339 time")?.min(now),
        None => now,
    };
    let answer = match payload.event {
        EventName::Prompt => Answer::Text,
        _ => Answer::Nothing,
    };
    let session = match payload.session {
        None => agent.clone(),
        Some(Value::String(name)) if !name.is_empty() => name,
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => bail!("\"session\" is not a name"),
    };
    let source = EventSource::Generic;
    let event = Event { agent, session, turn: None, subagent: None, time, source, kind };
    Ok(Call { event, dirs: vec![cwd], transcript: None, answer })
}
