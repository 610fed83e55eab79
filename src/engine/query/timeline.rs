//! Every line of work as a graph of changes, laid out in lanes.

use std::iter::Peekable;

use anyhow::Result;

use super::refs::{self, Milestone};
use super::{changes, resolve, states};
use crate::model::{Cause, Change, ChangeId};
use crate::store::Snapshot;

/// Further lanes are drawn as one mark, so that many restores cannot crowd out the text.
const MOST_LANES: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct TimelineRow {
    pub change: Change,
    /// The change that it grew from.
    pub parent: Option<ChangeId>,
    /// The line of work that it was made on.
    pub line: String,
    /// The lanes at this row, with its own mark, at two columns a lane.
    pub graph: String,
    /// The lanes that go on below it.
    pub rails: String,
    pub is_present: bool,
    /// Whether the present grew from it.
    pub is_ancestor: bool,
    /// It is the last of a stretch that a restore left, and no name leads to it.
    pub is_abandoned: bool,
    /// The lines of work that end here.
    pub tip_of: Vec<String>,
    pub milestones: Vec<String>,
}

struct Timeline<'h, Changes: Iterator> {
    snapshot: &'h Snapshot,
    changes: Peekable<Changes>,
    /// The change that each lane leads down to. The first holds the present's ancestors.
    lanes: Vec<Option<ChangeId>>,
    tips: Vec<(String, ChangeId)>,
    milestones: Vec<Milestone>,
}

/// Newest first, in the order of `all_changes`. Only the rows taken are read.
pub fn timeline(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<TimelineRow>>> {
    let tip = |(line, state)| Ok((line, resolve::change_at(snapshot, state)?.id));
    let mut timeline = Timeline {
        snapshot,
        changes: changes::all_changes(snapshot)?.peekable(),
        lanes: Vec::new(),
        tips: refs::list_branches(snapshot)?.into_iter().map(tip).collect::<Result<_>>()?,
        milestones: refs::list_milestones(snapshot)?,
    };
    Ok(std::iter::from_fn(move || {
        Some(timeline.changes.next()?.and_then(|change| timeline.row(change)))
    }))
}

impl<Changes: Iterator<Item = Result<Change>>> Timeline<'_, Changes> {
    fn row(&mut self, change: Change) -> Result<TimelineRow> {
        let state = states::get_state(self.snapshot, change.last_state())?;
        // Only an operation leaves the order of time.
        let graft = state.parent.filter(|_| matches!(change.cause, Cause::Operation(_)));
        let parent = match graft {
            Some(parent) => resolve::change_at(self.snapshot, parent).ok().map(|change| change.id),
            None => self.changes.peek().and_then(|older| Some(older.as_ref().ok()?.id)),
        };
        let is_present = self.lanes.is_empty();
        let arriving: Vec<_> =
            (0..self.lanes.len()).filter(|&lane| self.lanes[lane] == Some(change.id)).collect();
        let free = || self.lanes.iter().position(Option::is_none).unwrap_or(self.lanes.len());
        let lane = arriving.first().copied().unwrap_or_else(free);
        self.lanes.resize(self.lanes.len().max(lane + 1), None);
        let graph = self.draw(lane, &arriving, if is_present { '@' } else { '●' });
        arriving.iter().for_each(|&lane| self.lanes[lane] = None);
        self.lanes[lane] = parent;
        while self.lanes.len() > 1 && self.lanes.pop_if(|last| last.is_none()).is_some() {}

        let tip_of: Vec<_> = self
            .tips
            .iter()
            .filter(|(_, tip)| *tip == change.id)
            .map(|(line, _)| line.clone())
            .collect();
        let milestones = self.milestones.iter().filter(|milestone| milestone.change == change.id);
        Ok(TimelineRow {
            parent,
            line: state.line,
            graph,
            rails: cells(
                self.lanes.iter().map(|lane| [if lane.is_some() { '│' } else { ' ' }, ' ']),
            ),
            is_present,
            is_ancestor: lane == 0,
            is_abandoned: arriving.is_empty() && !is_present && tip_of.is_empty(),
            tip_of,
            milestones: milestones.map(|milestone| milestone.label.clone()).collect(),
            change,
        })
    }

    /// Lanes that arrive at the row bend left into its own.
    fn draw(&self, own: usize, arriving: &[usize], mark: char) -> String {
        let last = arriving.last().copied().unwrap_or(own);
        cells(self.lanes.iter().enumerate().map(|(lane, leads_to)| {
            let is_crossed = (own..last).contains(&lane);
            let sign = match (arriving.contains(&lane), is_crossed, leads_to) {
                _ if lane == own => mark,
                (true, true, _) => '┴',
                (true, false, _) => '╯',
                (_, _, Some(_)) => '│',
                (_, true, None) => '─',
                (_, false, None) => ' ',
            };
            [sign, if is_crossed { '─' } else { ' ' }]
        }))
    }
}

fn cells(mut lanes: impl Iterator<Item = [char; 2]>) -> String {
    let shown: String = lanes.by_ref().take(MOST_LANES).flatten().collect();
    shown + if lanes.next().is_some() { "… " } else { "" }
}
