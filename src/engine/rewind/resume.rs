//! Finishes or dismisses operations that were cut short.
//!
//! Each stays on offer until it is settled, whatever else is done meanwhile.

use anyhow::Result;

use super::applied::Applied;
use super::plan::{self, Obstacle, Plan, WantedFiles};
use super::{apply, stale_logs};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::Unfinished;
use crate::store::Snapshot;

/// Takes the steps that an unfinished operation has left, as planned by [`plan_rest`].
pub fn finish_unfinished(
    engine: &Engine,
    unfinished: &Unfinished,
    shown: &Plan,
) -> Result<Applied> {
    let applied = apply::apply_resuming(engine, unfinished.done, shown, |snapshot| {
        plan_rest(snapshot, unfinished)
    })?;
    dismiss_unfinished(engine, unfinished)
        .map_err(|error| stale_logs::add_hints(error, &applied.moved_logs))?;
    Ok(applied)
}

/// Stops reporting an unfinished operation, and leaves the files as they are.
pub fn dismiss_unfinished(engine: &Engine, unfinished: &Unfinished) -> Result<()> {
    let mut tx = record::begin(engine)?;
    let mut remaining = query::all_unfinished(tx.snapshot())?;
    remaining.retain(|other| other != unfinished);
    record::set_unfinished(&mut tx, remaining)?;
    tx.commit()
}

/// Plans the remaining steps of an unfinished operation. A file that was edited since is left alone.
pub fn plan_rest(snapshot: &Snapshot, unfinished: &Unfinished) -> Result<Plan> {
    let mut current = query::current_files(snapshot);
    let mut wanted = WantedFiles::new();
    let mut edited_since = Vec::new();
    for step in &unfinished.rest.steps {
        let slot = current.slot(&step.path)?;
        if slot == step.from.into() || slot == step.to.into() {
            wanted.insert(step.path.clone(), step.to);
        } else {
            edited_since.push((step.path.clone(), Obstacle::EditedSince));
        }
    }
    let mut plan = plan::build_plan(snapshot, unfinished.rest.operation.clone(), &wanted)?;
    plan.obstacles.extend(edited_since);
    if plan.obstacles.is_empty() {
        plan.intent.graft = unfinished.rest.graft.clone();
    } else {
        plan.intent.operation = plan.intent.operation.in_part();
    }
    Ok(plan)
}
