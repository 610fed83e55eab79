//! Counts the changes that were made since midnight.

use anyhow::Result;

use crate::app::handle::App;
use crate::engine::query;
use crate::model::{Cause, Risk, Time};

/// The count stops at this many changes.
const MOST_COUNTED: usize = 500;

/// Holds the counts of today's changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TodayView {
    /// The number of changes, the first snapshot aside.
    pub changes: usize,
    /// Whether the count stopped at its limit, so that there may be more.
    pub is_capped: bool,
    /// How many edits among them have been undone.
    pub undone: usize,
    /// How many that still stand were rated a medium or high risk.
    pub risky: usize,
}

/// Returns the counts since midnight in the system's time zone.
pub fn today(app: &App) -> Result<TodayView> {
    let snapshot = app.engine.snapshot()?;
    let now = app.now().local();
    let midnight = Time::from(now.start_of_day()?.timestamp());
    let mut view = TodayView::default();
    for change in query::all_changes(&snapshot)?.take(MOST_COUNTED) {
        let change = change?;
        if change.time < midnight || matches!(change.cause, Cause::Init { .. }) {
            break;
        }
        view.changes += 1;
        if query::undone_by(&snapshot, &change)?.is_some() {
            view.undone += usize::from(change.cause.is_edit());
        } else if Risk::of(query::get_summary(&snapshot, change.id)?.as_ref()) >= Risk::Medium {
            view.risky += 1;
        }
    }
    view.is_capped = view.changes == MOST_COUNTED;
    Ok(view)
}
