use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ProjectPath, Time, digest};

/// One thing that an agent did, in the form that every integration produces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// `claude`, `codex`, `cursor`, or whatever a generic hook calls itself.
    pub agent: String,
    pub session: String,
    /// The agent's own id for the turn. Without one, the event belongs to the session's latest turn.
    pub turn: Option<String>,
    /// Set when a subagent did it. Its tools may outlast the turn that started it.
    pub subagent: Option<String>,
    pub time: Time,
    pub source: Source,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The agent's own hook. The agent waited for it, so its time is an exact boundary.
    Hook,
    /// `whydid hook generic`: as exact, from a tool of which nothing else is known.
    Generic,
    /// A transcript, read after the fact.
    Transcript,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    /// `record` identifies the prompt across the copies that forking a session makes.
    Prompt {
        text: String,
        record: Option<String>,
    },
    ToolStarted(Tool),
    /// May come with no start, from an agent that only reports afterwards.
    ToolEnded(Tool),
    /// The turn is over. An agent may report that and the text separately.
    Reply {
        text: Option<String>,
    },
    /// The turn was cut short by the user or by a failure.
    Interrupted,
    /// The event's subagent was given work by the event's turn.
    SubagentStarted,
    /// A sign of life that says nothing about a turn.
    Heard,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub id: Option<String>,
    pub reach: Reach<PathBuf>,
    /// How long it ran, not counting the wait for permission, if its end says so.
    pub lasted: Option<Duration>,
    pub mentions: Mentions,
}

/// The file names in a shell command, as digests: the command itself may hold a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions(Vec<u32>);

impl Mentions {
    const LIMIT: usize = 24;

    pub fn of(command: Option<&str>) -> Self {
        let is_break = |letter: char| letter.is_whitespace() || "'\"`;|&<>()=,:".contains(letter);
        let paths =
            command.unwrap_or_default().split(is_break).filter(|word| word.contains(['.', '/']));
        let names = paths.filter_map(|path| path.rsplit(['/', '\\']).next());
        Self(names.take(Self::LIMIT).map(|name| Self::digest(name.as_bytes())).collect())
    }

    pub fn include(&self, path: &ProjectPath) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::digest(path.name()))
    }

    fn digest(name: &[u8]) -> u32 {
        digest(&[name]) as u32
    }
}

/// What a tool can have written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach<Path> {
    /// An edit tool: just these files. None for a tool that only reads, or that failed to write.
    Files(Vec<Path>),
    /// A shell or an unknown tool.
    Anything,
}

/// A turn's texts are stored again with each of its tools' events.
const LONGEST_TEXT: usize = 256 << 10;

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

    /// Whether a turn starts or ends here.
    pub fn bounds_turn(&self) -> bool {
        matches!(self, Self::Prompt { .. } | Self::Reply { .. } | Self::Interrupted)
    }
}
