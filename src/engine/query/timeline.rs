//! Lays out the changes of every branch as a graph, in lanes.

use std::iter::Peekable;

use anyhow::Result;

use super::refs::{self, Milestone};
use super::{changes, resolve, states};
use crate::model::{Cause, Change, ChangeId, State};
use crate::store::Snapshot;

/// The most lanes that are drawn. The rest become one mark, so that many restores cannot crowd out
/// the text.
const MAX_LANES: usize = 12;

/// Describes one change's place in the graph.
#[derive(Clone, Debug, PartialEq)]
pub struct TimelineRow {
    pub change: Change,
    /// The change that this one continues from.
    pub parent: Option<ChangeId>,
    /// The branch that the change was made on.
    pub branch: String,
    /// The lanes at this row, with the change's own mark, at two columns a lane.
    pub graph: String,
    /// The lanes that go on below this row.
    pub rails: String,
    /// Whether this is the newest change.
    pub is_present: bool,
    /// Whether the current state descends from this change.
    pub is_ancestor: bool,
    /// Whether this is the last change of a stretch that a restore left, and no branch leads to it.
    pub is_abandoned: bool,
    /// The branches that end here.
    pub tip_of: Vec<String>,
    pub milestones: Vec<String>,
}

/// Returns the rows of the graph, newest first, in the order of [`changes::all_changes`]. Only the
/// rows that the caller takes are read.
pub fn timeline(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<TimelineRow>>> {
    let changes = changes::all_changes(snapshot)?.peekable();
    let mut tips = Vec::new();
    for (branch, state) in refs::list_branches(snapshot)? {
        tips.push((branch, resolve::change_at(snapshot, state)?.id));
    }
    let milestones = refs::list_milestones(snapshot)?;
    Ok(Timeline { snapshot, changes, lanes: Vec::new(), tips, milestones })
}

struct Timeline<'a, Changes: Iterator> {
    snapshot: &'a Snapshot,
    changes: Peekable<Changes>,
    /// The change that each lane leads down to, or `None` for a free lane. The first lane holds the
    /// ancestors of the current state.
    lanes: Vec<Option<ChangeId>>,
    /// Each branch's name and last change.
    tips: Vec<(String, ChangeId)>,
    milestones: Vec<Milestone>,
}

impl<Changes: Iterator<Item = Result<Change>>> Iterator for Timeline<'_, Changes> {
    type Item = Result<TimelineRow>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.changes.next()?.and_then(|change| self.lay_out(change)))
    }
}

impl<Changes: Iterator<Item = Result<Change>>> Timeline<'_, Changes> {
    /// Returns the row of the next change, and moves the lanes on past it.
    fn lay_out(&mut self, change: Change) -> Result<TimelineRow> {
        let state = states::get_state(self.snapshot, change.last_state())?;
        let parent = self.parent_of(&change, &state);
        let is_present = self.lanes.is_empty();
        let arriving: Vec<_> =
            (0..self.lanes.len()).filter(|&lane| self.lanes[lane] == Some(change.id)).collect();
        let own_lane = match arriving.first() {
            Some(&lane) => lane,
            None => self.free_lane(),
        };
        let graph = self.draw_graph(own_lane, &arriving, if is_present { '@' } else { '●' });

        for &lane in &arriving {
            self.lanes[lane] = None;
        }
        self.lanes[own_lane] = parent;
        while self.lanes.len() > 1 && self.lanes.last() == Some(&None) {
            self.lanes.pop();
        }

        let tips = self.tips.iter().filter(|(_, tip)| *tip == change.id);
        let tip_of: Vec<_> = tips.map(|(branch, _)| branch.clone()).collect();
        let milestones = self.milestones.iter().filter(|milestone| milestone.change == change.id);
        Ok(TimelineRow {
            parent,
            branch: state.branch,
            graph,
            rails: self.draw_rails(),
            is_present,
            is_ancestor: own_lane == 0,
            is_abandoned: arriving.is_empty() && !is_present && tip_of.is_empty(),
            tip_of,
            milestones: milestones.map(|milestone| milestone.label.clone()).collect(),
            change,
        })
    }

    /// Returns the change that `change` continues from. That is the next older one, except that an
    /// undo, a restore or a fork may go back to any state.
    fn parent_of(&mut self, change: &Change, last_state: &State) -> Option<ChangeId> {
        if let (Cause::Operation(_), Some(parent)) = (&change.cause, last_state.parent) {
            return resolve::change_at(self.snapshot, parent).ok().map(|parent| parent.id);
        }
        let older = self.changes.peek()?.as_ref().ok()?;
        Some(older.id)
    }

    /// Returns the leftmost free lane, adding one if there is none.
    fn free_lane(&mut self) -> usize {
        if let Some(lane) = self.lanes.iter().position(Option::is_none) {
            return lane;
        }
        self.lanes.push(None);
        self.lanes.len() - 1
    }

    /// Draws the lanes at a change's row. The `arriving` lanes bend left into the change's own.
    fn draw_graph(&self, own_lane: usize, arriving: &[usize], mark: char) -> String {
        let last_arriving = arriving.last().copied().unwrap_or(own_lane);
        join_cells(self.lanes.iter().enumerate().map(|(lane, leads_to)| {
            let is_crossed = (own_lane..last_arriving).contains(&lane);
            let background = if is_crossed { '─' } else { ' ' };
            let sign = if lane == own_lane {
                mark
            } else if arriving.contains(&lane) {
                if is_crossed { '┴' } else { '╯' }
            } else if leads_to.is_some() {
                '│'
            } else {
                background
            };
            [sign, background]
        }))
    }

    /// Draws the lanes that are in use, between two rows.
    fn draw_rails(&self) -> String {
        join_cells(self.lanes.iter().map(|lane| [if lane.is_some() { '│' } else { ' ' }, ' ']))
    }
}

/// Joins the two characters of each lane, up to [`MAX_LANES`].
fn join_cells(mut cells: impl Iterator<Item = [char; 2]>) -> String {
    let mut text: String = cells.by_ref().take(MAX_LANES).flatten().collect();
    if cells.next().is_some() {
        text.push_str("… ");
    }
    text
}
