//! Parses what arrives through Claude Code's hook file, whose hooks other agents run too.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::identity::NAME;
use super::payload::{Payload, Sender};
use super::tools;
use crate::agents::codex::hook::SENDER as CODEX;
use crate::agents::cursor;
use crate::agents::hook::call::{Call, path_in_input};
use crate::model::{Time, WriteScope};

const CLAUDE: Sender = Sender { name: NAME, write_scope, reads_notes: true };
const COPILOT: Sender = Sender { name: "copilot", write_scope, reads_notes: false };
/// An agent that runs Claude Code's hook file and that whydid does not know.
const UNKNOWN: Sender = Sender { name: "agent", write_scope, reads_notes: false };

/// Parses a payload, whichever agent sent it.
pub fn parse(json: &[u8], current_dir: &Path, now: Time) -> Result<Call> {
    if cursor::is_sender(json) {
        return cursor::parse(json, current_dir, now);
    }
    let payload: Payload = serde_json::from_slice(json)?;
    let sender = sender_of(&payload);
    Ok(payload.into_call(sender, current_dir, now))
}

/// Tells from a payload's fields which agent sent it.
///
/// The environment would prove nothing: one agent is often started from another's shell.
fn sender_of(payload: &Payload) -> &'static Sender {
    let has_prompt_id = payload.prompt_id.is_some();
    let has_claudes_transcript = payload.transcript().is_some_and(is_claudes_transcript);
    if has_claudes_transcript && has_prompt_id {
        &CLAUDE
    } else if payload.turn_id.is_some() {
        &CODEX
    } else if payload.timestamp.is_some() {
        // Copilot's payloads, in a terminal and in VS Code, have a time and no id for the prompt.
        if has_prompt_id { &UNKNOWN } else { &COPILOT }
    } else if has_claudes_transcript || has_prompt_id || payload.transcript().is_none() {
        &CLAUDE
    } else {
        &UNKNOWN
    }
}

/// Returns whether a path has the form `DIR/projects/PROJECT/SESSION.jsonl`. It may be a path of
/// another system, such as a container's.
fn is_claudes_transcript(path: &str) -> bool {
    path.rsplit(['/', '\\']).nth(2) == Some("projects")
}

fn write_scope(tool: &str, input: &Value, cwd: &Path) -> WriteScope<PathBuf> {
    tools::write_scope(tool, path_in_input(input), cwd)
}
