use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ChangeId, ProjectPath, Reach, Source, Time, TurnId};

/// How long a turn or a tool that never reports its end is taken to have lasted.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(10 * 60);

/// One prompt and all that the agent did about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub agent: String,
    pub session: String,
    /// The prompt, then any that the user typed while the turn ran.
    pub prompts: Vec<String>,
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
    pub started: Moment,
    pub ended: Option<Moment>,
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

    /// When a tool stopped. One that never said so stops with its turn, unless a subagent ran it.
    pub fn end_of(&self, tool: &ToolRun) -> Time {
        let timeout = tool.started.time + SILENCE_LIMIT;
        match (tool.ended, &tool.subagent) {
            (Some(ended), _) => ended.time,
            (None, Some(_)) => timeout,
            (None, None) => timeout.min(self.end()),
        }
    }

    /// The last moment at which it can have written anything.
    pub fn active_until(&self) -> Time {
        self.tools.iter().map(|tool| self.end_of(tool)).fold(self.end(), Time::max)
    }
}
