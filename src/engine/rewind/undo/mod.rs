//! Taking a set of edits out of the present.

mod blockers;
mod caution;
mod context;
mod dependents;
mod file;
mod git_work;
mod moved_lines;
mod planner;
mod renames;
mod request;
mod side_files;
mod tracks;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};

pub use caution::{Caution, find_cautions, restore_cautions};
use context::UndoContext;
pub use dependents::{Dependent, find_dependents};
pub use request::{Choice, Dispute, Overlap, UndoRequest};
pub use tracks::check_picks;

use self::planner::Planner;
use super::applied::Applied;
use super::apply;
use super::plan::{self, Obstacle, Plan};
use crate::engine::project::Engine;
use crate::engine::query::{self, FileChange, Point};
use crate::model::{
    Cause, Change, ChangeId, ContentHash, Entry, Graft, Operation, ProjectPath, Reach, Slot,
    StateId,
};
use crate::store::Snapshot;

#[derive(Clone, Debug, PartialEq)]
pub struct UndoPlan {
    pub plan: Plan,
    /// What the changes did to the files that were picked.
    pub files: Vec<FileChange>,
    pub overlaps: Vec<Overlap>,
    /// The later changes that are undone too, to clear the way. Oldest first.
    pub cascaded: Vec<ChangeId>,
    /// Files that the changes' agents edited, but that are not recorded and so cannot be brought back.
    pub unrecorded: Vec<ProjectPath>,
    /// Every change that is undone, and the state before the first of them.
    changes: Vec<ChangeId>,
    since: StateId,
}

impl UndoPlan {
    /// Whether some of the changes' edits stay.
    pub fn is_partial(&self) -> bool {
        matches!(&self.plan.intent.operation, Operation::Undo { partly, .. } if !partly.is_empty())
    }

    pub fn undecided(&self) -> impl Iterator<Item = &Overlap> {
        self.overlaps.iter().filter(|overlap| overlap.choice.is_none())
    }
}

/// What an undo would have made of a past state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Undone {
    pub entries: BTreeMap<ProjectPath, Option<Entry>>,
    /// Contents that the store does not hold.
    pub merged: HashMap<ContentHash, Vec<u8>>,
    /// The files with an overlap, which are left as they were.
    pub blocked: Vec<ProjectPath>,
}

/// Carries out an undo whose every overlap has been decided.
pub fn apply_undo(engine: &Engine, request: &UndoRequest, shown: &UndoPlan) -> Result<Applied> {
    ensure!(shown.undecided().next().is_none(), "an overlap is undecided, so nothing was written");
    apply::apply(engine, &shown.plan, |snapshot| Ok(plan_undo(snapshot, request)?.plan))
}

pub fn plan_undo(snapshot: &Snapshot, request: &UndoRequest) -> Result<UndoPlan> {
    let changes = undoable_changes(snapshot, request)?;
    let (mut context, mut files) =
        (UndoContext::new(snapshot, None), query::combined_files(snapshot, &changes)?);
    let picks_all = tracks::pick(&mut context, &mut files, request, &changes)?;
    let mut planner = Planner { context, request, files: &files };
    let mut decided = planner.decide()?;

    let cascaded: Vec<_> = decided.cascaded.into_iter().collect();
    let ids: Vec<_> = changes.iter().map(|change| change.id).collect();
    let operation = match picks_all {
        true => Operation::Undo { whole: [&ids[..], &cascaded].concat(), partly: Vec::new() },
        false => Operation::Undo { whole: cascaded.clone(), partly: ids.clone() },
    };
    let mut plan = plan::build_plan(snapshot, operation.clone(), decided.wanted.clone())?;
    let obstacles = plan.obstacles.clone();
    if !obstacles.is_empty() {
        // A file that cannot get its old name back must not lose its new one.
        let tried = planner.attempt(&cascaded.iter().copied().collect())?;
        let is_stuck = |name: &ProjectPath| obstacles.iter().any(|(path, _)| path == name);
        for file in
            tried.iter().filter(|file| file.track.renamed_from.as_ref().is_some_and(is_stuck))
        {
            decided.wanted.remove(&file.track.path);
        }
        plan = plan::build_plan(snapshot, operation, decided.wanted)?;
    }
    plan.merged = needed(planner.context.made, plan.steps().iter().map(|step| step.to));
    let mut overlaps = decided.overlaps;
    for (path, obstacle) in plan.obstacles.iter().cloned() {
        overlaps.retain(|overlap| overlap.path != path);
        overlaps.push(unwritable(path, obstacle, request));
    }
    let leaves_some =
        |overlap: &Overlap| matches!(overlap.choice, None | Some(Choice::Keep | Choice::Partial));
    if overlaps.iter().any(leaves_some) {
        plan.intent.operation = plan.intent.operation.in_part();
    } else if let ([change], true) = (&changes[..], picks_all) {
        plan.intent.graft = way_back(snapshot, change)?;
    }
    let first = changes.iter().map(Change::first_state).min().unwrap_or_default();
    Ok(UndoPlan {
        unrecorded: unrecorded_paths(snapshot, &changes)?,
        changes: [&ids[..], &cascaded].concat(),
        since: query::state_before(snapshot, &Point::State(first)).unwrap_or(first),
        plan,
        files,
        overlaps,
        cascaded,
    })
}

