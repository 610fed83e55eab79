//! An agent's turn, and the runs of its tools. `engine::attribution` builds turns from events.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ChangeId, EventSource, Mentions, ProjectPath, Time, TurnId, WriteScope};

/// How long a turn or a tool that never reports its end is taken to have lasted.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(10 * 60);

/// How long a command may outlive its turn. One that runs longer was a server or a watcher, and not
/// an edit.
const STRAGGLER_LIMIT: Duration = Duration::from_secs(60);

/// Holds one prompt and all that the agent did about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub agent: String,
    pub session: String,
    /// The prompt, then any that the user typed while the turn ran.
    pub prompts: Vec<String>,
    /// The last of the `prompts`, for as long as they may yet become turns of their own.
    pub queued: Vec<String>,
    pub reply: Option<String>,
    pub started: Moment,
    pub ended: Option<Moment>,
    pub interrupted: bool,
    /// The time of the latest event that left the turn open.
    pub last_heard: Time,
    /// Whether the agent reports its tools. If so, an edit made while none of them ran is not its own.
    pub reports_tools: bool,
    pub tools: Vec<ToolRun>,
    /// The changes that name it: its own, its git commands', and any that it is a candidate for.
    pub changes: Vec<ChangeId>,
}

/// Holds a time, and how it is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub time: Time,
    pub source: EventSource,
}

/// Says when one of a turn's tools ran, and what it can have written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRun {
    pub id: Option<String>,
    pub subagent: Option<String>,
    pub reach: WriteScope<ProjectPath>,
    pub mentions: Mentions,
    pub started: Moment,
    pub ended: Option<Moment>,
    /// Whether even the tool's start was reported only after the edit that is put down to it.
    pub is_guessed: bool,
}

impl ToolRun {
    /// Returns whether the tool can have written none of the project's files.
    pub fn is_harmless(&self) -> bool {
        matches!(&self.reach, WriteScope::Files(files) if files.is_empty())
    }
}

impl Turn {
    /// Returns all the turn's prompts as one text, if it has any.
    pub fn prompt(&self) -> Option<String> {
        (!self.prompts.is_empty()).then(|| self.prompts.join("\n\n"))
    }

    /// Returns when the turn ended, or else when it will count as ended if it stays silent.
    pub fn end(&self) -> Time {
        self.ended.map_or(self.last_heard + SILENCE_LIMIT, |ended| ended.time)
    }

    /// Returns whether the turn has neither ended nor been silent for too long.
    pub fn is_running(&self, now: Time) -> bool {
        self.ended.is_none() && now < self.end()
    }

    /// Returns when one of the turn's tools stopped.
    ///
    /// A tool that has not reported its end stops when the next one starts, with its turn, or after
    /// [`SILENCE_LIMIT`]. A tool that was left running long after its turn stops with the turn. The
    /// turn's end does not bind a subagent's tools.
    pub fn end_of(&self, tool: &ToolRun) -> Time {
        let turn_end = match tool.subagent {
            Some(_) => None,
            None => self.ended.map(|ended| ended.time),
        };
        let Some(ended) = tool.ended else {
            let later_starts = self
                .tools
                .iter()
                .filter(|other| other.subagent == tool.subagent)
                .map(|other| other.started.time)
                .filter(|start| *start > tool.started.time);
            return later_starts.chain(turn_end).fold(tool.started.time + SILENCE_LIMIT, Time::min);
        };
        if let Some(turn_end) = turn_end
            && tool.started.time < turn_end
            && ended.time.since(turn_end) > STRAGGLER_LIMIT
        {
            return turn_end;
        }
        ended.time
    }

    /// Returns the last moment at which the turn can have written anything.
    pub fn active_until(&self) -> Time {
        self.tools.iter().map(|tool| self.end_of(tool)).fold(self.end(), Time::max)
    }
}
