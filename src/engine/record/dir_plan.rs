//! Works out from the directories' facts how they were at an earlier time.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::engine::query;
use crate::model::{Operation, ProjectPath, Step, Time};
use crate::store::tables::{DELETED_DIRS, DIR_FACTS};
use crate::store::{Order, Snapshot};
use crate::worktree::DirPlan;

/// Returns how an operation is to leave the directories around the files that it creates or deletes.
pub(super) fn dir_plan(
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
) -> Result<DirPlan> {
    let mut plan = DirPlan::default();
    let touched: BTreeSet<_> = steps
        .iter()
        .filter(|step| step.from.is_none() || step.to.is_none())
        .flat_map(|step| step.path.ancestors())
        .collect();
    // A single directory is the root, which needs no plan.
    if touched.len() <= 1 {
        return Ok(plan);
    }
    let time = time_returned_to(snapshot, operation)?;
    let mut missing = BTreeSet::new();
    for dir in touched {
        match snapshot.get(DIR_FACTS, &dir)? {
            Some(facts) if facts.stood_empty_by(time) => {
                plan.empty.insert(dir);
            }
            Some(_) => {}
            None => {
                missing.insert(dir);
            }
        }
    }
    if !missing.is_empty() {
        add_deleted_dirs(snapshot, &mut plan, time, |path| {
            missing.contains(path) || path.ancestors().any(|ancestor| missing.contains(&ancestor))
        })?;
    }
    Ok(plan)
}

/// Returns the directories of the whole project as they were at `time`, for a copy of it elsewhere.
pub fn dirs_at(snapshot: &Snapshot, time: Time) -> Result<DirPlan> {
    let mut plan = DirPlan::default();
    add_deleted_dirs(snapshot, &mut plan, time, |_| true)?;
    for row in snapshot.rows(DIR_FACTS, .., Order::Ascending)? {
        let (path, facts) = row?;
        if !path.is_root() {
            plan.modes.entry(path).or_insert(facts.mode);
        }
    }
    Ok(plan)
}

/// Adds the wanted directories that have been deleted since `time`, each as it was when it first went.
fn add_deleted_dirs(
    snapshot: &Snapshot,
    plan: &mut DirPlan,
    time: Time,
    is_wanted: impl Fn(&ProjectPath) -> bool,
) -> Result<()> {
    for row in snapshot.rows(DELETED_DIRS, (time, ProjectPath::root()).., Order::Ascending)? {
        let ((_, path), facts) = row?;
        if !is_wanted(&path) || plan.modes.contains_key(&path) {
            continue;
        }
        if facts.stood_empty_by(time) {
            plan.empty.insert(path.clone());
        }
        plan.modes.insert(path, facts.mode);
    }
    Ok(())
}

/// Returns the moment that an operation goes back to: for an undo, when the first change began.
pub fn time_returned_to(snapshot: &Snapshot, operation: &Operation) -> Result<Time> {
    let undone = match operation {
        Operation::Restore { to, .. } | Operation::Fork { from: to, .. } => {
            return Ok(query::get_state(snapshot, *to)?.time);
        }
        Operation::Undo { whole, partly } => whole.iter().chain(partly),
    };
    let mut start = snapshot.now();
    for id in undone {
        let change = query::get_change(snapshot, *id)?;
        for edit in query::get_state(snapshot, change.first_state())?.edits {
            if edit.change() == Some(change.id) {
                start = start.min(edit.time - Time::TICK);
            }
        }
        if let Some(turn) = change.cause.turn() {
            start = start.min(query::get_turn(snapshot, turn)?.started.time);
        }
    }
    Ok(start)
}
