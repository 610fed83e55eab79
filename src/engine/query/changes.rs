//! Reads changes, by their id and in the order of the list.

use std::ops::{Bound, RangeBounds};

use anyhow::Result;

use crate::model::{Cause, Change, ChangeId, Error, ErrorKind, StateId, Time};
use crate::store::{Order, Snapshot, tables};

/// A change's place in the list, as [`Change::order_key`] returns it.
pub type OrderKey = (StateId, Time, ChangeId);

/// The most forwards that are followed from one id, in case a damaged table forwards in a circle.
const MAX_FORWARDS: usize = 64;

/// Returns the change that `id` names, or the one that took over its edits.
pub fn get_change(snapshot: &Snapshot, id: ChangeId) -> Result<Change> {
    find_change(snapshot, id)?.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("change {id} is no longer in the history")).into()
    })
}

/// Returns what [`get_change`] does, or `None` if the change is not in the history.
pub fn find_change(snapshot: &Snapshot, mut id: ChangeId) -> Result<Option<Change>> {
    for _ in 0..MAX_FORWARDS {
        if let Some(change) = snapshot.get(tables::CHANGES, &id)? {
            return Ok(Some(change));
        }
        let Some(successor) = snapshot.get(tables::FORWARDS, &id)? else { break };
        id = successor;
    }
    Ok(None)
}

/// Returns the ids of all changes, newest first, so the first is number 1. It reads no change, so
/// skipping ids is cheap.
pub fn change_ids(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<ChangeId>>> {
    change_ids_in(snapshot, .., Order::Descending)
}

/// Returns the ids of the changes in one stretch of the list. `Ascending` is oldest first.
pub fn change_ids_in(
    snapshot: &Snapshot,
    range: impl RangeBounds<OrderKey>,
    order: Order,
) -> Result<impl Iterator<Item = Result<ChangeId>>> {
    let rows = snapshot.rows(tables::CHANGE_ORDER, range, order)?;
    Ok(rows.map(|row| row.map(|((_, _, id), ())| id)))
}

/// Returns all changes, newest first.
pub fn all_changes(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<Change>>> {
    Ok(change_ids(snapshot)?.map(|id| get_change(snapshot, id?)))
}

/// Returns the changes on one side of `change`, nearest first: the older ones for `Descending`, and
/// the newer ones for `Ascending`.
pub fn changes_beyond(
    snapshot: &Snapshot,
    change: &Change,
    order: Order,
) -> Result<impl Iterator<Item = Result<Change>>> {
    let key = Bound::Excluded(change.order_key());
    let range = match order {
        Order::Ascending => (key, Bound::Unbounded),
        Order::Descending => (Bound::Unbounded, key),
    };
    Ok(change_ids_in(snapshot, range, order)?.map(|id| get_change(snapshot, id?)))
}

/// Returns the oldest change in the list.
pub fn oldest_change(snapshot: &Snapshot) -> Result<Option<Change>> {
    let oldest = change_ids_in(snapshot, .., Order::Ascending)?.next();
    oldest.map(|id| get_change(snapshot, id?)).transpose()
}

/// Returns the id of the change that stands for the files that were there when the history began.
pub(super) fn first_snapshot(snapshot: &Snapshot) -> Result<Option<ChangeId>> {
    Ok(oldest_change(snapshot)?
        .filter(|change| matches!(change.cause, Cause::Init { .. }))
        .map(|change| change.id))
}

/// Counts the committed changes.
pub fn change_count(snapshot: &Snapshot) -> Result<usize> {
    snapshot.count(tables::CHANGES)
}
