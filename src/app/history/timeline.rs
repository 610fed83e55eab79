//! Lays out every branch of the history as a graph of changes.

use anyhow::Result;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::change_view::{ChangeInfo, FileView};
use super::shown_numbers::remember_numbers;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query::{self, TimelineRow};
use crate::model::{Change, ChangeId, StateId, Time};
use crate::store::Snapshot;

/// How many rows' numbers are remembered. Later rows have scrolled away before anyone could type
/// their numbers.
const REMEMBERED_ROWS: usize = 1000;

/// Says how much of the timeline to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimelineRequest {
    /// The most changes to read.
    pub limit: Option<usize>,
    /// Whether to read each change's files.
    pub with_files: bool,
    /// Whether to read the states that were saved within each change.
    pub with_states: bool,
}

/// Holds one change in the timeline.
#[derive(Clone, Debug, Serialize)]
pub struct TimelineEntry {
    pub number: usize,
    #[serde(flatten)]
    pub info: ChangeInfo,
    #[serde(flatten)]
    pub node: GraphNode,
    /// Its files, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<FileView>>,
    /// Its states, newest first, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<Vec<SavedState>>,
}

/// Places a change in the graph.
#[derive(Clone, Debug, Serialize)]
pub struct GraphNode {
    /// The change that it grew from.
    #[serde(serialize_with = "json::optional_text")]
    pub parent: Option<ChangeId>,
    /// The branch that it was made on.
    pub branch: String,
    /// The branches that end here.
    pub tip_of: Vec<String>,
    /// The labels of its milestones. The JSON also has the first by itself, in `milestone`.
    #[serde(flatten, serialize_with = "milestone_fields")]
    pub milestones: Vec<String>,
    /// Whether the present grew from it.
    #[serde(rename = "ancestor")]
    pub is_ancestor: bool,
    /// Whether it is the last change that a restore left behind, and no name leads to it.
    #[serde(skip)]
    pub is_abandoned: bool,
    /// The lanes at this row, with the change's own mark, at two columns a lane.
    #[serde(skip)]
    pub graph: String,
    /// The lanes that go on below it.
    #[serde(skip)]
    pub rails: String,
}

impl GraphNode {
    /// Splits a row of the engine's timeline into its change and that change's place.
    pub(super) fn split(row: TimelineRow) -> (Change, Self) {
        let node = Self {
            parent: row.parent,
            branch: row.branch,
            tip_of: row.tip_of,
            milestones: row.milestones,
            is_ancestor: row.is_ancestor,
            is_abandoned: row.is_abandoned,
            graph: row.graph,
            rails: row.rails,
        };
        (row.change, node)
    }
}

/// Holds a state, and what one change did in it.
#[derive(Clone, Debug, Serialize)]
pub struct SavedState {
    #[serde(serialize_with = "json::text")]
    pub id: StateId,
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    pub files: Vec<FileView>,
}

/// Holds a timeline whose entries are read as they are taken.
pub struct Timeline {
    snapshot: Snapshot,
    request: TimelineRequest,
    /// How many entries there are.
    pub count: usize,
}

/// Records the latest edits and returns the timeline. Its numbers are remembered for the caller.
pub fn timeline(app: &App, caller: &Caller, request: TimelineRequest) -> Result<Timeline> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let count = query::change_count(&snapshot)?.min(request.limit.unwrap_or(usize::MAX));
    if caller.terminal.is_some() {
        let mut shown = Vec::new();
        for (number, id) in (1..=count.min(REMEMBERED_ROWS)).zip(query::change_ids(&snapshot)?) {
            shown.push((number, id?));
        }
        remember_numbers(&app.engine, caller, &shown);
    }
    Ok(Timeline { snapshot, request, count })
}

impl Timeline {
    /// Returns the entries, newest first.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<TimelineEntry>>> {
        let rows = (1..=self.count).zip(query::timeline(&self.snapshot)?);
        Ok(rows.map(|(number, row)| self.read_entry(number, row?)))
    }

    fn read_entry(&self, number: usize, row: TimelineRow) -> Result<TimelineEntry> {
        let snapshot = &self.snapshot;
        let (change, node) = GraphNode::split(row);
        let mut files = None;
        if self.request.with_files {
            files = Some(FileView::list(&query::change_files(snapshot, &change)?));
        }
        let mut states = None;
        if self.request.with_states {
            states = Some(saved_states(snapshot, &change)?);
        }
        Ok(TimelineEntry { number, info: ChangeInfo::read(snapshot, change)?, node, files, states })
    }
}

/// Returns a change's states, newest first.
fn saved_states(snapshot: &Snapshot, change: &Change) -> Result<Vec<SavedState>> {
    let mut states = Vec::new();
    for &id in change.states.iter().rev() {
        let part = Change { states: vec![id], ..change.clone() };
        let time = query::get_state(snapshot, id)?.time;
        let files = FileView::list(&query::combined_files(snapshot, &[part])?);
        states.push(SavedState { id, time, files });
    }
    Ok(states)
}

fn milestone_fields<S: Serializer>(labels: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("milestone", &labels.first())?;
    fields.serialize_entry("milestones", labels)?;
    fields.end()
}
