//! Previews and updates the index of each repository that an operation's files are in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::plan::IndexPlan;
use super::planner::{IndexPlanner, ReadEntry};
use super::report::IndexReport;
use super::write;
use crate::engine::project::Engine;
use crate::engine::rewind::plan::Plan;
use crate::engine::rewind::repositories::{self, RepositorySteps};
use crate::engine::{query, record};
use crate::model::{Cause, ChangeId, ErrorReport, Operation, Step};
use crate::store::Snapshot;

/// Returns what carrying out a plan would do about git's index. It writes nothing.
pub fn preview_index(engine: &Engine, snapshot: &Snapshot, plan: &Plan) -> Result<IndexReport> {
    let read = |entry| plan.bytes_of(snapshot, entry);
    let plans = plan_indexes(engine.root(), snapshot, &plan.intent.operation, plan.steps(), &read)?;
    Ok(report_of(plans))
}

/// Brings git's index in line with an operation that has just been recorded as `change`. An index
/// that cannot be written is left as it is, and the report says why.
pub fn update_index(engine: &Engine, change: ChangeId) -> Result<IndexReport> {
    let snapshot = engine.snapshot()?;
    let change = query::get_change(&snapshot, change)?;
    let Cause::Operation(operation) = &change.cause else { return Ok(IndexReport::default()) };
    let mut steps = Vec::new();
    for file in query::change_files(&snapshot, &change)? {
        steps.push(Step { from: file.before(), to: file.after(), path: file.path });
    }
    let read = |entry| query::entry_bytes(&snapshot, entry);
    let mut plans = plan_indexes(engine.root(), &snapshot, operation, &steps, &read)?;
    drop(snapshot);
    for plan in &mut plans {
        if let Err(error) = write::write_index(engine, change.id, plan) {
            plan.leave_to_user(&ErrorReport::of(&error).to_string());
        }
    }
    Ok(report_of(plans))
}

fn report_of(plans: Vec<IndexPlan>) -> IndexReport {
    let mut report = IndexReport::default();
    for plan in plans {
        report.left.extend(plan.left);
        report.updated.extend(plan.edits.into_iter().map(|edit| edit.path));
    }
    report
}

/// Makes a plan for each repository that holds any of the steps' files, and in which anything may
/// have been staged since the undone edits began.
fn plan_indexes(
    root: &Path,
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
    read: ReadEntry,
) -> Result<Vec<IndexPlan>> {
    let edits_began = record::time_returned_to(snapshot, operation)?;
    let steps = with_unwritten_edits(snapshot, operation, steps)?;
    let mut plans = Vec::new();
    for group in repositories::group_by_repository(root, snapshot, &steps)? {
        let RepositorySteps { repository, top, steps } = group;
        if !repositories::index_written_since(&repository, edits_began) {
            continue;
        }
        let has_same_paths = record::tracked_paths_changed(snapshot, &top)?
            .is_some_and(|changed_at| changed_at < edits_began);
        let planner = IndexPlanner { snapshot, operation, repository, root, read, has_same_paths };
        plans.push(planner.plan(&steps));
    }
    Ok(plans)
}

/// Returns an operation's steps, and one more for each file that its wholly undone changes edited
/// and that it need not write. Such a file may have been put back or renamed after it was staged.
fn with_unwritten_edits(
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
) -> Result<Vec<Step>> {
    let mut all_steps = steps.to_vec();
    let Operation::Undo { whole, .. } = operation else { return Ok(all_steps) };
    let mut states = BTreeSet::new();
    for id in whole {
        states.extend(query::get_change(snapshot, *id)?.states);
    }
    let mut unwritten = BTreeMap::new();
    for state in states {
        for edit in query::get_state(snapshot, state)?.edits {
            let is_written = steps.binary_search_by(|step| step.path.cmp(&edit.path)).is_ok();
            if !is_written && edit.change().is_some_and(|id| whole.contains(&id)) {
                // The step leads from the result of the last edit back to the start of the first.
                let step = Step { path: edit.path.clone(), from: None, to: edit.before.entry() };
                unwritten.entry(edit.path).or_insert(step).from = edit.after.entry();
            }
        }
    }
    all_steps.extend(unwritten.into_values());
    Ok(all_steps)
}
