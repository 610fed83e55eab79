//! Cursor. whydid listens only after its tools: a hook that runs before one must rule on permission.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::BString;
use serde::Deserialize;
use serde_json::Value;

use super::claude;
use super::hook::{Answer, Call, path_in};
use super::setup::{Agent, Layout};
use crate::model::{Event, EventKind, Mentions, Reach, Source, Time, Tool, digest};

const NAME: &str = "cursor";

pub const AGENT: Agent = Agent {
    name: NAME,
    title: "Cursor",
    file: ".cursor/hooks.json",
    layout: Layout::Flat,
    events: &[
        "beforeSubmitPrompt",
        "afterFileEdit",
        "afterShellExecution",
        "postToolUse",
        "afterAgentResponse",
        "stop",
    ],
    approval: "trust this workspace in Cursor",
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    conversation_id: Option<String>,
    session_id: Option<String>,
    generation_id: Option<String>,
    workspace_roots: Vec<String>,
    prompt: BString,
    text: BString,
    status: Option<String>,
    file_path: Option<String>,
    command: Option<String>,
    tool_name: String,
    tool_input: Value,
    tool_use_id: Option<String>,
    /// In milliseconds.
    duration: Option<f64>,
}

pub fn read(json: &[u8], here: &Path, time: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    let mut folders: Vec<_> = payload.workspace_roots.iter().map(|root| folder(root)).collect();
    if folders.is_empty() {
        folders.push(here.to_owned());
    }
    let tool = |reach| Tool {
        id: payload.tool_use_id.clone(),
        reach,
        mentions: Mentions::of(
            payload.command.as_deref().or(payload.tool_input["command"].as_str()),
        ),
        lasted: payload.duration.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok()),
    };
    let file = |path: Option<&str>| Reach::Files(Vec::from_iter(path.map(|p| folders[0].join(p))));
    let reach = || match (payload.tool_name.as_str(), path_in(&payload.tool_input)) {
        ("Delete" | "StrReplace", path @ Some(_)) => file(path),
        (name, path) => claude::reach(name, path, &folders[0]),
    };
    // Run from Claude Code's hook file, an event may go by Claude Code's name for it.
    let (kind, answer) = match payload.hook_event_name.as_str() {
        "beforeSubmitPrompt" | "UserPromptSubmit" => {
            let text = payload.prompt.to_string();
            (EventKind::Prompt { text, record: None }, Answer::CursorPrompt)
        }
        "preToolUse" | "PreToolUse" => (EventKind::ToolStarted(tool(reach())), Answer::Empty),
        "postToolUse" | "PostToolUse" => (EventKind::ToolEnded(tool(reach())), Answer::CursorTool),
        "afterFileEdit" => {
            (EventKind::ToolEnded(tool(file(payload.file_path.as_deref()))), Answer::Empty)
        }
        "afterShellExecution" | "afterMCPExecution" => {
            (EventKind::ToolEnded(tool(Reach::Anything)), Answer::Empty)
        }
        "afterAgentResponse" => {
            (EventKind::Reply { text: Some(payload.text.to_string()) }, Answer::Empty)
        }
        "stop" | "Stop" => match payload.status.as_deref() {
            Some("aborted" | "error") => (EventKind::Interrupted, Answer::Empty),
            _ => (EventKind::Reply { text: None }, Answer::Empty),
        },
        _ => (EventKind::Heard, Answer::Empty),
    };
    // Nothing promises one generation id per turn, so it only helps to tell prompts apart.
    let generation = payload.generation_id.filter(|_| matches!(kind, EventKind::Prompt { .. }));
    let turn = generation.map(|id| format!("{id} {}", digest(&[&payload.prompt])));
    let event = Event {
        agent: NAME.to_owned(),
        session: payload.conversation_id.or(payload.session_id).context("no conversation_id")?,
        turn,
        subagent: None,
        time,
        source: Source::Hook,
        kind,
    };
    Ok(Call { event, folders, transcript: None, answer })
}

/// On Windows a workspace root is the path of a URL, such as `/c:/work`.
fn folder(root: &str) -> PathBuf {
    let has_drive = cfg!(windows) && root.starts_with('/') && root.get(2..3) == Some(":");
    PathBuf::from(if has_drive { &root[1..] } else { root })
}
