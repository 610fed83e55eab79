//! The stretch of the history around the selection, with runs of hand edits folded. Its cost does
//! not depend on how long the history is.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::{Engine, History, Order, Row};
use crate::model::{Change, ChangeId};

/// No fold reaches across a multiple of this many ids, so folds are the same from any starting point.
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
    pub never_folds: bool,
    pub unfolded: HashSet<ChangeId>,
}

#[derive(Clone, PartialEq)]
pub struct Item {
    pub number: usize,
    pub row: Row,
    /// All the hand edits that it stands for, newest first. Empty for a single change.
    pub folded: Vec<Change>,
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
        self.row == other.row && self.folded == other.folded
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

impl Feed {
    pub fn read(engine: &Engine, query: &Query, anchor: Anchor) -> Result<Self> {
        let history = engine.history()?;
        let total = history.change_count()?;
        let centre = match anchor {
            Anchor::Newest => None,
            Anchor::Oldest => Some(history.change(history.head()?.first_change)?),
            // It may have been forgotten since.
            Anchor::At(id) | Anchor::Within(id) => history.change(id).ok(),
        };
        let centre = centre.map_or_else(|| history.resolve_change("1"), Ok)?;
        let number = if anchor == Anchor::Oldest { total } else { history.number_of(&centre)? };
        let (newer, has_newer) = query.gather(&history, &centre, Order::Ascending)?;
        let (older, has_older) = query.gather(&history, &centre, Order::Descending)?;

        let pinned = Some(centre.id).filter(|_| !matches!(anchor, Anchor::Within(_)));
        let centre_id = centre.id;
        let newer = newer.into_iter().rev().map(|(steps, it)| (number.saturating_sub(steps), it));
        let older = older.into_iter().map(|(steps, it)| (number + steps, it));
        let changes: Vec<_> = newer.chain([(number, centre)]).chain(older).collect();

        let mut items = Vec::new();
        let is_run = |(number, a): &(usize, Change), (_, b): &(usize, Change)| {
            // The newest change is always in sight, so that a save shows at once.
            *number > 1 && query.folds(a, b) && ![Some(a.id), Some(b.id)].contains(&pinned)
        };
        for run in changes.chunk_by(is_run) {
            for group in run.chunks(if run.len() < 3 { 1 } else { run.len() }) {
                let folded =
                    group.iter().filter(|_| group.len() > 1).map(|(_, it)| it.clone()).collect();
                items.push(Item {
                    number: group[0].0,
                    row: history.row(group[0].1.clone())?,
                    folded,
                });
            }
        }
        let anchored = items.iter().position(|item| item.ids().contains(&centre_id)).unwrap_or(0);
        Ok(Self { items, anchored, has_newer, has_older, total })
    }
}

impl Query {
    /// Whether two neighbours belong in one fold.
    fn folds(&self, a: &Change, b: &Change) -> bool {
        let is_plain = |it: &Change| {
            it.is_plain_edit() && it.undos.is_empty() && !self.unfolded.contains(&it.id)
        };
        !self.never_folds
            && is_plain(a)
            && is_plain(b)
            && a.id.0 / LONGEST_FOLD == b.id.0 / LONGEST_FOLD
    }

    /// Enough changes on one side of `centre`, each with its distance, and whether there are more.
    fn gather(
        &self,
        history: &History,
        centre: &Change,
        order: Order,
    ) -> Result<(Vec<(usize, Change)>, bool)> {
        let mut found: Vec<(usize, Change)> = Vec::new();
        let mut rows = 0;
        for (steps, change) in (1..).zip(history.changes_beyond(centre, order)?) {
            let change = change?;
            rows += usize::from(!found.last().is_some_and(|(_, last)| self.folds(last, &change)));
            if rows > self.reach {
                return Ok((found, true));
            }
            found.push((steps, change));
        }
        Ok((found, false))
    }
}
