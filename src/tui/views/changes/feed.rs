//! The stretch of the history around the selection. In the plain list, where runs of hand edits
//! fold, its cost does not depend on how long the history is.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;

use super::filter::Criteria;
use crate::app::App;
use crate::engine::query::{self, Filter, Row, TimelineRow};
use crate::model::{Change, ChangeId};
use crate::store::{Order, Snapshot};
use crate::text::Needle;

/// No fold reaches across a multiple of this many changes, so folds are the same from any starting point.
const LONGEST_FOLD: u64 = 64;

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

#[derive(Clone, Default)]
pub struct Query {
    /// How many rows to read on each side of the anchor.
    pub reach: usize,
    pub is_timeline: bool,
    pub criteria: Criteria,
    pub never_folds: bool,
    pub unfolded: HashSet<ChangeId>,
    /// Filled in when it is read.
    pub first_change: ChangeId,
}

#[derive(Clone)]
pub struct Item {
    pub number: usize,
    pub row: Row,
    /// All the hand edits that it stands for, newest first. Empty for a single change.
    pub folded: Vec<Change>,
    pub milestones: Vec<String>,
    pub lanes: Option<TimelineRow>,
}

impl Item {
    pub fn changes(&self) -> &[Change] {
        if self.folded.is_empty() { std::slice::from_ref(&self.row.change) } else { &self.folded }
    }

    pub fn ids(&self) -> Vec<ChangeId> {
        self.changes().iter().map(|change| change.id).collect()
    }

    /// Whether its detail would be the same. Its number moves with every new change.
    pub fn reads_like(&self, other: &Self) -> bool {
        (&self.row, &self.folded, &self.milestones)
            == (&other.row, &other.folded, &other.milestones)
    }

    pub fn anchor(&self) -> Anchor {
        let id = self.row.change.id;
        if self.folded.is_empty() { Anchor::At(id) } else { Anchor::Within(id) }
    }
}

#[derive(Default)]
pub struct Feed {
    pub items: Vec<Item>,
    /// Where the anchor is among them.
    pub anchored: usize,
    pub has_newer: bool,
    pub has_older: bool,
    pub total: usize,
}

/// A change with its number.
type Found = (usize, Change, Option<TimelineRow>);

struct Stretch {
    found: Vec<Found>,
    has_newer: bool,
    has_older: bool,
}

impl Query {
    pub fn read(mut self, engine: &App, anchor: Anchor) -> Result<Feed> {
        let snapshot = engine.snapshot()?;
        self.first_change = query::get_head(&snapshot)?.first_change;
        let total = query::change_count(&snapshot)?;
        let centre = match anchor {
            Anchor::Newest => None,
            Anchor::Oldest => query::oldest_change(&snapshot)?,
            // It may have been forgotten since.
            Anchor::At(id) | Anchor::Within(id) => query::get_change(&snapshot, id).ok(),
        };
        let centre = centre.map_or_else(|| query::resolve_change(&snapshot, "1"), Ok)?;
        let number =
            if anchor == Anchor::Oldest { total } else { query::number_of(&snapshot, &centre)? };
        let pinned = Some(centre.id).filter(|_| !matches!(anchor, Anchor::Within(_)));
        let Stretch { found, has_newer, has_older } =
            match self.is_timeline || !self.criteria.is_empty() {
                true => self.down_to(engine, &snapshot, number)?,
                false => self.around(&snapshot, centre, number)?,
            };
        let items = self.items(&snapshot, &found, pinned)?;
        let anchored = items.iter().position(|item| item.number + item.changes().len() > number);
        Ok(Feed {
            anchored: anchored.unwrap_or(items.len().saturating_sub(1)),
            items,
            has_newer,
            has_older,
            total,
        })
    }

    /// The nearest change past number `from` that mentions `text`, going round at the end.
    pub fn search(
        &self,
        engine: &App,
        text: &str,
        from: usize,
        order: Order,
    ) -> Result<Option<ChangeId>> {
        let snapshot = engine.snapshot()?;
        let filter =
            Filter { text: Some(Needle::new(text)?), ..self.criteria.filter(engine, &snapshot)? };
        let (mut first, mut last) = (None, None);
        for found in query::find_changes(&snapshot, &filter, usize::MAX)? {
            let (number, change) = found?;
            match order {
                Order::Descending if number > from => return Ok(Some(change.id)),
                Order::Ascending if number >= from && last.is_some_and(|(last, _)| last < from) => {
                    break;
                }
                _ => (first, last) = (first.or(Some(change.id)), Some((number, change.id))),
            }
        }
        Ok(if order == Order::Descending { first } else { last.map(|(_, id)| id) })
    }

