//! The order of the changes, and their numbers in it.

use std::ops::Bound;

use anyhow::Result;

use super::changes;
use crate::model::{Change, ChangeId, StateId, Time};
use crate::store::tables::{self, CHANGES_IN_BLOCK};
use crate::store::{Order, Snapshot};

pub type OrderKey = (StateId, Time, ChangeId);

const STATES_PER_BLOCK: u64 = 256;

/// From 1 for the newest.
pub fn number_of(snapshot: &Snapshot, change: &Change) -> Result<usize> {
    let (key, mut end, mut number) = (change.order_key(), Bound::Unbounded, 0);
    for (block, count) in block_counts(snapshot)?.into_iter().filter(|it| it.0 > block_of(key)) {
        (end, number) = (before(block), number + count);
    }
    let mut rest =
        snapshot.rows(tables::CHANGE_ORDER, (Bound::Included(key), end), Order::Ascending)?;
    rest.try_fold(number, |number, row| row.map(|_| number + 1))
}

pub fn nth_change(snapshot: &Snapshot, number: usize) -> Result<Option<Change>> {
    let Some(mut skipped) = number.checked_sub(1) else { return Ok(None) };
    let mut end = Bound::Unbounded;
    let is_far = skipped as u64 >= STATES_PER_BLOCK;
    for (block, count) in if is_far { block_counts(snapshot)? } else { Vec::new() } {
        let Some(rest) = skipped.checked_sub(count) else { break };
        (end, skipped) = (before(block), rest);
    }
    let mut rows =
        snapshot.rows(tables::CHANGE_ORDER, (Bound::Unbounded, end), Order::Descending)?;
    rows.nth(skipped).map(|row| changes::get_change(snapshot, row?.0.2)).transpose()
}

/// Each block with its count, newest first. They are only a shortcut: if they do not add up
/// there are none, and every change is counted.
fn block_counts(snapshot: &Snapshot) -> Result<Vec<(u64, usize)>> {
    let rows = snapshot.rows(CHANGES_IN_BLOCK, .., Order::Descending)?;
    let blocks: Vec<_> =
        rows.map(|row| row.map(|(block, count)| (block, count as usize))).collect::<Result<_>>()?;
    let all = blocks.iter().fold(0, |all: usize, (_, count)| all.saturating_add(*count));
    Ok(if all == snapshot.count(tables::CHANGE_ORDER)? { blocks } else { Vec::new() })
}

fn before(block: u64) -> Bound<OrderKey> {
    let first_state = StateId(block.saturating_mul(STATES_PER_BLOCK));
    Bound::Excluded((first_state, Time::default(), ChangeId::default()))
}

pub fn block_of((state, ..): OrderKey) -> u64 {
    state.0 / STATES_PER_BLOCK
}
