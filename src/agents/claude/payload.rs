//! The hook payload that Claude Code defined, and that Codex, Copilot and others send too.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::prompt::plain_prompt;
use super::tools::scope_after_failure;
use crate::agents::hook::answer::Answer;
use crate::agents::hook::call::{Call, duration_from_millis};
use crate::model::{Event, EventKind, EventSource, Mentions, Time, Tool, WriteScope};

/// Holds what differs between the agents that send this payload.
pub struct Sender {
    /// The agent's id.
    pub name: &'static str,
    /// Returns what one of the agent's tools can write.
    pub write_scope: fn(tool: &str, input: &Value, cwd: &Path) -> WriteScope<PathBuf>,
    /// Whether the agent hands a note in Claude Code's form of answer to its model.
    pub reads_notes: bool,
}

/// Holds the fields of a payload that whydid uses. The public ones tell its senders apart.
#[derive(Deserialize)]
pub struct Payload {
    hook_event_name: String,
    session_id: String,
    cwd: Option<PathBuf>,
    /// Claude Code's id for the turn.
    pub prompt_id: Option<String>,
    /// Codex's id for the turn.
    pub turn_id: Option<String>,
    /// The subagent's id, if the event is a subagent's.
    agent_id: Option<String>,
    transcript_path: Option<String>,
    pub timestamp: Option<IgnoredAny>,
    prompt: Option<BString>,
    last_assistant_message: Option<BString>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    tool_use_id: Option<String>,
    duration_ms: Option<f64>,
}

impl Payload {
    /// Returns the path of the session's transcript, if the payload names one.
    pub fn transcript(&self) -> Option<&str> {
        self.transcript_path.as_deref().filter(|path| !path.is_empty())
    }

    /// Converts a payload that arrived at `now`, in a process that runs in `current_dir`.
    pub fn into_call(self, sender: &Sender, current_dir: &Path, now: Time) -> Call {
        let cwd = self.cwd.clone().unwrap_or_else(|| current_dir.to_owned());
        let transcript = self.transcript().map(PathBuf::from);
        let kind = self.event_kind(sender, &cwd);
        let answer = self.answer(sender);
        let turn = self.turn(&kind);
        let event = Event {
            agent: sender.name.to_owned(),
            session: self.session_id,
            turn,
            subagent: self.agent_id,
            time: now,
            source: EventSource::Hook,
            kind,
        };
        Call { event, dirs: vec![cwd], transcript, answer }
    }

    fn is_from_subagent(&self) -> bool {
        self.agent_id.is_some()
    }

    fn event_kind(&self, sender: &Sender, cwd: &Path) -> EventKind {
        match (self.hook_event_name.as_str(), &self.prompt) {
            ("PreToolUse", _) => EventKind::ToolStarted(self.tool(sender, cwd)),
            ("PostToolUse" | "PostToolUseFailure", _) => {
                EventKind::ToolEnded(self.tool(sender, cwd))
            }
            ("SubagentStart", _) => EventKind::SubagentStarted,
            // A subagent's instructions and answer are steps within its parent's turn.
            _ if self.is_from_subagent() => EventKind::Heard,
            ("UserPromptSubmit", Some(prompt)) => {
                EventKind::Prompt { text: plain_prompt(&prompt.to_str_lossy()), record: None }
            }
            ("Stop", _) => EventKind::Reply {
                text: self.last_assistant_message.as_ref().map(BString::to_string),
            },
            ("StopFailure" | "Interrupt" | "SessionEnd", _) => EventKind::Interrupted,
            _ => EventKind::Heard,
        }
    }

    fn tool(&self, sender: &Sender, cwd: &Path) -> Tool {
        let name = self.tool_name.as_deref().unwrap_or_default();
        let mut scope = (sender.write_scope)(name, &self.tool_input, cwd);
        if self.hook_event_name == "PostToolUseFailure" {
            scope = scope_after_failure(scope);
        }
        let mentions = match scope {
            WriteScope::Anything => Mentions::of(self.tool_input["command"].as_str()),
            WriteScope::Files(_) => Mentions::default(),
        };
        let lasted = self.duration_ms.and_then(duration_from_millis);
        Tool { id: self.tool_use_id.clone(), reach: scope, lasted, mentions }
    }

    /// Returns the sender's id for the turn that the event belongs to, if the payload has it.
    fn turn(&self, kind: &EventKind) -> Option<String> {
        // Claude Code makes up an id for the end of a session.
        if self.hook_event_name == "SessionEnd" || *kind == EventKind::Heard {
            return None;
        }
        // A Codex subagent has a `turn_id` of its own, which is not its parent's.
        if self.prompt_id.is_some() || self.is_from_subagent() {
            return self.prompt_id.clone();
        }
        self.turn_id.clone()
    }

    /// Returns the output that the sender expects for this event.
    fn answer(&self, sender: &Sender) -> Answer {
        let event = self.hook_event_name.as_str();
        let takes_context = matches!(event, "UserPromptSubmit" | "PreToolUse" | "PostToolUse");
        // A note is for the conversation that will go on, not for a subagent.
        if !takes_context || !sender.reads_notes || self.is_from_subagent() {
            return Answer::Nothing;
        }
        Answer::JsonIfNote {
            object: json!({"hookSpecificOutput": {"hookEventName": event}}),
            note_keys: &["hookSpecificOutput", "additionalContext"],
        }
    }
}
