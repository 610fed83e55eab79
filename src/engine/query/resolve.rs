//! Finds what a number, an id, a milestone or a branch name refers to, and converts between changes
//! and states.

use anyhow::{Result, bail};

use super::{changes, numbering, states};
use crate::model::{Change, ChangeId, Edit, Error, ErrorKind, Hint, StateId, Time};
use crate::store::{Order, Snapshot, tables};

/// A place in the history that the user has named.
#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    Change(Change),
    State(StateId),
}

impl Point {
    /// Returns the state at this point. A change stands for the state at its last edit.
    pub fn state(&self) -> StateId {
        match self {
            Self::Change(change) => change.last_state(),
            Self::State(state) => *state,
        }
    }
}

/// Returns the point that the user named. The text is tried as a change's number, a milestone, a
/// branch, a state's id and the start of a change's id, in that order.
pub fn resolve_point(snapshot: &Snapshot, text: &str) -> Result<Point> {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return resolve_number(snapshot, text).map(Point::Change);
    }
    if let Some(state) = find_named_state(snapshot, text)?.or(text.parse().ok()) {
        return Ok(Point::State(states::get_state(snapshot, state)?.id));
    }
    resolve_id(snapshot, text).map(Point::Change)
}

/// Returns the change that the user named. A state stands for the change that it is part of.
pub fn resolve_change(snapshot: &Snapshot, text: &str) -> Result<Change> {
    match resolve_point(snapshot, text)? {
        Point::Change(change) => Ok(change),
        Point::State(state) => change_of(snapshot, state),
    }
}

fn resolve_number(snapshot: &Snapshot, digits: &str) -> Result<Change> {
    if let Some(change) = numbering::nth_change(snapshot, digits.parse().unwrap_or(usize::MAX))? {
        return Ok(change);
    }
    let count = changes::change_count(snapshot)?;
    bail!(no_such_change(format!(
        "there is no change {digits}: numbers run from 1, the newest, to {count}"
    )))
}

/// Returns the state of the milestone with this name, or else the tip of the branch.
fn find_named_state(snapshot: &Snapshot, name: &str) -> Result<Option<StateId>> {
    let head = states::get_head(snapshot)?;
    let name = name.to_owned();
    if let Some(state) = snapshot.get(tables::MILESTONES, &name)? {
        return Ok(Some(state));
    }
    if head.branch == name {
        return Ok(Some(head.state));
    }
    snapshot.get(tables::BRANCHES, &name)
}

/// Returns the one change whose id starts with `prefix`.
pub(super) fn resolve_id(snapshot: &Snapshot, prefix: &str) -> Result<Change> {
    let mut found: Option<Change> = None;
    for id in possible_ids(snapshot)? {
        if !id.to_ascii().starts_with(prefix.as_bytes()) {
            continue;
        }
        let Some(change) = changes::find_change(snapshot, id)? else { continue };
        if let Some(first) = &found
            && *first != change
        {
            let message = format!(
                "\"{prefix}\" starts more than one id, such as {} and {}",
                first.id, change.id
            );
            let hint = Hint::advice("give more of it");
            bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
        }
        found = Some(change);
    }
    found.ok_or_else(|| {
        no_such_change(format!("no change, state, milestone or branch is called \"{prefix}\""))
            .into()
    })
}

/// Returns every id that names a change or forwards to one, and perhaps ids that do neither.
fn possible_ids(snapshot: &Snapshot) -> Result<Vec<ChangeId>> {
    let head = states::get_head(snapshot)?;
    let issued = head.first_change.0..head.next_change.0;
    let issued_count = issued.end.saturating_sub(issued.start);
    let stored_count = changes::change_count(snapshot)? + snapshot.count(tables::FORWARDS)?;
    // Ids are issued in sequence, and generating them all is faster than reading the tables, unless
    // most of them belong to changes that are gone.
    if issued_count <= 16 * stored_count as u64 + 1024 {
        return Ok(issued.map(ChangeId).collect());
    }
    let mut ids = changes::change_ids(snapshot)?.collect::<Result<Vec<_>>>()?;
    for row in snapshot.rows(tables::FORWARDS, .., Order::Ascending)? {
        let (id, _) = row?;
        ids.push(id);
    }
    Ok(ids)
}

fn no_such_change(message: String) -> Error {
    Error::new(ErrorKind::NotFound, message)
        .hint(Hint::run("whydid list", "shows each change's number and id"))
}

/// Returns the change that ends at a state, or else the one that was under way in it.
pub fn change_of(snapshot: &Snapshot, state: StateId) -> Result<Change> {
    let last = change_at(snapshot, state)?;
    if last.last_state() == state {
        return Ok(last);
    }
    match states::get_state(snapshot, state)?.edits.iter().find_map(Edit::change) {
        Some(owner) => changes::get_change(snapshot, owner),
        None => Ok(last),
    }
}

/// Returns the last change to end at or before a state.
pub fn change_at(snapshot: &Snapshot, state: StateId) -> Result<Change> {
    let end = (state.next(), Time::default(), ChangeId::default());
    let Some(id) = changes::change_ids_in(snapshot, ..end, Order::Descending)?.next() else {
        bail!(Error::new(ErrorKind::NotFound, format!("no change ends by {state}")));
    };
    changes::get_change(snapshot, id?)
}

/// Returns the state of the disk just before a point. For a change, that is before its first edit.
pub fn state_before(snapshot: &Snapshot, point: &Point) -> Result<StateId> {
    let first = match point {
        Point::Change(change) => change.first_state(),
        Point::State(state) => *state,
    };
    states::previous_state(snapshot, first)?.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, "there is nothing before the first snapshot").into()
    })
}

/// Returns the changes from one to another in the list, both included, newest first.
pub fn changes_from_to(snapshot: &Snapshot, one: &Change, other: &Change) -> Result<Vec<ChangeId>> {
    let oldest = one.order_key().min(other.order_key());
    let newest = one.order_key().max(other.order_key());
    changes::change_ids_in(snapshot, oldest..=newest, Order::Descending)?.collect()
}
