//! Operations that were cut short. Each stays on offer until it is settled, whatever else is done.

use std::collections::BTreeMap;

use anyhow::Result;

use super::applied::Applied;
use super::apply;
use super::plan::{self, Obstacle, Plan};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::engine::record::{self};
use crate::model::Unfinished;
use crate::store::Snapshot;

/// Takes the steps that an unfinished operation has left, as planned by `plan_rest`.
pub fn finish_unfinished(
    engine: &Engine,
    unfinished: &Unfinished,
    shown: &Plan,
) -> Result<Applied> {
    let applied = apply::apply_as(engine, unfinished.done, shown, |snapshot| {
        plan_rest(snapshot, unfinished)
    })?;
    dismiss_unfinished(engine, unfinished)?;
    Ok(applied)
}

/// Leaves the files as they are, and stops reporting an unfinished operation.
pub fn dismiss_unfinished(engine: &Engine, unfinished: &Unfinished) -> Result<()> {
    let mut tx = record::begin(engine)?;
    let mut all = query::all_unfinished(tx.snapshot())?;
    all.retain(|other| other != unfinished);
    record::set_unfinished(&mut tx, all)?;
    tx.commit()
}

/// Plans the remaining steps of an unfinished operation. A file edited since is left alone.
pub fn plan_rest(snapshot: &Snapshot, unfinished: &Unfinished) -> Result<Plan> {
    let mut present = query::current_files(snapshot);
    let mut wanted = BTreeMap::new();
    let mut edited = Vec::new();
    for step in &unfinished.rest.steps {
        let slot = present.slot(&step.path)?;
        if slot == step.from.into() || slot == step.to.into() {
            wanted.insert(step.path.clone(), step.to);
        } else {
            edited.push((step.path.clone(), Obstacle::EditedSince));
        }
    }
    let mut plan = plan::build_plan(snapshot, unfinished.rest.operation.clone(), wanted)?;
    plan.obstacles.extend(edited);
    if plan.obstacles.is_empty() {
        plan.intent.graft = unfinished.rest.graft.clone();
    } else {
        plan.intent.operation = plan.intent.operation.in_part();
    }
    Ok(plan)
}
