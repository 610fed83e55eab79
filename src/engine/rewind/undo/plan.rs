//! Makes the plan of an undo, and carries it out.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::context::UndoContext;
use super::overlap::{Choice, Overlap};
use super::pick::{self, Picked};
use super::planner::{Decisions, Planner};
use super::request::UndoRequest;
use crate::engine::project::Engine;
use crate::engine::query::{self, FileChange, Point};
use crate::engine::rewind::applied::Applied;
use crate::engine::rewind::apply;
use crate::engine::rewind::plan::{Plan, WantedFiles, build_plan};
use crate::model::{
    Cause, Change, ChangeId, Error, ErrorKind, Graft, Operation, ProjectPath, Slot, StateId,
    WriteScope,
};
use crate::store::Snapshot;

/// Holds what an undo would write, and what stands in its way.
#[derive(Clone, Debug, PartialEq)]
pub struct UndoPlan {
    pub plan: Plan,
    /// What the changes did to the files that were picked.
    pub files: Vec<FileChange>,
    /// The files in which later work is in the way, decided or not.
    pub overlaps: Vec<Overlap>,
    /// The later changes that are undone too, to clear the way, oldest first.
    pub cascaded: Vec<ChangeId>,
    /// The files that the changes' agents edited, but that are not recorded and so cannot be brought back.
    pub unrecorded: Vec<ProjectPath>,
    /// Every change that is undone, including the cascaded ones.
    pub(super) undone: Vec<ChangeId>,
    /// The state before the first of the requested changes.
    pub(super) state_before: StateId,
}

impl UndoPlan {
    /// Returns whether some of the changes' edits stay.
    pub fn is_partial(&self) -> bool {
        matches!(&self.plan.intent.operation, Operation::Undo { partly, .. } if !partly.is_empty())
    }

    /// Returns the overlaps for which the user has yet to choose.
    pub fn undecided(&self) -> impl Iterator<Item = &Overlap> {
        self.overlaps.iter().filter(|overlap| overlap.choice.is_none())
    }
}

/// Carries out an undo whose every overlap has been decided.
pub fn apply_undo(engine: &Engine, request: &UndoRequest, shown: &UndoPlan) -> Result<Applied> {
    if shown.undecided().next().is_some() {
        let message = "an overlap is undecided, so nothing was written";
        bail!(Error::new(ErrorKind::NeedsDecision, message));
    }
    apply::apply(engine, &shown.plan, |snapshot| Ok(plan_undo(snapshot, request)?.plan))
}

/// Plans an undo against the current files. A file with an undecided overlap gets no step.
pub fn plan_undo(snapshot: &Snapshot, request: &UndoRequest) -> Result<UndoPlan> {
    let mut context = UndoContext::at_present(snapshot);
    let Picked { changes, files, is_everything } = pick::pick_edits(&mut context, request)?;
    let mut planner = Planner { context, request, files: &files };
    let Decisions { wanted, mut overlaps, cascaded } = planner.decide()?;

    let requested: Vec<_> = changes.iter().map(|change| change.id).collect();
    let undone: Vec<_> = requested.iter().chain(&cascaded).copied().collect();
    let operation = if is_everything {
        Operation::Undo { whole: undone.clone(), partly: Vec::new() }
    } else {
        Operation::Undo { whole: cascaded.iter().copied().collect(), partly: requested }
    };
    let mut plan = plan_steps(&mut planner, operation, wanted, &cascaded)?;
    plan.merged = planner.context.into_new_contents(plan.steps().iter().map(|step| step.to));

    for (path, obstacle) in &plan.obstacles {
        let mut overlap = Overlap::unwritable(path.clone(), obstacle.clone());
        overlap.choice = request.choice_for(&overlap);
        overlaps.retain(|other| other.path != *path);
        overlaps.push(overlap);
    }
    let leaves_some_edits = overlaps
        .iter()
        .any(|overlap| matches!(overlap.choice, None | Some(Choice::Keep | Choice::Partial)));
    if leaves_some_edits {
        plan.intent.operation = plan.intent.operation.in_part();
    } else if is_everything && let [change] = &changes[..] {
        plan.intent.graft = graft_back(snapshot, change)?;
    }

    let first_state = changes.iter().map(Change::first_state).min().unwrap_or_default();
    Ok(UndoPlan {
        unrecorded: unrecorded_paths(snapshot, &changes)?,
        state_before: query::state_before(snapshot, &Point::State(first_state))
            .unwrap_or(first_state),
        cascaded: cascaded.into_iter().collect(),
        undone,
        plan,
        files,
        overlaps,
    })
}

/// Turns the wanted files into a plan. A renamed file that cannot get its old name back keeps its
/// new one, and is not deleted.
fn plan_steps(
    planner: &mut Planner,
    operation: Operation,
    mut wanted: WantedFiles,
    cascaded: &BTreeSet<ChangeId>,
) -> Result<Plan> {
    let snapshot = planner.context.snapshot;
    let plan = build_plan(snapshot, operation.clone(), &wanted)?;
    if plan.obstacles.is_empty() {
        return Ok(plan);
    }
    for attempt in planner.attempt(cascaded)? {
        if let Some(old_name) = &attempt.lineage.renamed_from
            && plan.obstacles.iter().any(|(path, _)| path == old_name)
        {
            wanted.remove(&attempt.lineage.path);
        }
    }
    build_plan(snapshot, operation, &wanted)
}

/// Returns the paths that the changes' agents said they edited, and that are not being recorded.
fn unrecorded_paths(snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<ProjectPath>> {
    let mut current = query::current_files(snapshot);
    let mut unrecorded = BTreeSet::new();
    for turn in changes.iter().filter_map(|change| change.cause.turn()) {
        for tool in query::get_turn(snapshot, turn)?.tools {
            let WriteScope::Files(paths) = tool.reach else { continue };
            for path in paths {
                if current.slot(&path)? == Slot::Unobserved {
                    unrecorded.insert(path);
                }
            }
        }
    }
    Ok(unrecorded.into_iter().collect())
}

/// Returns the graft back to the state and branch that `change` left, if it is a restore or a fork
/// that nothing has followed.
fn graft_back(snapshot: &Snapshot, change: &Change) -> Result<Option<Graft>> {
    if !matches!(change.cause, Cause::Operation(_))
        || change.states.len() != 1
        || query::nth_change(snapshot, 1)?.as_ref() != Some(change)
    {
        return Ok(None);
    }
    let state = query::get_state(snapshot, change.last_state())?;
    let previous_id = query::state_before(snapshot, &Point::State(state.id))?;
    let previous = query::get_state(snapshot, previous_id)?;
    if state.parent == Some(previous.id) && state.branch == previous.branch {
        return Ok(None);
    }
    Ok(Some(Graft { parent: previous.id, branch: previous.branch }))
}
