//! Reasons to take a second look before writing the project's files.

use anyhow::Result;

use super::git_work;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::engine::rewind::plan::Plan;
use crate::model::wording::counted;
use crate::model::{ChangeId, ProjectPath, StateId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("{agent} is still working on a prompt, and may be editing these files")]
    TurnRunning { agent: String },
    #[error("this was recorded on git branch {then}, and you are now on {now}")]
    OtherBranch { then: String, now: String },
    #[error("this takes out what git has brought into {} since then ({action})", some_of(files))]
    GitWork {
        /// git's own account of a move that brought some of it.
        action: String,
        files: Vec<ProjectPath>,
        /// The agents' changes that the plan takes out, newest first. Undoing them keeps git's work.
        prompts: Vec<ChangeId>,
    },
}

impl Caution {
    /// Returns the changes that can be undone instead of going ahead, if that is a way out.
    pub fn prompts_instead(&self) -> Option<&[ChangeId]> {
        match self {
            Self::GitWork { prompts, .. } if !prompts.is_empty() => Some(prompts),
            _ => None,
        }
    }
}

fn some_of(files: &[ProjectPath]) -> String {
    match files {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} and {}", counted(rest.len(), "other file")),
    }
}

/// What speaks against undoing or restoring what was recorded at `states` right now.
pub fn find_cautions(engine: &Engine, states: &[StateId]) -> Result<Vec<Caution>> {
    let snapshot = engine.snapshot()?;
    let turns = query::running_turns(&snapshot)?.into_iter();
    let mut cautions: Vec<_> =
        turns.map(|turn| Caution::TurnRunning { agent: turn.agent }).collect();
    if let Some(now) = engine.git_head().and_then(|head| head.branch) {
        for id in states {
            let then = query::get_state(&snapshot, *id)?
                .git
                .and_then(|head| head.branch)
                .filter(|then| *then != now);
            cautions.extend(then.map(|then| Caution::OtherBranch { then, now: now.clone() }));
        }
    }
    cautions.dedup();
    Ok(cautions)
}

/// Returns what speaks against going back to a state by this plan right now.
pub fn restore_cautions(engine: &Engine, to: StateId, plan: &Plan) -> Result<Vec<Caution>> {
    let mut cautions = find_cautions(engine, &[to])?;
    cautions.extend(git_work::git_work_lost(engine, to, plan)?);
    Ok(cautions)
}