/// The automatic part of an undo, had it been made at `state`.
pub fn undo_at(snapshot: &Snapshot, state: StateId, request: &UndoRequest) -> Result<Undone> {
    let changes = undoable_changes(snapshot, request)?;
    let (mut context, mut files) =
        (UndoContext::new(snapshot, Some(state)), query::combined_files(snapshot, &changes)?);
    tracks::pick(&mut context, &mut files, request, &changes)?;
    let mut planner = Planner { context, request, files: &files };
    let mut undone = Undone::default();
    for file in planner.attempt(&BTreeSet::new())? {
        match file.outcome.stops.is_empty() {
            true => file.track.put(file.outcome.entry, &mut undone.entries),
            false => undone.blocked.push(file.track.path),
        }
    }
    undone.merged = needed(planner.context.made, undone.entries.values().copied());
    Ok(undone)
}

fn undoable_changes(snapshot: &Snapshot, request: &UndoRequest) -> Result<Vec<Change>> {
    let mut changes: Vec<_> =
        request.changes.iter().map(|id| query::get_change(snapshot, *id)).collect::<Result<_>>()?;
    let mut seen = BTreeSet::new();
    changes.retain(|change| seen.insert(change.id));
    ensure!(
        !changes.iter().any(|change| matches!(change.cause, Cause::Init { .. })),
        "the first snapshot cannot be undone: there is nothing before it\nhint: `whydid list` shows the changes since"
    );
    Ok(changes)
}

fn unrecorded_paths(snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<ProjectPath>> {
    let (mut present, mut found) = (query::current_files(snapshot), BTreeSet::new());
    for id in changes.iter().filter_map(|change| change.cause.turn()) {
        for tool in query::get_turn(snapshot, id)?.tools {
            let Reach::Files(paths) = tool.reach else { continue };
            for path in paths {
                if present.slot(&path)? == Slot::Unobserved {
                    found.insert(path);
                }
            }
        }
    }
    Ok(found.into_iter().collect())
}

/// Undoing a restore or fork that nothing has followed goes back onto the line that it left.
fn way_back(snapshot: &Snapshot, change: &Change) -> Result<Option<Graft>> {
    if !matches!(change.cause, Cause::Operation(_))
        || change.states.len() != 1
        || query::nth_change(snapshot, 1)?.as_ref() != Some(change)
    {
        return Ok(None);
    }
    let state = query::get_state(snapshot, change.last_state())?;
    let left = query::get_state(snapshot, query::state_before(snapshot, &Point::State(state.id))?)?;
    let has_left = state.parent != Some(left.id) || state.line != left.line;
    Ok(has_left.then_some(Graft { parent: left.id, line: left.line }))
}

fn needed(
    mut made: HashMap<ContentHash, Vec<u8>>,
    entries: impl Iterator<Item = Option<Entry>>,
) -> HashMap<ContentHash, Vec<u8>> {
    entries.flatten().filter_map(|entry| made.remove_entry(&entry.hash)).collect()
}

fn unwritable(path: ProjectPath, obstacle: Obstacle, request: &UndoRequest) -> Overlap {
    let overlap = Overlap {
        path,
        dispute: Dispute::Unwritable(obstacle),
        conflicts: Vec::new(),
        blockers: Vec::new(),
        has_proposal: false,
        draft: None,
        choice: None,
        base: None,
    };
    Overlap { choice: request.choice_for(&overlap), ..overlap }
}
