//! Starts a bisect, and describes each of its runs.

use anyhow::Result;
use serde::Serialize;

use super::report::BisectReport;
use crate::app::caller::Caller;
use crate::app::history::{self, IfMoved};
use crate::app::{App, json};
use crate::bisect::{BisectProgress, BisectRequest, BisectRun};
use crate::engine::query;
use crate::model::{ChangeId, ProjectPath, StateId};

/// Tests past states in a scratch copy until it knows what broke the tests, or is cancelled.
/// The report's undo command is written for a shell in `current_dir`.
pub fn bisect(
    app: &App,
    request: &BisectRequest,
    current_dir: &ProjectPath,
    on_progress: &mut dyn FnMut(BisectProgress),
) -> Result<BisectReport> {
    let report = crate::bisect::bisect(&app.engine, request, on_progress)?;
    BisectReport::new(&app.engine.snapshot()?, report, current_dir)
}

/// A point at which the user believes that the tests passed.
#[derive(Clone, Copy, Debug)]
pub struct KnownGood {
    /// The state to give as the request's `good`.
    pub state: StateId,
    /// The last change to end by that state, if any does.
    pub change: Option<ChangeId>,
}

/// Looks up the number, id or milestone that the user gave as a known good point.
pub fn resolve_good(app: &App, caller: &Caller, name: &str) -> Result<KnownGood> {
    let state = history::resolve_point(&app.engine, caller, name, IfMoved::UseShownRow)?.state();
    let change = query::change_at(&app.engine.snapshot()?, state).ok();
    Ok(KnownGood { state, change: change.map(|change| change.id) })
}

/// The JSON view of one finished run.
#[derive(Serialize)]
pub struct RunView {
    run: usize,
    purpose: &'static str,
    #[serde(serialize_with = "json::text")]
    change: ChangeId,
    #[serde(serialize_with = "json::text")]
    state: StateId,
    result: &'static str,
    status: Option<i32>,
    seconds: f64,
    #[serde(serialize_with = "json::optional_text")]
    good: Option<ChangeId>,
    #[serde(serialize_with = "json::text")]
    bad: ChangeId,
    suspects: usize,
    runs_left: usize,
}

impl RunView {
    /// Returns the view of a run.
    pub fn of(run: &BisectRun) -> Self {
        let step = &run.step;
        Self {
            run: step.number,
            purpose: step.purpose.label(),
            change: step.point.change,
            state: step.point.state,
            result: run.verdict.label(),
            status: run.result.status,
            seconds: run.result.took.as_secs_f64(),
            good: step.good.map(|good| good.change),
            bad: step.bad.change,
            suspects: step.suspects,
            runs_left: step.runs_left,
        }
    }
}
