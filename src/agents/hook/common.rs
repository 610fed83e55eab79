//! The payload that Claude Code defined, and that Codex, Copilot and others send too.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Answer, Call, Format, path_in};
use crate::agents::{claude, codex};
use crate::model::{Event, EventKind, Mentions, Reach, Source, Time, Tool};

const COPILOT: &str = "copilot";
/// A client that runs Claude Code's hook file and that whydid does not know.
const UNKNOWN: &str = "agent";

#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    cwd: Option<PathBuf>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    agent_id: Option<String>,
    transcript_path: Option<String>,
    timestamp: Option<IgnoredAny>,
    prompt: Option<BString>,
    last_assistant_message: Option<BString>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    tool_use_id: Option<String>,
    duration_ms: Option<f64>,
}

impl Payload {
    fn transcript(&self) -> Option<&str> {
        self.transcript_path.as_deref().filter(|path| !path.is_empty())
    }

    /// Tells which client sent the payload, since others also run the hooks in Claude Code's file.
    /// Their variables prove nothing: one agent is often started from another's shell.
    fn agent(&self, format: Format) -> &'static str {
        if format == Format::Codex {
            return codex::NAME;
        }
        // The path may be of another system, such as a container's.
        let path = self.transcript().unwrap_or_default();
        let from_the_end: Vec<_> = path.rsplit(['/', '\\']).collect();
        // Claude Code's transcript is FOLDER/projects/PROJECT/SESSION.jsonl.
        let is_in_claudes_place = from_the_end.get(2) == Some(&"projects");
        if is_in_claudes_place && self.prompt_id.is_some() {
            claude::NAME
        } else if self.turn_id.is_some() {
            codex::NAME
        } else if self.timestamp.is_some() {
            // Copilot's payloads, in a terminal and in VS Code, have a time and no id for the prompt.
            if self.prompt_id.is_none() { COPILOT } else { UNKNOWN }
        } else if is_in_claudes_place || path.is_empty() || self.prompt_id.is_some() {
            claude::NAME
        } else {
            UNKNOWN
        }
    }

    fn tool(&self, agent: &str, cwd: &Path) -> Tool {
        let name = self.tool_name.as_deref().unwrap_or_default();
        let reach = match agent {
            codex::NAME => codex::reach(name, &self.tool_input, cwd),
            _ => claude::reach(name, path_in(&self.tool_input), cwd),
        };
        let reach = match reach {
            Reach::Files(_) if self.hook_event_name == "PostToolUseFailure" => {
                Reach::Files(Vec::new())
            }
            reach => reach,
        };
        let lasted = self.duration_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        let command = self.tool_input["command"].as_str().filter(|_| reach == Reach::Anything);
        Tool { id: self.tool_use_id.clone(), reach, lasted, mentions: Mentions::of(command) }
    }
}

pub fn read(format: Format, json: &[u8], here: &Path, time: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    let agent = payload.agent(format);
    let cwd = payload.cwd.clone().unwrap_or_else(|| here.to_owned());
    let transcript = payload.transcript().map(PathBuf::from);
    let is_subagent = payload.agent_id.is_some();
    let name = payload.hook_event_name.as_str();
    let kind = match (name, &payload.prompt) {
        ("PreToolUse", _) => EventKind::ToolStarted(payload.tool(agent, &cwd)),
        ("PostToolUse" | "PostToolUseFailure", _) => {
            EventKind::ToolEnded(payload.tool(agent, &cwd))
        }
        ("SubagentStart", _) => EventKind::SubagentStarted,
        // A subagent's instructions and answer are steps within its parent's turn.
        _ if is_subagent => EventKind::Heard,
        ("UserPromptSubmit", Some(prompt)) => {
            EventKind::Prompt { text: claude::plain_prompt(&prompt.to_str_lossy()), record: None }
        }
        ("Stop", _) => EventKind::Reply {
            text: payload.last_assistant_message.as_ref().map(BString::to_string),
        },
        ("StopFailure" | "Interrupt" | "SessionEnd", _) => EventKind::Interrupted,
        _ => EventKind::Heard,
    };
    // A note is for the conversation that will go on, not for a subagent.
    let is_heeded = matches!(name, "UserPromptSubmit" | "PreToolUse" | "PostToolUse");
    let answer = match is_heeded && !is_subagent && [claude::NAME, codex::NAME].contains(&agent) {
        true => Answer::Context(name.to_owned()),
        false => Answer::Nothing,
    };
    // A Codex subagent has a turn id of its own, and Claude Code makes one up for leaving.
    let names_turn = name != "SessionEnd" && kind != EventKind::Heard;
    let turn =
        payload.prompt_id.or(payload.turn_id.filter(|_| !is_subagent)).filter(|_| names_turn);
    let event = Event {
        agent: agent.to_owned(),
        session: payload.session_id,
        turn,
        subagent: payload.agent_id,
        time,
        source: Source::Hook,
        kind,
    };
    Ok(Call { event, folders: vec![cwd], transcript, answer })
}
