//! What agents report, in one form for all of them.
//!
//! Events travel through the spool as JSON, so the names of their fields and variants are a format.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ProjectPath, Time, digest};

/// Describes one thing that an agent did, in the form that every integration produces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// `claude`, `codex`, `cursor`, or whatever a generic hook calls itself.
    pub agent: String,
    pub session: String,
    /// The agent's own id for the turn. Without one, the event belongs to the session's latest turn.
    pub turn: Option<String>,
    /// The id of the subagent that did it, if one did. A subagent's tools may outlast the turn that started it.
    pub subagent: Option<String>,
    pub time: Time,
    pub source: EventSource,
    pub kind: EventKind,
}

/// Says how an event reached whydid, and so how exact its time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Source")]
pub enum EventSource {
    /// The agent's own hook. The agent waited for it, so its time is an exact boundary.
    Hook,
    /// `whydid hook generic`, which is as exact as a hook, from a tool of which nothing else is known.
    Generic,
    /// A transcript, read after the fact.
    Transcript,
}

/// Says what happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    /// The user sent a prompt. `record` identifies it across the copies that forking a session makes.
    Prompt { text: String, record: Option<String> },
    /// A tool is about to run.
    ToolStarted(Tool),
    /// A tool is done. An agent that only reports afterwards sends this with no start.
    ToolEnded(Tool),
    /// The turn is over. An agent may report that and the text separately.
    Reply { text: Option<String> },
    /// The turn was cut short by the user or by a failure.
    Interrupted,
    /// The event's subagent was given work by the event's turn.
    SubagentStarted,
    /// A sign of life that says nothing about a turn.
    Heard,
}

/// Describes one call of a tool, as its agent reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    /// The agent's own id for the call, which ties its end to its start.
    pub id: Option<String>,
    pub reach: WriteScope<PathBuf>,
    /// How long it ran, not counting the wait for permission, if its end says so.
    pub lasted: Option<Duration>,
    pub mentions: Mentions,
}

/// Holds the file names in a shell command, as digests: the command itself may hold a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions(Vec<u32>);

impl Mentions {
    /// How many names of one command are kept.
    const LIMIT: usize = 24;

    /// Picks the last name out of each word of `command` that looks like a path.
    pub fn of(command: Option<&str>) -> Self {
        let digests = command
            .unwrap_or_default()
            .split(Self::is_word_break)
            .filter(|word| word.contains(['.', '/']))
            .filter_map(|path| path.rsplit(['/', '\\']).next())
            .take(Self::LIMIT)
            .map(|name| Self::digest(name.as_bytes()));
        Self(digests.collect())
    }

    fn is_word_break(character: char) -> bool {
        character.is_whitespace() || "'\"`;|&<>()=,:".contains(character)
    }

    /// Returns whether the command holds the last name of `path`.
    pub fn contains(&self, path: &ProjectPath) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::digest(path.name()))
    }

    fn digest(name: &[u8]) -> u32 {
        digest(&[name]) as u32
    }
}

/// Says what a tool can have written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Reach")]
pub enum WriteScope<Path> {
    /// Just these files, for an edit tool. The list is empty for a tool that only reads, or that
    /// failed to write.
    Files(Vec<Path>),
    /// Any file, for a shell or an unknown tool.
    Anything,
}

/// The most bytes that are kept of a prompt or a reply. There is a limit because the whole turn is
/// stored again at each event of its tools.
pub const LONGEST_TEXT: usize = 256 << 10;

impl EventKind {
    /// Cuts an overlong prompt or reply short, and says so in it.
    pub fn clip_text(&mut self) {
        if let Self::Prompt { text, .. } | Self::Reply { text: Some(text) } = self
            && text.len() > LONGEST_TEXT
        {
            text.truncate(text.floor_char_boundary(LONGEST_TEXT));
            text.push_str("\n[cut short by whydid]");
        }
    }

    /// Returns whether a turn starts or ends with this event.
    pub fn bounds_turn(&self) -> bool {
        matches!(self, Self::Prompt { .. } | Self::Reply { .. } | Self::Interrupted)
    }
}
