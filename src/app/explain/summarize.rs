//! Has a model summarise changes now, or shows exactly what would be sent.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use crate::ai::{self, WhenBusy};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::history::{self, ChangeView, IfMoved, read_change};
use crate::daemon;
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, Error, ErrorKind, ErrorReport, Provider};

/// Holds exactly what a request for a summary would send, and to whom.
#[derive(Clone, Debug, Serialize)]
pub struct RequestView {
    /// The provider that would be asked.
    pub provider: Provider,
    /// The system prompt.
    pub instructions: &'static str,
    /// The JSON Schema that the answer must fit.
    pub schema: Value,
    /// The message, which describes the change.
    pub input: String,
}

/// Says how one change of the backlog fared.
#[derive(Clone, Debug)]
pub enum SummaryOutcome {
    /// The change has its summary.
    Written(Box<ChangeView>),
    /// The change has none, for this reason.
    Failed(ChangeId, ErrorReport),
}

/// Counts what [`summarize_backlog`] did.
#[derive(Clone, Copy, Debug, Default)]
pub struct BacklogTotals {
    /// The number of changes that were due.
    pub tried: usize,
    /// How many of them got no summary.
    pub failed: usize,
}

/// Returns the request for the named change's summary, or else the latest change's, and sends
/// nothing. Returns `None` if the history has no change.
pub fn summary_request(
    app: &App,
    caller: &Caller,
    name: Option<&str>,
) -> Result<Option<RequestView>> {
    let change = match name {
        Some(name) => Some(resolve_and_catch_up(app, caller, name)?),
        None => {
            caller.catch_up(&app.engine);
            query::nth_change(&app.engine.snapshot()?, 1)?
        }
    };
    let Some(change) = change else { return Ok(None) };
    ensure_not_first_snapshot(&change)?;
    let request = ai::summary_request(&app.explainer(), &change)?;
    Ok(Some(RequestView {
        provider: request.provider(),
        instructions: request.instructions(),
        schema: request.schema().clone(),
        input: request.input().to_owned(),
    }))
}

/// Asks for the named change's summary, stores it in place of any earlier one, and returns the
/// change.
pub fn summarize(app: &App, caller: &Caller, name: &str) -> Result<ChangeView> {
    let change = resolve_and_catch_up(app, caller, name)?;
    ensure_not_first_snapshot(&change)?;
    ai::summarize(&app.explainer(), &change)?;
    read_change(app, change.id)
}

/// Asks for each summary that is due, and tells `report` of each as it ends. It first waits for any
/// other process that is doing the same.
pub fn summarize_backlog(
    app: &App,
    caller: &Caller,
    mut report: impl FnMut(SummaryOutcome) -> Result<()>,
) -> Result<BacklogTotals> {
    caller.catch_up(&app.engine);
    let mut totals = BacklogTotals::default();
    ai::work_off_backlog(&app.explainer(), WhenBusy::Wait, |id, result| {
        totals.tried += 1;
        match result {
            Ok(_) => report(SummaryOutcome::Written(Box::new(read_change(app, id)?))),
            Err(error) => {
                totals.failed += 1;
                report(SummaryOutcome::Failed(id, ErrorReport::of(&error)))
            }
        }
    })?;
    Ok(totals)
}

/// Asks for each summary that is due, and reports only to the daemon's log. This is the work of the
/// process that the watcher or a hook starts.
pub fn summarize_in_background(app: &App, when_busy: WhenBusy) -> Result<()> {
    daemon::summaries::run(&app.engine, when_busy)
}

/// Resolves a change's name first, since recording could move its number.
fn resolve_and_catch_up(app: &App, caller: &Caller, name: &str) -> Result<Change> {
    let change = history::resolve_change(&app.engine, caller, name, IfMoved::UseShownRow)?;
    caller.catch_up(&app.engine);
    Ok(change)
}

fn ensure_not_first_snapshot(change: &Change) -> Result<()> {
    if matches!(change.cause, Cause::Init { .. }) {
        bail!(Error::new(ErrorKind::InvalidInput, "the first snapshot is never summarised"));
    }
    Ok(())
}
