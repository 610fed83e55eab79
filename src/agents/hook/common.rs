//! The payload that Claude Code defined, and that Codex and Copilot CLI send too.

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

#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    cwd: Option<PathBuf>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    agent_id: Option<String>,
    transcript_path: Option<IgnoredAny>,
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
    fn agent(&self, format: Format) -> &'static str {
        // Copilot CLI also runs the hooks in Claude Code's file.
        let is_copilot =
            self.timestamp.is_some() && self.prompt_id.is_none() && self.transcript_path.is_none();
        match format {
            Format::Codex => codex::NAME,
            _ if is_copilot => COPILOT,
            _ => claude::NAME,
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
    let answer = match is_heeded && !is_subagent && agent != COPILOT {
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
    Ok(Call { event, folders: vec![cwd], answer })
}
