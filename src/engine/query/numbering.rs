//! Converts between changes and their numbers in the list, where 1 is the newest.
//!
//! The list is divided into blocks by state id, and each block's changes are counted in a table. So
//! finding an old change's number walks one block, and not the whole list.

use std::ops::Bound;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::changes::{self, OrderKey};
use crate::model::{Change, ChangeId, StateId, Time};
use crate::store::{Order, Snapshot, tables};

const STATES_PER_BLOCK: u64 = 256;

/// Returns a change's number.
pub fn number_of(snapshot: &Snapshot, change: &Change) -> Result<usize> {
    let key = change.order_key();
    let mut number = 0;
    let mut end = Bound::Unbounded;
    for (block, count) in block_counts(snapshot)? {
        if block > block_of(key) {
            number += count;
            end = end_before(block);
        }
    }
    for id in changes::change_ids_in(snapshot, (Bound::Included(key), end), Order::Ascending)? {
        id?;
        number += 1;
    }
    Ok(number)
}

/// Returns the numbers of several changes, in one pass over the list.
pub fn numbers_of(
    snapshot: &Snapshot,
    ids: impl Iterator<Item = ChangeId>,
) -> Result<HashMap<ChangeId, usize>> {
    let wanted: HashSet<_> = ids.collect();
    let mut numbers = HashMap::default();
    for (number, id) in (1..).zip(changes::change_ids(snapshot)?) {
        if numbers.len() == wanted.len() {
            break;
        }
        let id = id?;
        if wanted.contains(&id) {
            numbers.insert(id, number);
        }
    }
    Ok(numbers)
}

/// Returns the change with this number, if there is one.
pub fn nth_change(snapshot: &Snapshot, number: usize) -> Result<Option<Change>> {
    let Some(mut to_skip) = number.checked_sub(1) else { return Ok(None) };
    let mut end = Bound::Unbounded;
    if to_skip as u64 >= STATES_PER_BLOCK {
        for (block, count) in block_counts(snapshot)? {
            if count > to_skip {
                break;
            }
            to_skip -= count;
            end = end_before(block);
        }
    }
    let mut ids = changes::change_ids_in(snapshot, (Bound::Unbounded, end), Order::Descending)?;
    ids.nth(to_skip).map(|id| changes::get_change(snapshot, id?)).transpose()
}

/// Returns the block in which a change is counted.
pub fn block_of((state, ..): OrderKey) -> u64 {
    state.0 / STATES_PER_BLOCK
}

/// Returns each block with its count of changes, newest first. The counts are only a shortcut: if
/// they do not add up, none is returned, and the caller walks the whole list.
fn block_counts(snapshot: &Snapshot) -> Result<Vec<(u64, usize)>> {
    let mut blocks = Vec::new();
    let mut total: usize = 0;
    for row in snapshot.rows(tables::CHANGES_IN_BLOCK, .., Order::Descending)? {
        let (block, count) = row?;
        blocks.push((block, count as usize));
        total = total.saturating_add(count as usize);
    }
    Ok(if total == snapshot.count(tables::CHANGE_ORDER)? { blocks } else { Vec::new() })
}

/// Returns the end of a range that leaves out this block and all newer ones.
fn end_before(block: u64) -> Bound<OrderKey> {
    let first_state = StateId(block.saturating_mul(STATES_PER_BLOCK));
    Bound::Excluded((first_state, Time::default(), ChangeId::default()))
}
