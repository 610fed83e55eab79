//! The first half of the workflow: plans an operation, and gathers its warnings.

use anyhow::{Result, bail};

use super::operation::{Operation, Undo};
use super::planned::Planned;
use super::preview::{Preview, Rehearsal};
use super::resume::Resolution;
use super::targets::Targets;
use super::undo::UndoDetails;
use super::warning::Warning;
use crate::app::App;
use crate::engine::project::Engine;
use crate::engine::rewind::{self, Applied, Caution, Choice, Plan, UndoPlan, UndoRequest};
use crate::engine::{query, record};
use crate::model::wording::one_line;
use crate::model::{self, Change, ChangeId, Error, ErrorKind, StateId, Unfinished};
use crate::store::Snapshot;

/// A later use names its change by a title of at most this many columns.
const TITLE_WIDTH: usize = 80;

/// Records what is on disk, and works out what an operation would do. It writes no project file.
pub fn preview(app: &App, operation: Operation, rehearsal: Rehearsal) -> Result<Preview> {
    // These two follow `find_interrupted` and `restart_recording`, which have just caught up.
    if !matches!(operation, Operation::Resume { .. } | Operation::RecoverFiles) {
        record::catch_up(&app.engine)?;
    }
    plan(&app.engine, operation, rehearsal)
}

/// Previews an operation that the user has made from an earlier preview's, by picking hunks or
/// choosing at overlaps. It records nothing, so the answers apply to the contents that were shown.
pub fn revise(app: &App, operation: Operation, rehearsal: Rehearsal) -> Result<Preview> {
    plan(&app.engine, operation, rehearsal)
}

/// Holds the part of a preview that each kind of operation works out in its own way.
struct Draft {
    planned: Planned,
    undo: Option<UndoDetails>,
    warnings: Vec<Warning>,
    caution_states: Option<Vec<StateId>>,
}

/// Plans an operation on the history as it is recorded.
pub(super) fn plan(
    engine: &Engine,
    mut operation: Operation,
    rehearsal: Rehearsal,
) -> Result<Preview> {
    let snapshot = engine.snapshot()?;
    let draft = match &mut operation {
        Operation::Undo(undo) => draft_undo(&snapshot, undo)?,
        Operation::Restore(request) => {
            let plan = rewind::plan_restore(&snapshot, request)?;
            Draft::new(Planned::Restore { request: request.clone(), plan }, Some(vec![request.to]))
        }
        Operation::Fork { from, name } => {
            let plan = rewind::plan_fork(&snapshot, *from, name)?;
            Draft::new(Planned::Fork { from: *from, name: name.clone(), plan }, Some(vec![*from]))
        }
        Operation::Resume { interrupted, resolution } => {
            draft_resume(&snapshot, interrupted.unfinished.clone(), *resolution)?
        }
        // A recovery overwrites no file, so no caution applies.
        Operation::RecoverFiles => {
            Draft::new(Planned::Recovery(rewind::plan_recovery(&snapshot)?), None)
        }
    };
    let mut preview = Preview {
        operation,
        rehearsal,
        planned: draft.planned,
        undo: draft.undo,
        warnings: draft.warnings,
        caution_states: draft.caution_states,
        expected: Applied::default(),
        branch: query::get_head(&snapshot)?.branch,
    };
    if preview.needs_consent() || preview.undecided().next().is_some() {
        let cautions = find_cautions(engine, &preview)?;
        preview.warnings.extend(cautions.into_iter().map(Warning::Caution));
    }
    if rehearsal == Rehearsal::Run && !preview.is_empty() {
        preview.expected = rewind::dry_run(engine, &snapshot, preview.planned.plan())?;
        preview.warnings.extend(preview.expected.warnings().into_iter().map(Warning::SideEffect));
    }
    Ok(preview)
}

impl Draft {
    /// Starts a draft that warns of each file which the plan must leave alone.
    fn new(planned: Planned, caution_states: Option<Vec<StateId>>) -> Self {
        let mut warnings = Vec::new();
        for (path, obstacle) in &planned.plan().obstacles {
            warnings.push(Warning::LeftAlone { path: path.clone(), reason: obstacle.to_string() });
        }
        Self { planned, undo: None, warnings, caution_states }
    }
}

fn find_cautions(engine: &Engine, preview: &Preview) -> Result<Vec<Caution>> {
    match (&preview.planned, &preview.caution_states) {
        (Planned::Restore { request, plan }, _) => {
            rewind::restore_cautions(engine, request.to, plan)
        }
        (Planned::Fork { from, plan, .. }, _) => rewind::restore_cautions(engine, *from, plan),
        (_, Some(states)) => rewind::find_cautions(engine, states),
        (_, None) => Ok(Vec::new()),
    }
}

