use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ChangeId, Mentions, ProjectPath, Reach, Source, Time, TurnId};

/// How long a turn or a tool that never reports its end is taken to have lasted.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(10 * 60);
/// A command that outlives its turn by more than this was a server or a watcher, not an edit.
const STRAGGLER_LIMIT: Duration = Duration::from_secs(60);

/// One prompt and all that the agent did about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub agent: String,
    pub session: String,
    /// The prompt, then any that the user typed while the turn ran.
    pub prompts: Vec<String>,
    /// The last of those, while they may yet become turns of their own.
    pub queued: Vec<String>,
    pub reply: Option<String>,
    pub started: Moment,
    pub ended: Option<Moment>,
    pub interrupted: bool,
    pub last_heard: Time,
    /// If so, an edit made while none of its tools ran is not the agent's.
    pub reports_tools: bool,
    pub tools: Vec<ToolRun>,
    /// The changes that name it: its own, its git commands', and any that it is a candidate for.
    pub changes: Vec<ChangeId>,
}

/// A time, and how it is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub time: Time,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRun {
    pub id: Option<String>,
    pub subagent: Option<String>,
    pub reach: Reach<ProjectPath>,
    pub mentions: Mentions,
    pub started: Moment,
    pub ended: Option<Moment>,
    /// It was reported only after the edit that is put down to it.
    pub is_guessed: bool,
}

impl ToolRun {
    pub fn is_harmless(&self) -> bool {
        matches!(&self.reach, Reach::Files(files) if files.is_empty())
    }
}

impl Turn {
    pub fn prompt(&self) -> Option<String> {
        (!self.prompts.is_empty()).then(|| self.prompts.join("\n\n"))
    }

    pub fn end(&self) -> Time {
        self.ended.map_or(self.last_heard + SILENCE_LIMIT, |ended| ended.time)
    }

    pub fn is_running(&self, now: Time) -> bool {
        self.ended.is_none() && now < self.end()
    }

    /// When a tool stopped. One that has not said so stops when the next starts, or with its turn.
    /// A subagent's may outlast the turn.
    pub fn end_of(&self, tool: &ToolRun) -> Time {
        let turn_end = self.ended.filter(|_| tool.subagent.is_none()).map(|ended| ended.time);
        let Some(ended) = tool.ended else {
            let same_thread = self.tools.iter().filter(|next| next.subagent == tool.subagent);
            let later =
                same_thread.map(|next| next.started.time).filter(|time| *time > tool.started.time);
            return later.chain(turn_end).fold(tool.started.time + SILENCE_LIMIT, Time::min);
        };
        let is_left_running =
            |end: &Time| tool.started.time < *end && ended.time.since(*end) > STRAGGLER_LIMIT;
        turn_end.filter(is_left_running).unwrap_or(ended.time)
    }

    /// The last moment at which it can have written anything.
    pub fn active_until(&self) -> Time {
        self.tools.iter().map(|tool| self.end_of(tool)).fold(self.end(), Time::max)
    }
}
