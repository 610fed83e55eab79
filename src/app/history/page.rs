//! Reads the part of the list of changes around one change, for a view that the user moves through.
//!
//! Without a filter or the graph, the cost of a page does not depend on how long the history is.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::change_view::ChangeInfo;
use super::filter::ChangeFilter;
use super::fold::{FoldRule, Numbered};
use super::timeline::GraphNode;
use crate::app::handle::App;
use crate::engine::project::Engine;
use crate::engine::query::{self, Point, TimelineRow};
use crate::model::{Change, ChangeId, StateId};
use crate::store::{Order, Snapshot};
use crate::text::Needle;

/// Says which change a page is read around.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Anchor {
    #[default]
    Newest,
    Oldest,
    /// This change, as a row of its own.
    At(ChangeId),
    /// The fold that holds this change.
    Within(ChangeId),
}

/// Says what a page shows. Runs of hand edits fold, unless there is a filter or the graph.
#[derive(Clone, Debug, Default)]
pub struct PageRequest {
    /// How many rows to read on each side of the anchor.
    pub reach: usize,
    /// Whether to place each change in the timeline's graph.
    pub with_graph: bool,
    pub filter: ChangeFilter,
    /// Whether the user has turned folding off.
    pub never_folds: bool,
    /// The hand edits of the folds that the user has opened.
    pub unfolded: HashSet<ChangeId>,
}

/// Holds consecutive rows of the list, newest first.
#[derive(Debug, Default)]
pub struct Page {
    pub rows: Vec<PageRow>,
    /// The index of the anchor's row.
    pub anchor_index: usize,
    pub has_newer: bool,
    pub has_older: bool,
    /// How many changes the whole history has.
    pub total: usize,
}

/// Holds one row: a change, or a fold of hand edits, which is described by its newest.
#[derive(Clone, Debug)]
pub struct PageRow {
    pub number: usize,
    pub info: ChangeInfo,
    /// The changes that the row stands for, newest first. There is at least one.
    pub changes: Vec<Change>,
    pub milestones: Vec<String>,
    /// Its place in the graph, if that was asked for.
    pub node: Option<GraphNode>,
}

impl PageRow {
    /// Returns whether the row stands for several hand edits.
    pub fn is_fold(&self) -> bool {
        self.changes.len() > 1
    }

    /// Returns the ids of its changes, newest first.
    pub fn ids(&self) -> Vec<ChangeId> {
        self.changes.iter().map(|change| change.id).collect()
    }

    /// Returns whether two rows say the same, apart from their places, which move with every new
    /// change.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.info == other.info
            && self.changes == other.changes
            && self.milestones == other.milestones
    }

    /// Returns the anchor that finds this row again.
    pub fn anchor(&self) -> Anchor {
        if self.is_fold() { Anchor::Within(self.info.id) } else { Anchor::At(self.info.id) }
    }
}

/// Holds the changes of a page before they are folded into rows.
struct Window {
    changes: Vec<Numbered>,
    nodes: HashMap<ChangeId, GraphNode>,
    has_newer: bool,
    has_older: bool,
}

/// Returns the page around `anchor`, and records nothing.
pub fn read_page(app: &App, request: &PageRequest, anchor: Anchor) -> Result<Page> {
    let snapshot = app.engine.snapshot()?;
    let total = query::change_count(&snapshot)?;
    let centre = find_anchor(&snapshot, anchor, total)?;
    let anchor_number = centre.number;
    let milestones = query::list_milestones(&snapshot)?;

    let mut unfolded = request.unfolded.clone();
    unfolded.extend(milestones.iter().map(|milestone| milestone.change));
    if !matches!(anchor, Anchor::Within(_)) {
        unfolded.insert(centre.change.id);
    }
    let is_plain_list = !request.with_graph && request.filter.is_empty();
    let rule = if is_plain_list && !request.never_folds {
        let first_change = query::get_head(&snapshot)?.first_change;
        FoldRule::Everywhere { first_change, unfolded: &unfolded }
    } else {
        FoldRule::Never
    };
    let Window { changes, mut nodes, has_newer, has_older } = if is_plain_list {
        window_around(&snapshot, centre, request.reach, &rule)?
    } else {
        window_from_newest(&app.engine, &snapshot, request, anchor_number)?
    };

    let mut rows = Vec::new();
    for group in rule.fold(changes.into_iter().map(Ok), usize::MAX)? {
        let number = group[0].number;
        let changes: Vec<_> = group.into_iter().map(|numbered| numbered.change).collect();
        let info = ChangeInfo::read(&snapshot, changes[0].clone())?;
        let own_milestones = milestones.iter().filter(|milestone| milestone.change == info.id);
        let milestones = own_milestones.map(|milestone| milestone.label.clone()).collect();
        rows.push(PageRow { number, node: nodes.remove(&info.id), info, changes, milestones });
    }
    let anchor_index = rows
        .iter()
        .position(|row| row.number + row.changes.len() > anchor_number)
        .unwrap_or(rows.len().saturating_sub(1));
    Ok(Page { rows, anchor_index, has_newer, has_older, total })
}

