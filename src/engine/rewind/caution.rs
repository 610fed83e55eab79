//! Finds the reasons for the user to think twice before the project's files are written.

use anyhow::Result;

use super::git_work::{self, LostGitWork};
use super::plan::Plan;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::wording::counted;
use crate::model::{ChangeId, ProjectPath, StateId};

/// A reason to think twice before an undo or a restore.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("{agent} is still working on a prompt, and may be editing these files")]
    TurnRunning { agent: String },
    #[error("this was recorded on git branch {then}, and you are now on {now}")]
    OtherBranch { then: String, now: String },
    #[error("this takes out what git has brought into {} since then ({action})", name_files(files))]
    GitWork {
        /// git's own account of a move that brought some of the work.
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

/// Names the first file, and counts the others.
fn name_files(files: &[ProjectPath]) -> String {
    match files {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} and {}", counted(rest.len(), "other file")),
    }
}

/// Returns what speaks against undoing or restoring, right now, what was recorded at `states`.
pub fn find_cautions(engine: &Engine, states: &[StateId]) -> Result<Vec<Caution>> {
    let snapshot = engine.snapshot()?;
    let mut cautions = Vec::new();
    for turn in query::running_turns(&snapshot)? {
        cautions.push(Caution::TurnRunning { agent: turn.agent });
    }
    if let Some(now) = engine.git_head().and_then(|head| head.branch) {
        for id in states {
            let git_head = query::get_state(&snapshot, *id)?.git;
            if let Some(then) = git_head.and_then(|head| head.branch)
                && then != now
            {
                cautions.push(Caution::OtherBranch { then, now: now.clone() });
            }
        }
    }
    cautions.dedup();
    Ok(cautions)
}

/// Returns what speaks against going back to the state `to` by this plan right now.
pub fn restore_cautions(engine: &Engine, to: StateId, plan: &Plan) -> Result<Vec<Caution>> {
    let mut cautions = find_cautions(engine, &[to])?;
    if let Some(lost) = git_work::find_lost_git_work(engine, to, plan)? {
        let LostGitWork { action, files, agent_changes } = lost;
        cautions.push(Caution::GitWork { action, files, prompts: agent_changes });
    }
    Ok(cautions)
}
