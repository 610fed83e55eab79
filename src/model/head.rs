//! The history's head, and agents' sessions.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use serde::{Deserialize, Serialize};

use super::{ChangeId, StateId, Time, TurnId};

/// Where the history stands now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The newest state, which is always the present one, and its time.
    pub state: StateId,
    pub time: Time,
    /// The branch (to users, the line of work) that the newest state is on.
    #[serde(rename = "line")]
    pub branch: String,
    /// When the first snapshot was taken.
    pub started: Time,
    /// How many files the present state has.
    pub files: u64,
    pub first_change: ChangeId,
    pub next_change: ChangeId,
    pub next_turn: TurnId,
    /// Every edit made before this moment is known to be recorded. File times are too coarse to
    /// place an edit made just after it, so later edits are dated no earlier.
    pub boundary: Time,
    /// The newest burst of hand edits, until a checkpoint, a prompt or an operation closes it.
    pub burst: Option<ChangeId>,
    /// The newest state when the user last made a checkpoint or an operation.
    pub checkpointed: StateId,
    pub edits_since_manifest: u64,
    /// Counts the scans that found new folders, so that the watcher notices when another process did.
    pub layout: u64,
}

/// One conversation with an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub agent: String,
    pub id: String,
    pub last_heard: Time,
}

impl Session {
    /// Returns `AGENT:ID`, which names the session beyond doubt.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.agent, self.id)
    }

    /// Returns the shortest start of the session's id, of a readable length, that tells it from the
    /// others in `all`. A short id stays whole.
    pub fn short_name(&self, all: &[Self]) -> String {
        let others = || all.iter().filter(|other| other.id != self.id || other.agent != self.agent);
        if others().any(|other| other.id == self.id) {
            return self.full_name();
        }
        if self.id.len() <= 16 {
            return self.id.clone();
        }
        let mut starts = self.id.char_indices().skip(8).map(|(end, _)| &self.id[..end]);
        let is_unique = |start: &&str| !others().any(|other| other.id.starts_with(start));
        starts.find(is_unique).unwrap_or(&self.id).to_owned()
    }
}