/// Returns the anchor's change, or the newest if that has been forgotten since it was shown.
fn find_anchor(snapshot: &Snapshot, anchor: Anchor, total: usize) -> Result<Numbered> {
    let found = match anchor {
        Anchor::Newest => None,
        Anchor::Oldest => query::oldest_change(snapshot)?,
        Anchor::At(id) | Anchor::Within(id) => query::get_change(snapshot, id).ok(),
    };
    let change = match found {
        Some(change) => change,
        None => query::resolve_change(snapshot, "1")?,
    };
    let number =
        if anchor == Anchor::Oldest { total } else { query::number_of(snapshot, &change)? };
    Ok(Numbered { number, change })
}

/// Reads outwards from `centre`, `reach` runs to each side.
fn window_around(
    snapshot: &Snapshot,
    centre: Numbered,
    reach: usize,
    rule: &FoldRule,
) -> Result<Window> {
    let (newer, has_newer) = read_side(snapshot, &centre.change, Order::Ascending, reach, rule)?;
    let (older, has_older) = read_side(snapshot, &centre.change, Order::Descending, reach, rule)?;
    let first_number = centre.number.saturating_sub(newer.len());
    let changes = newer.into_iter().rev().chain([centre.change]).chain(older);
    let changes = (first_number..).zip(changes).map(Numbered::from).collect();
    Ok(Window { changes, nodes: HashMap::new(), has_newer, has_older })
}

/// Returns the changes of `reach` runs on one side of `centre`, and whether there are more.
fn read_side(
    snapshot: &Snapshot,
    centre: &Change,
    order: Order,
    reach: usize,
    rule: &FoldRule,
) -> Result<(Vec<Change>, bool)> {
    let mut changes = Vec::new();
    let mut runs = 0;
    for change in query::changes_beyond(snapshot, centre, order)? {
        let change = change?;
        if !changes.last().is_some_and(|last| rule.joins(last, &change)) {
            runs += 1;
        }
        if runs > reach {
            return Ok((changes, true));
        }
        changes.push(change);
    }
    Ok((changes, false))
}

/// Reads down to the anchor and past it. The graph and a filter can only be followed from the newest
/// change.
fn window_from_newest(
    engine: &Engine,
    snapshot: &Snapshot,
    request: &PageRequest,
    anchor_number: usize,
) -> Result<Window> {
    let filter = request.filter.resolve(engine, snapshot)?;
    let mut graph = if request.with_graph { Some(query::timeline(snapshot)?) } else { None };
    let mut kept: VecDeque<(Numbered, Option<TimelineRow>)> = VecDeque::new();
    let mut previous_number = 0;
    let mut older = 0;
    let mut has_newer = false;
    for found in query::find_changes(snapshot, &filter, usize::MAX)? {
        let (number, change) = found?;
        if number > anchor_number {
            older += 1;
        }
        if older > request.reach {
            break;
        }
        if older == 0 && kept.len() > request.reach {
            kept.pop_front();
            has_newer = true;
        }
        let filtered_out = number - previous_number - 1;
        let graph_row = graph.as_mut().and_then(|rows| rows.nth(filtered_out)).transpose()?;
        kept.push_back((Numbered { number, change }, graph_row));
        previous_number = number;
    }

    let mut changes = Vec::new();
    let mut nodes = HashMap::new();
    for (numbered, graph_row) in kept {
        if let Some((change, node)) = graph_row.map(GraphNode::split) {
            nodes.insert(change.id, node);
        }
        changes.push(numbered);
    }
    Ok(Window { changes, nodes, has_newer, has_older: older > request.reach })
}

/// Says which way to search through the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Older,
    Newer,
}

/// Returns the nearest change past the number `from` that passes the filter and mentions `text`. At
/// the end of the list, the search wraps around.
pub fn find_mention(
    app: &App,
    filter: &ChangeFilter,
    text: &str,
    from: usize,
    direction: Direction,
) -> Result<Option<ChangeId>> {
    let snapshot = app.engine.snapshot()?;
    let needle = Needle::new(text)?;
    let filter =
        query::ChangeFilter { text: Some(needle), ..filter.resolve(&app.engine, &snapshot)? };
    // The matches come newest first, so a newer one is known to be the nearest only once the search
    // has reached `from`.
    let mut newest = None;
    let mut previous: Option<(usize, ChangeId)> = None;
    for found in query::find_changes(&snapshot, &filter, usize::MAX)? {
        let (number, change) = found?;
        match (direction, previous) {
            (Direction::Older, _) if number > from => return Ok(Some(change.id)),
            (Direction::Newer, Some((above, id))) if above < from && number >= from => {
                return Ok(Some(id));
            }
            _ => {}
        }
        newest.get_or_insert(change.id);
        previous = Some((number, change.id));
    }
    Ok(match direction {
        Direction::Older => newest,
        Direction::Newer => previous.map(|(_, id)| id),
    })
}

/// Returns the state of the disk just before a change's first edit.
pub fn state_before(app: &App, change: Change) -> Result<StateId> {
    query::state_before(&app.engine.snapshot()?, &Point::Change(change))
}
