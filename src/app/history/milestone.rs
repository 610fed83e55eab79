//! Labels states so that they are easy to find again, and lists and removes the labels.

use anyhow::Result;
use serde::Serialize;

use super::resolve::{IfMoved, Side, resolve_state};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::{query, record};
use crate::model::{ChangeId, StateId, Time};
use crate::store::Snapshot;

/// Describes a labelled state.
#[derive(Clone, Debug, Serialize)]
pub struct MilestoneView {
    pub label: String,
    /// The change that the state is part of.
    #[serde(rename = "id", serialize_with = "json::text")]
    pub change: ChangeId,
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// When the state was recorded.
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    /// The title of the change.
    pub title: String,
}

impl MilestoneView {
    fn read(snapshot: &Snapshot, label: String, state: StateId, change: ChangeId) -> Result<Self> {
        let time = query::get_state(snapshot, state)?.time;
        let title = query::change_title(snapshot, &query::get_change(snapshot, change)?)?;
        Ok(Self { label, change, state, time, title })
    }
}

/// Reports a milestone that was removed.
#[derive(Clone, Debug, Serialize)]
pub struct RemovedMilestone {
    #[serde(rename = "removed")]
    pub label: String,
}

/// Returns every milestone, newest first.
pub fn list(app: &App) -> Result<Vec<MilestoneView>> {
    let snapshot = app.engine.snapshot()?;
    query::list_milestones(&snapshot)?
        .into_iter()
        .map(|found| MilestoneView::read(&snapshot, found.label, found.state, found.change))
        .collect()
}

/// Labels the state that `point` names, and returns the new milestone.
pub fn add(app: &App, caller: &Caller, point: &str, label: String) -> Result<MilestoneView> {
    let state = resolve_state(&app.engine, caller, point, Side::After, IfMoved::UseShownRow)?;
    record::set_milestone(&app.engine, state, &label)?;
    let snapshot = app.engine.snapshot()?;
    MilestoneView::read(&snapshot, label, state, query::change_of(&snapshot, state)?.id)
}

/// Removes a label. Its state stays.
pub fn remove(app: &App, label: String) -> Result<RemovedMilestone> {
    record::remove_milestone(&app.engine, &label)?;
    Ok(RemovedMilestone { label })
}

/// Gives a state the label `new` in place of `old`. If the new one is refused, the old one stays.
pub fn relabel(app: &App, state: StateId, old: Option<&str>, new: Option<&str>) -> Result<()> {
    if old == new {
        return Ok(());
    }
    if let Some(new) = new {
        record::set_milestone(&app.engine, state, new)?;
    }
    if let Some(old) = old {
        record::remove_milestone(&app.engine, old)?;
    }
    Ok(())
}
