//! One call of a hook: what its payload says, and what the agent expects back.

mod common;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{cursor, generic};
use crate::model::{Event, Time};

/// A payload can hold a whole file and a tool's whole output.
pub const PAYLOAD_LIMIT: usize = 64 << 20;

/// The argument of `whydid hook`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Claude,
    Codex,
    Cursor,
    Generic,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub event: Event,
    /// Where the agent works. An editor's window can hold several projects.
    pub folders: Vec<PathBuf>,
    /// The session's log, if the payload names one.
    pub transcript: Option<PathBuf>,
    pub answer: Answer,
}

/// The form of a hook's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Nothing,
    /// An empty JSON object.
    Empty,
    /// The note itself.
    Text,
    /// The note as context for the named event.
    Context(String),
    CursorPrompt,
    CursorTool,
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "claude" => Self::Claude,
            "codex" => Self::Codex,
            "cursor" => Self::Cursor,
            "generic" => Self::Generic,
            _ => bail!("unknown agent {name:?}: use claude, codex, cursor or generic"),
        })
    }
}

impl Format {
    /// Reads a payload that arrived at `now`, in a process whose current folder is `here`.
    pub fn read(self, mut payload: &[u8], here: &Path, now: Time) -> Result<Call> {
        if payload.len() > PAYLOAD_LIMIT {
            bail!("the hook's payload is over {} MiB", PAYLOAD_LIMIT >> 20);
        }
        // Cursor on Windows sends one byte-order mark, or two.
        while let Some(rest) = payload.strip_prefix("\u{feff}".as_bytes()) {
            payload = rest;
        }
        let call = match self {
            Self::Generic => generic::read(payload, here, now),
            Self::Cursor => cursor::read(payload, here, now),
            Self::Claude if is_from_cursor(payload) => cursor::read(payload, here, now),
            Self::Claude | Self::Codex => common::read(self, payload, here, now),
        };
        call.context("cannot understand the hook's payload")
    }

    /// What lets the agent go on when the payload does not say which event it is.
    pub fn neutral_answer(self) -> Answer {
        if self == Self::Cursor { Answer::CursorPrompt } else { Answer::Nothing }
    }
}

/// Cursor also runs the hooks in Claude Code's file.
fn is_from_cursor(payload: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Signs {
        cursor_version: Option<IgnoredAny>,
        conversation_id: Option<IgnoredAny>,
    }
    serde_json::from_slice(payload)
        .is_ok_and(|signs: Signs| signs.cursor_version.or(signs.conversation_id).is_some())
}

/// The file that a tool's input names, under any of the keys that agents use.
pub(super) fn path_in(input: &Value) -> Option<&str> {
    ["file_path", "notebook_path", "path"].iter().find_map(|key| input[key].as_str())
}

impl Answer {
    /// Whether text put in it reaches the model.
    pub fn carries_notes(&self) -> bool {
        !matches!(self, Self::Nothing | Self::Empty)
    }

    pub fn render(&self, note: Option<&str>) -> String {
        let object = match (self, note) {
            (Self::Nothing, _) | (Self::Text | Self::Context(_), None) => return String::new(),
            (Self::Text, Some(note)) => return format!("{note}\n"),
            (Self::Context(event), Some(note)) => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": note}})
            }
            (Self::Empty, _) | (Self::CursorTool, None) => json!({}),
            (Self::CursorTool, Some(note)) => json!({"additional_context": note}),
            (Self::CursorPrompt, None) => json!({"continue": true}),
            (Self::CursorPrompt, Some(note)) => {
                json!({"continue": true, "additional_context": note})
            }
        };
        format!("{object}\n")
    }
}
