//! What a number, an id, a milestone or the name of a line refers to.

use anyhow::{Context, Result, bail};

use super::{changes, numbering, states};
use crate::model::{Change, ChangeId, StateId};
use crate::store::{Order, Snapshot, tables};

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

pub fn resolve_point(snapshot: &Snapshot, text: &str) -> Result<Point> {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        let change = numbering::nth_change(snapshot, text.parse().unwrap_or(usize::MAX))?;
        let count = changes::change_count(snapshot)?;
        return change.map(Point::Change).with_context(|| {
            format!(
                "there is no change {text}: numbers run from 1, the newest, to {count}\n{SEE_LIST}"
            )
        });
    }
    let (head, name) = (states::get_head(snapshot)?, text.to_owned());
    let named = match snapshot.get(tables::MILESTONES, &name)? {
        None if head.line == name => Some(head.state),
        None => snapshot.get(tables::LINES, &name)?,
        milestone => milestone,
    };
    if let Some(state) = named.or(text.parse().ok()) {
        return Ok(Point::State(states::get_state(snapshot, state)?.id));
    }
    resolve_id(snapshot, text).map(Point::Change)
}

pub fn resolve_id(snapshot: &Snapshot, text: &str) -> Result<Change> {
    let head = states::get_head(snapshot)?;
    let issued = head.first_change.0..head.next_change.0;
    let span = issued.end.saturating_sub(issued.start);
    let rows = changes::change_count(snapshot)? + snapshot.count(tables::FORWARDS)?;
    // Counting is quicker than reading, unless most ids are of changes that are gone.
    let serials: Vec<_> = if span <= 16 * rows as u64 + 1024 {
        issued.map(ChangeId).collect()
    } else {
        let forwards = snapshot.rows(tables::FORWARDS, .., Order::Ascending)?;
        changes::change_ids(snapshot)?
            .chain(forwards.map(|row| Ok(row?.0)))
            .collect::<Result<_>>()?
    };
    let serials = serials.into_iter();
    let mut found: Vec<Change> = Vec::new();
    for id in serials.filter(|id| id.letters().starts_with(text.as_bytes())) {
        found.extend(changes::find_change(snapshot, id)?.filter(|change| !found.contains(change)));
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

/// As `resolve_point`; a state stands for the change that it is part of.
pub fn resolve_change(snapshot: &Snapshot, text: &str) -> Result<Change> {
    match resolve_point(snapshot, text)? {
        Point::Change(change) => Ok(change),
        Point::State(state) => change_of(snapshot, state),
    }
}

/// The change that ends at a state, or else the one that was under way.
pub fn change_of(snapshot: &Snapshot, state: StateId) -> Result<Change> {
    let last = change_at(snapshot, state)?;
    if last.last_state() == state {
        return Ok(last);
    }
    let owner = states::get_state(snapshot, state)?.edits.iter().find_map(|edit| edit.change());
    owner.map_or(Ok(last), |id| changes::get_change(snapshot, id))
}

/// The state of the disk just before a point.
pub fn state_before(snapshot: &Snapshot, point: &Point) -> Result<StateId> {
    let first = match point {
        Point::Change(change) => change.first_state(),
        Point::State(state) => *state,
    };
    let earlier = snapshot.rows(tables::STATES, ..first, Order::Descending)?.next();
    Ok(earlier.context("there is nothing before the first snapshot")??.0)
}

/// The changes from one to another in the list, both included, newest first.
pub fn changes_from_to(snapshot: &Snapshot, one: &Change, other: &Change) -> Result<Vec<ChangeId>> {
    let [one, other] = [one, other].map(Change::order_key);
    let rows =
        snapshot.rows(tables::CHANGE_ORDER, one.min(other)..=one.max(other), Order::Descending)?;
    rows.map(|row| Ok(row?.0.2)).collect()
}

/// The last change to end at or before a state.
pub fn change_at(snapshot: &Snapshot, state: StateId) -> Result<Change> {
    let before = ..(state.next(), Default::default(), Default::default());
    let last = snapshot.rows(tables::CHANGE_ORDER, before, Order::Descending)?.next();
    changes::get_change(snapshot, last.with_context(|| format!("no change ends by {state}"))??.0.2)
}
