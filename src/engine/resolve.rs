//! What a number, an id, a milestone or the name of a line refers to.

use anyhow::{Context, Result, bail};

use super::History;
use crate::model::{Change, ChangeId, StateId};
use crate::store::{Order, tables};

#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    Change(Change),
    State(StateId),
}

impl Point {
    /// A change stands for the state at its last edit.
    pub fn state(&self) -> StateId {
        match self {
            Self::Change(change) => change.last_state(),
            Self::State(state) => *state,
        }
    }
}

const SEE_LIST: &str = "hint: `whydid list` shows each change's number and id";

impl History {
    pub fn resolve(&self, text: &str) -> Result<Point> {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            let change = self.nth_change(text.parse().unwrap_or(usize::MAX))?;
            let count = self.change_count()?;
            return change.map(Point::Change).with_context(|| {
                format!("there is no change {text}: numbers run from 1, the newest, to {count}\n{SEE_LIST}")
            });
        }
        let (head, name) = (self.head()?, text.to_owned());
        let named = match self.get(tables::MILESTONES, &name)? {
            None if head.line == name => Some(head.state),
            None => self.get(tables::LINES, &name)?,
            milestone => milestone,
        };
        if let Some(state) = named.or(text.parse().ok()) {
            return Ok(Point::State(self.state(state)?.id));
        }
        self.resolve_id(text).map(Point::Change)
    }

    pub(super) fn resolve_id(&self, text: &str) -> Result<Change> {
        let head = self.head()?;
        let issued = head.first_change.0..head.next_change.0;
        let span = issued.end.saturating_sub(issued.start);
        let rows = self.change_count()? + self.count(tables::FORWARDS)?;
        // Counting is quicker than reading, unless most ids are of changes that are gone.
        let serials: Vec<_> = if span <= 16 * rows as u64 + 1024 {
            issued.map(ChangeId).collect()
        } else {
            let forwards = self.rows(tables::FORWARDS, .., Order::Ascending)?;
            self.change_ids()?.chain(forwards.map(|row| Ok(row?.0))).collect::<Result<_>>()?
        };
        let serials = serials.into_iter();
        let mut found: Vec<Change> = Vec::new();
        for id in serials.filter(|id| id.letters().starts_with(text.as_bytes())) {
            found.extend(self.find_change(id)?.filter(|change| !found.contains(change)));
            if let [one, other] = &found[..] {
                bail!(
                    "\"{text}\" starts more than one id, such as {} and {}\nhint: give more of it",
                    one.id,
                    other.id
                );
            }
        }
        found.pop().with_context(|| {
            format!("no change, state, milestone or branch is called \"{text}\"\n{SEE_LIST}")
        })
    }

    /// As [`Self::resolve`]; a state stands for the change that it is part of.
    pub fn resolve_change(&self, text: &str) -> Result<Change> {
        match self.resolve(text)? {
            Point::Change(change) => Ok(change),
            Point::State(state) => self.change_of(state),
        }
    }

    /// The change that ends at a state, or else the one that was under way.
    pub fn change_of(&self, state: StateId) -> Result<Change> {
        let last = self.change_at(state)?;
        if last.last_state() == state {
            return Ok(last);
        }
        let owner = self.state(state)?.edits.iter().find_map(|edit| edit.change());
        owner.map_or(Ok(last), |id| self.change(id))
    }

    /// The state of the disk just before a point.
    pub fn state_before(&self, point: &Point) -> Result<StateId> {
        let first = match point {
            Point::Change(change) => change.first_state(),
            Point::State(state) => *state,
        };
        let earlier = self.rows(tables::STATES, ..first, Order::Descending)?.next();
        Ok(earlier.context("there is nothing before the first snapshot")??.0)
    }

    /// The changes from one to another in the list, both included, newest first.
    pub fn changes_from_to(&self, one: &Change, other: &Change) -> Result<Vec<ChangeId>> {
        let [one, other] = [one, other].map(Change::order_key);
        let rows =
            self.rows(tables::CHANGE_ORDER, one.min(other)..=one.max(other), Order::Descending)?;
        rows.map(|row| Ok(row?.0.2)).collect()
    }

    /// The last change to end at or before a state.
    pub fn change_at(&self, state: StateId) -> Result<Change> {
        let before = ..(state.next(), Default::default(), Default::default());
        let last = self.rows(tables::CHANGE_ORDER, before, Order::Descending)?.next();
        self.change(last.with_context(|| format!("no change ends by {state}"))??.0.2)
    }
}
