//! Reasons to take a second look before writing the project's files.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::engine::{Engine, History, Plan};
use crate::model::{Cause, ChangeId, ProjectPath, StateId};
use crate::text::{counted, one_line};
use crate::worktree::{Repository, blobs_of};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("{agent} is still working on a prompt, and may be editing these files")]
    TurnRunning { agent: String },
    #[error("this was recorded on git branch {then}, and you are now on {now}")]
    OtherBranch { then: String, now: String },
    #[error("this takes out what git has brought into {} since then ({action})", some_of(files))]
    GitWork {
        /// git's own account of the latest move that brought any of it.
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

    /// Returns what speaks against going back to a state by this plan right now.
    pub fn restore_cautions(&self, to: StateId, plan: &Plan) -> Result<Vec<Caution>> {
        let mut cautions = self.cautions(&[to])?;
        cautions.extend(self.git_work_lost(to, plan)?);
        Ok(cautions)
    }

    /// Finds what the plan would take out of the work that a pull, a merge or a switch has brought.
    fn git_work_lost(&self, to: StateId, plan: &Plan) -> Result<Option<Caution>> {
        let Some(repository) = Repository::around(self.root()) else { return Ok(None) };
        let history = self.history()?;
        let then = history.state(to)?.git.and_then(|head| head.commit);
        let moves = repository.head_moves_since(then.as_deref());
        // Each file's blob before the first move and after the last, and the last move to bring work.
        let mut moved = BTreeMap::new();
        for (number, step) in moves.iter().enumerate() {
            if step.is_commit() || !step.goes_anywhere() {
                continue;
            }
            for blob in repository.blobs_changed_by(step) {
                let on_disk = ProjectPath::new(blob.path).on_disk(&repository.work_root);
                let Some(path) = ProjectPath::below(self.root(), &on_disk) else { continue };
                let (_, new, brought_by) = moved.entry(path).or_insert((blob.old, blob.new, None));
                *new = blob.new;
                if step.brings_work() {
                    *brought_by = Some(number);
                }
            }
        }

        let mut files = Vec::new();
        let mut latest = None;
        for step in plan.steps() {
            let Some((old, new, Some(brought_by))) = moved.get(&step.path) else { continue };
            // A state may have been saved after git wrote the files and before it moved HEAD.
            let keeps_it = match step.to {
                Some(_) => blobs_of(&plan.bytes_of(&history, step.to)?).contains(new),
                None => new.is_none(),
            };
            if old != new && !keeps_it {
                files.push(step.path.clone());
                latest = latest.max(Some(*brought_by));
            }
        }
        let Some(latest) = latest else { return Ok(None) };
        let action = one_line(&moves[latest].action(), 80);
        Ok(Some(Caution::GitWork { action, files, prompts: history.prompts_since(to, plan)? }))
    }
}

impl History {
    /// Returns the agents' changes since a state that still stand and touch the plan's files.
    fn prompts_since(&self, state: StateId, plan: &Plan) -> Result<Vec<ChangeId>> {
        let is_written = |path| plan.steps().binary_search_by(|step| step.path.cmp(&path)).is_ok();
        let mut prompts = Vec::new();
        for change in self.changes()? {
            let change = change?;
            if change.last_state() <= state {
                break;
            }
            if matches!(change.cause, Cause::Turn(_) | Cause::Candidates(_))
                && self.undone_by(&change)?.is_none()
                && self.files(&change)?.into_iter().any(|file| is_written(file.path))
            {
                prompts.push(change.id);
            }
        }
        Ok(prompts)
    }
}
