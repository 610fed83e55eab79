//! Reasons to take a second look before writing the project's files.

use anyhow::Result;

use crate::engine::Engine;
use crate::model::StateId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("{agent} is still working on a prompt, and may be editing these files")]
    TurnRunning { agent: String },
    #[error("this was recorded on git branch {then}, and you are now on {now}")]
    OtherBranch { then: String, now: String },
}

impl Engine {
    /// What speaks against undoing or restoring what was recorded at `states` right now.
    pub fn cautions(&self, states: &[StateId]) -> Result<Vec<Caution>> {
        let history = self.history()?;
        let turns = history.running_turns()?.into_iter();
        let mut cautions: Vec<_> =
            turns.map(|turn| Caution::TurnRunning { agent: turn.agent }).collect();
        if let Some(now) = self.git_head().and_then(|head| head.branch) {
            for id in states {
                let then = history
                    .state(*id)?
                    .git
                    .and_then(|head| head.branch)
                    .filter(|then| *then != now);
                cautions.extend(then.map(|then| Caution::OtherBranch { then, now: now.clone() }));
            }
        }
        cautions.dedup();
        Ok(cautions)
    }
}