    fn items(
        &self,
        snapshot: &Snapshot,
        found: &[Found],
        pinned: Option<ChangeId>,
    ) -> Result<Vec<Item>> {
        let milestones = query::list_milestones(snapshot)?;
        let labels = |change: &Change| {
            milestones
                .iter()
                .filter(|it| it.change == change.id)
                .map(|it| it.label.clone())
                .collect::<Vec<_>>()
        };
        let stands_alone =
            |change: &Change| Some(change.id) == pinned || !labels(change).is_empty();
        // The newest change is always in sight, so that a save shows at once.
        let is_run = |(number, a, _): &Found, (_, b, _): &Found| {
            *number > 1 && self.folds(a, b) && !stands_alone(a) && !stands_alone(b)
        };
        let groups = found
            .chunk_by(is_run)
            .flat_map(|run| run.chunks(if run.len() < 3 { 1 } else { run.len() }));
        let item = |group: &[Found]| {
            let (number, change, lanes) = group[0].clone();
            Ok(Item {
                number,
                lanes,
                folded: group.iter().filter(|_| group.len() > 1).map(|it| it.1.clone()).collect(),
                milestones: labels(&change),
                row: query::change_row(snapshot, change)?,
            })
        };
        groups.map(item).collect()
    }

    /// Whether two neighbours belong in one fold.
    fn folds(&self, a: &Change, b: &Change) -> bool {
        let is_plain = |it: &Change| {
            it.is_plain_edit() && it.undos.is_empty() && !self.unfolded.contains(&it.id)
        };
        let block = |it: &Change| it.id.0.wrapping_sub(self.first_change.0) / LONGEST_FOLD;
        let may_fold = !self.never_folds && !self.is_timeline && self.criteria.is_empty();
        may_fold && is_plain(a) && is_plain(b) && block(a) == block(b)
    }

    fn around(&self, snapshot: &Snapshot, centre: Change, number: usize) -> Result<Stretch> {
        let (newer, has_newer) = self.gather(snapshot, &centre, Order::Ascending)?;
        let (older, has_older) = self.gather(snapshot, &centre, Order::Descending)?;
        let first = number.saturating_sub(newer.len());
        let changes = newer.into_iter().rev().chain([centre]).chain(older);
        Ok(Stretch {
            found: (first..).zip(changes).map(|(number, it)| (number, it, None)).collect(),
            has_newer,
            has_older,
        })
    }

    /// Enough changes on one side of `centre`, and whether there are more.
    fn gather(
        &self,
        snapshot: &Snapshot,
        centre: &Change,
        order: Order,
    ) -> Result<(Vec<Change>, bool)> {
        let (mut found, mut rows) = (Vec::new(), 0);
        for change in query::changes_beyond(snapshot, centre, order)? {
            let change = change?;
            rows += usize::from(!found.last().is_some_and(|last| self.folds(last, &change)));
            if rows > self.reach {
                return Ok((found, true));
            }
            found.push(change);
        }
        Ok((found, false))
    }

    /// Lanes and filters can only be followed from the newest change.
    fn down_to(&self, engine: &App, snapshot: &Snapshot, number: usize) -> Result<Stretch> {
        let filter = self.criteria.filter(engine, snapshot)?;
        let passing = query::find_changes(snapshot, &filter, usize::MAX)?;
        if !self.is_timeline {
            return self.window(
                passing.map(|it| it.map(|(number, change)| (number, change, None))),
                number,
            );
        }
        let (mut rows, mut passed) = (query::timeline(snapshot)?, 0);
        let with_lanes = |found: Result<(usize, Change)>| {
            let (number, change) = found?;
            let lanes =
                rows.nth(number - std::mem::replace(&mut passed, number) - 1).transpose()?;
            Ok((number, change, lanes))
        };
        self.window(passing.map(with_lanes), number)
    }

    fn window(&self, all: impl Iterator<Item = Result<Found>>, number: usize) -> Result<Stretch> {
        let (mut kept, mut has_newer, mut older) = (VecDeque::new(), false, 0);
        for found in all {
            let found = found?;
            older += usize::from(found.0 > number);
            if older > self.reach {
                break;
            }
            if older == 0 && kept.len() > self.reach {
                has_newer = kept.pop_front().is_some();
            }
            kept.push_back(found);
        }
        Ok(Stretch { found: kept.into(), has_newer, has_older: older > self.reach })
    }
}
