//! Takes the project back to a state: on the same branch for a restore, and on a new one for a fork.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::applied::Applied;
use super::plan::{self, Obstacle, Plan, WantedFiles};
use super::{apply, recorded_logs};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{
    Error, ErrorKind, Graft, Hint, Operation, ProjectPath, SkipReason, Slot, StateId, Unprotected,
};
use crate::store::Snapshot;

/// Says which state to go back to, and with which files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RestoreRequest {
    pub to: StateId,
    /// The files and directories to restore. If there are none, the whole project is restored.
    pub only: Vec<ProjectPath>,
    /// The branch to carry on, if not the current one.
    pub branch: Option<String>,
}

/// Carries out the plan that [`plan_restore`] made for a request.
pub fn apply_restore(engine: &Engine, request: &RestoreRequest, shown: &Plan) -> Result<Applied> {
    apply::apply(engine, shown, |snapshot| plan_restore(snapshot, request))
}

/// Carries out the plan that [`plan_fork`] made.
pub fn apply_fork(engine: &Engine, from: StateId, name: &str, shown: &Plan) -> Result<Applied> {
    apply::apply(engine, shown, |snapshot| plan_fork(snapshot, from, name))
}

/// Plans a restore. If it is of the whole project, the new state is a child of the restored one.
pub fn plan_restore(snapshot: &Snapshot, request: &RestoreRequest) -> Result<Plan> {
    let head = query::get_head(snapshot)?;
    let to = query::get_state(snapshot, request.to)?.id;
    let some_files = !request.only.is_empty();
    let operation = Operation::Restore { to, some_files };
    let mut plan = plan_files_as_at(snapshot, operation, to, &request.only)?;
    let branch = request.branch.as_ref().unwrap_or(&head.branch);
    if !some_files && (!plan.steps().is_empty() || *branch != head.branch) {
        plan.intent.graft = Some(Graft { parent: to, branch: branch.clone() });
    }
    Ok(plan)
}

/// Plans to start a new branch called `name` from a state.
pub fn plan_fork(snapshot: &Snapshot, from: StateId, name: &str) -> Result<Plan> {
    query::check_name_is_free(snapshot, name)?;
    let from = query::get_state(snapshot, from)?.id;
    let operation = Operation::Fork { from, name: name.to_owned() };
    let mut plan = plan_files_as_at(snapshot, operation, from, &[])?;
    plan.intent.graft = Some(Graft { parent: from, branch: name.to_owned() });
    Ok(plan)
}

/// Plans to make the files that `only` picks what they were at the state `to`.
fn plan_files_as_at(
    snapshot: &Snapshot,
    operation: Operation,
    to: StateId,
    only: &[ProjectPath],
) -> Result<Plan> {
    let differences = query::diff_states(snapshot, query::get_head(snapshot)?.state, to)?;
    for pick in only {
        let differs = differences.keys().any(|path| path.is_within(pick));
        if !differs && query::current_files(snapshot).seen(pick)?.is_none() {
            let message = format!("{pick} is neither in the project now nor in {to}");
            let hint = Hint::advice("paths are relative to the current folder");
            bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
        }
    }

    let mut wanted = WantedFiles::new();
    let mut unobserved_then = Vec::new();
    let mut side_files = Vec::new();
    for (path, (_, slot_then)) in differences {
        if recorded_logs::is_side_file(snapshot, &path, to) {
            side_files.push(path);
        } else if !path.is_picked_by(only) {
            continue;
        } else if slot_then == Slot::Unobserved {
            unobserved_then.push((path, Obstacle::UnobservedThen));
        } else {
            wanted.insert(path, slot_then.entry());
        }
    }
    let mut folded_databases = HashMap::new();
    for log in side_files {
        if let Some(database) = recorded_logs::fold_log(snapshot, &log, to)?
            && database.path.is_picked_by(only)
        {
            wanted.insert(database.path, Some(database.entry));
            folded_databases.insert(database.entry.hash, database.bytes);
        }
    }

    let mut plan = plan::build_plan(snapshot, operation, &wanted)?;
    plan.merged = folded_databases;
    plan.obstacles.extend(unobserved_then);
    add_unprotected_obstacles(snapshot, only, &mut plan)?;
    Ok(plan)
}

/// Adds an obstacle for each picked path that is not being recorded. A file that is too large or
/// unreadable in both states is no difference between them, yet the restore cannot vouch for it.
fn add_unprotected_obstacles(
    snapshot: &Snapshot,
    only: &[ProjectPath],
    plan: &mut Plan,
) -> Result<()> {
    for Unprotected { path, reason } in query::unprotected_paths(snapshot)? {
        if path.is_picked_by(only)
            && reason != SkipReason::IgnoreFileLost
            && plan.obstacles.iter().all(|(listed, _)| *listed != path)
        {
            plan.obstacles.push((path, Obstacle::Unobserved));
        }
    }
    Ok(())
}