/// Plans an undo, and pins its targets so that planning again cannot pick other changes.
fn draft_undo(snapshot: &Snapshot, undo: &mut Undo) -> Result<Draft> {
    let selection = undo.targets.select(snapshot)?;
    let ids: Vec<_> = selection.changes.iter().map(|change| change.id).collect();
    let states = selection.changes.iter().map(Change::last_state).collect();
    undo.targets = Targets::Pinned { changes: ids.clone(), shared: selection.shared.clone() };

    let request = undo.to_request(ids);
    let plan = rewind::plan_undo(snapshot, &request)?;
    // A file that cannot be written is among the overlaps, and so needs no warning.
    let mut warnings: Vec<_> = plan.unrecorded.iter().cloned().map(Warning::Unrecorded).collect();
    warnings.extend(or_unknown(later_uses(snapshot, &plan)));
    Ok(Draft {
        undo: Some(UndoDetails::new(undo, selection, &plan)),
        planned: Planned::Undo { request, undo: plan },
        warnings,
        caution_states: Some(states),
    })
}

fn draft_resume(
    snapshot: &Snapshot,
    unfinished: Unfinished,
    resolution: Resolution,
) -> Result<Draft> {
    if !query::all_unfinished(snapshot)?.contains(&unfinished) {
        let kind = unfinished.rest.operation.kind();
        let message = format!("the {kind} has been settled meanwhile, so nothing was written");
        bail!(Error::new(ErrorKind::Refused, message));
    }
    match resolution {
        Resolution::Finish => draft_finish(snapshot, unfinished),
        Resolution::TakeBack => {
            let written = Vec::from_iter(unfinished.done);
            draft_take_back(snapshot, unfinished, written)
        }
        Resolution::Dismiss => draft_take_back(snapshot, unfinished, Vec::new()),
    }
}

fn draft_finish(snapshot: &Snapshot, unfinished: Unfinished) -> Result<Draft> {
    let plan = rewind::plan_rest(snapshot, &unfinished)?;
    let later_uses = or_unknown(later_uses_of_rest(snapshot, &plan));
    let mut draft = Draft::new(Planned::Finish { unfinished, plan }, Some(Vec::new()));
    draft.warnings.extend(later_uses);
    Ok(draft)
}

/// Plans to settle an interrupted operation by undoing `changes`, which hold what it had written.
fn draft_take_back(
    snapshot: &Snapshot,
    unfinished: Unfinished,
    changes: Vec<ChangeId>,
) -> Result<Draft> {
    let request = UndoRequest { changes, otherwise: vec![Choice::Keep], ..UndoRequest::default() };
    let undo = rewind::plan_undo(snapshot, &request)?;
    let mut warnings = Vec::new();
    for overlap in &undo.overlaps {
        let obstacle = undo.plan.obstacles.iter().find(|(path, _)| *path == overlap.path);
        let reason = match obstacle {
            Some((_, obstacle)) => obstacle.to_string(),
            None => "it has been edited since".to_owned(),
        };
        warnings.push(Warning::LeftAlone { path: overlap.path.clone(), reason });
    }
    warnings.extend(or_unknown(later_uses(snapshot, &undo)));
    Ok(Draft {
        planned: Planned::TakeBack { unfinished, request, undo },
        undo: None,
        warnings,
        caution_states: Some(Vec::new()),
    })
}

/// Returns a warning for each place where later code needs what an undo takes out.
fn later_uses(snapshot: &Snapshot, undo: &UndoPlan) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for dependent in rewind::find_dependents(snapshot, undo)? {
        let title = dependent.change.map(|id| short_title(snapshot, id)).transpose()?;
        warnings.push(Warning::LaterUse { dependent, title });
    }
    Ok(warnings)
}

/// Returns the later uses of what the remaining steps of an interrupted undo take out. A restore
/// or a fork keeps no later code, and so has none.
fn later_uses_of_rest(snapshot: &Snapshot, rest: &Plan) -> Result<Vec<Warning>> {
    let model::Operation::Undo { whole, partly } = &rest.intent.operation else {
        return Ok(Vec::new());
    };
    // An undo's plan says since when code counts as later. The steps to check are the remaining ones.
    let changes = whole.iter().chain(partly).copied().collect();
    let mut undo = rewind::plan_undo(snapshot, &UndoRequest { changes, ..UndoRequest::default() })?;
    undo.plan = rest.clone();
    later_uses(snapshot, &undo)
}

/// Turns a failed search for later uses into a warning, because a history that is too damaged for
/// that search may still allow the undo.
fn or_unknown(later_uses: Result<Vec<Warning>>) -> Vec<Warning> {
    later_uses.unwrap_or_else(|error| {
        vec![Warning::LaterUsesUnknown(model::ErrorReport::of(&error).to_string())]
    })
}

fn short_title(snapshot: &Snapshot, id: ChangeId) -> Result<String> {
    let title = query::change_title(snapshot, &query::get_change(snapshot, id)?)?;
    Ok(one_line(&title, TITLE_WIDTH))
}
