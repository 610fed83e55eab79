//! The adapter for Cursor.
//!
//! whydid listens only after Cursor's tools: a hook that runs before one must rule on permission.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::BString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::adapter::{Adapter, InstructionFile, VariableNames};
use super::claude::tools as claude_tools;
use super::hook::answer::Answer;
use super::hook::call::{Call, Hooks, duration_from_millis, path_in_input};
use super::setup::hook_file::{JsonHooks, Layout};
use super::setup::method::Setup;
use crate::model::{Event, EventKind, EventSource, Mentions, Time, Tool, WriteScope, digest};

const NAME: &str = "cursor";

pub const ADAPTER: Adapter = Adapter {
    name: NAME,
    title: "Cursor",
    settings_dirs: &[".cursor"],
    instruction_file: InstructionFile {
        path: ".cursor/rules/whydid-context.mdc",
        // Cursor reads a rule's settings only from the top of the file.
        header: "---\ndescription: Recent decisions in this project\nalwaysApply: true\n---\n",
    },
    variables: VariableNames { config_dir: None, start_dir: None, session: &[] },
    hooks: Hooks { parse, neutral_answer: prompt_answer },
    setup: Setup::JsonHooks(JsonHooks {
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
        timeout: None,
    }),
    approval: "trust this workspace in Cursor",
    log: None,
    routing: None,
};

/// Where in an answer Cursor looks for a note to the model.
const NOTE_KEYS: &[&str] = &["additional_context"];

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
    /// How long the tool ran, in milliseconds.
    duration: Option<f64>,
}

impl Payload {
    /// Returns what happened. Paths are relative to `workspace`.
    ///
    /// When Cursor runs the hooks in Claude Code's file, an event may have Claude Code's name.
    fn event_kind(&self, workspace: &Path) -> EventKind {
        match self.hook_event_name.as_str() {
            "beforeSubmitPrompt" | "UserPromptSubmit" => {
                EventKind::Prompt { text: self.prompt.to_string(), record: None }
            }
            "preToolUse" | "PreToolUse" => {
                EventKind::ToolStarted(self.tool(self.write_scope(workspace)))
            }
            "postToolUse" | "PostToolUse" => {
                EventKind::ToolEnded(self.tool(self.write_scope(workspace)))
            }
            "afterFileEdit" => {
                let paths = self.file_path.iter().map(|path| workspace.join(path)).collect();
                EventKind::ToolEnded(self.tool(WriteScope::Files(paths)))
            }
            "afterShellExecution" | "afterMCPExecution" => {
                EventKind::ToolEnded(self.tool(WriteScope::Anything))
            }
            "afterAgentResponse" => EventKind::Reply { text: Some(self.text.to_string()) },
            "stop" | "Stop" => match self.status.as_deref() {
                Some("aborted" | "error") => EventKind::Interrupted,
                _ => EventKind::Reply { text: None },
            },
            _ => EventKind::Heard,
        }
    }

    /// Returns the output that Cursor expects for this event.
    fn answer(&self) -> Answer {
        match self.hook_event_name.as_str() {
            "beforeSubmitPrompt" | "UserPromptSubmit" => prompt_answer(),
            "postToolUse" | "PostToolUse" => {
                Answer::JsonWithNote { object: json!({}), note_keys: NOTE_KEYS }
            }
            _ => Answer::Json(json!({})),
        }
    }

    /// Returns what the payload's tool can write. All but two tools go by Claude Code's rules.
    fn write_scope(&self, workspace: &Path) -> WriteScope<PathBuf> {
        match (self.tool_name.as_str(), path_in_input(&self.tool_input)) {
            ("Delete" | "StrReplace", Some(path)) => WriteScope::Files(vec![workspace.join(path)]),
            (name, path) => claude_tools::write_scope(name, path, workspace),
        }
    }

    fn tool(&self, scope: WriteScope<PathBuf>) -> Tool {
        let command = self.command.as_deref().or(self.tool_input["command"].as_str());
        Tool {
            id: self.tool_use_id.clone(),
            reach: scope,
            mentions: Mentions::of(command),
            lasted: self.duration.and_then(duration_from_millis),
        }
    }
}

/// Returns whether Cursor sent a payload, which may have come through another agent's hook file.
pub fn is_sender(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct CursorFields {
        cursor_version: Option<IgnoredAny>,
        conversation_id: Option<IgnoredAny>,
    }
    serde_json::from_slice::<CursorFields>(json)
        .is_ok_and(|fields| fields.cursor_version.is_some() || fields.conversation_id.is_some())
}

/// Parses one of Cursor's hook payloads.
pub fn parse(json: &[u8], current_dir: &Path, now: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    let mut dirs: Vec<_> = payload.workspace_roots.iter().map(|root| workspace_dir(root)).collect();
    if dirs.is_empty() {
        dirs.push(current_dir.to_owned());
    }
    let kind = payload.event_kind(&dirs[0]);
    let answer = payload.answer();
    // Nothing promises one generation id per turn, so it only helps to tell prompts apart.
    let turn = match (&kind, payload.generation_id) {
        (EventKind::Prompt { .. }, Some(id)) => {
            Some(format!("{id} {}", digest(&[&payload.prompt])))
        }
        _ => None,
    };
    let event = Event {
        agent: NAME.to_owned(),
        session: payload.conversation_id.or(payload.session_id).context("no conversation_id")?,
        turn,
        subagent: None,
        time: now,
        source: EventSource::Hook,
        kind,
    };
    Ok(Call { event, dirs, transcript: None, answer })
}

/// Returns the answer that lets a prompt through.
fn prompt_answer() -> Answer {
    Answer::JsonWithNote { object: json!({"continue": true}), note_keys: NOTE_KEYS }
}

/// Converts a workspace root to a path. On Windows it is the path of a URL, such as `/c:/work`.
fn workspace_dir(root: &str) -> PathBuf {
    let has_drive = cfg!(windows) && root.starts_with('/') && root.get(2..3) == Some(":");
    PathBuf::from(if has_drive { &root[1..] } else { root })
}
