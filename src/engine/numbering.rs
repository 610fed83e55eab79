//! The order of the changes, and their numbers in it.

use std::collections::BTreeMap;
use std::ops::Bound;

use anyhow::Result;

use super::History;
use crate::model::{Change, ChangeId, StateId, Time};
use crate::store::tables::{self, CHANGES_IN_BLOCK};
use crate::store::{Order, Writer};

pub(super) type OrderKey = (StateId, Time, ChangeId);

const STATES_PER_BLOCK: u64 = 256;

impl History {
    /// From 1 for the newest.
    pub fn number_of(&self, change: &Change) -> Result<usize> {
        let (key, mut end, mut number) = (change.order_key(), Bound::Unbounded, 0);
        for (block, count) in self.blocks()?.into_iter().filter(|it| it.0 > block_of(key)) {
            (end, number) = (before(block), number + count);
        }
        let mut rest =
            self.rows(tables::CHANGE_ORDER, (Bound::Included(key), end), Order::Ascending)?;
        rest.try_fold(number, |number, row| row.map(|_| number + 1))
    }

    pub fn nth_change(&self, number: usize) -> Result<Option<Change>> {
        let Some(mut skipped) = number.checked_sub(1) else { return Ok(None) };
        let mut end = Bound::Unbounded;
        let is_far = skipped as u64 >= STATES_PER_BLOCK;
        for (block, count) in if is_far { self.blocks()? } else { Vec::new() } {
            let Some(rest) = skipped.checked_sub(count) else { break };
            (end, skipped) = (before(block), rest);
        }
        let mut rows =
            self.rows(tables::CHANGE_ORDER, (Bound::Unbounded, end), Order::Descending)?;
        rows.nth(skipped).map(|row| self.change(row?.0.2)).transpose()
    }

    /// Each block with its count, newest first. They are only a shortcut: if they do not add up
    /// there are none, and every change is counted.
    fn blocks(&self) -> Result<Vec<(u64, usize)>> {
        let rows = self.rows(CHANGES_IN_BLOCK, .., Order::Descending)?;
        let blocks: Vec<_> = rows
            .map(|row| row.map(|(block, count)| (block, count as usize)))
            .collect::<Result<_>>()?;
        let all = blocks.iter().fold(0, |all: usize, (_, count)| all.saturating_add(*count));
        Ok(if all == self.count(tables::CHANGE_ORDER)? { blocks } else { Vec::new() })
    }
}

impl Writer<'_> {
    /// Puts a change into the list, or takes it out.
    pub(super) fn set_listed(&mut self, key: OrderKey, is_listed: bool) -> Result<()> {
        if self.get(tables::CHANGE_ORDER, &key)?.is_some() == is_listed {
            return Ok(());
        }
        match is_listed {
            true => self.put(tables::CHANGE_ORDER, &key, &())?,
            false => self.remove(tables::CHANGE_ORDER, &key),
        }
        let count = self.get(CHANGES_IN_BLOCK, &block_of(key))?.unwrap_or(0);
        let count = count.saturating_add_signed(if is_listed { 1 } else { -1 });
        self.put(CHANGES_IN_BLOCK, &block_of(key), &count)
    }

    /// Makes the counts agree with the list again.
    pub(super) fn recount(&mut self) -> Result<()> {
        let mut counts = BTreeMap::<_, u64>::new();
        for row in self.rows(tables::CHANGE_ORDER, .., Order::Ascending)? {
            *counts.entry(block_of(row?.0)).or_default() += 1;
        }
        self.retain(CHANGES_IN_BLOCK, |block, _| counts.contains_key(block))?;
        counts.iter().try_for_each(|(block, count)| self.put(CHANGES_IN_BLOCK, block, count))
    }
}

fn before(block: u64) -> Bound<OrderKey> {
    let first_state = StateId(block.saturating_mul(STATES_PER_BLOCK));
    Bound::Excluded((first_state, Time::default(), ChangeId::default()))
}

fn block_of((state, ..): OrderKey) -> u64 {
    state.0 / STATES_PER_BLOCK
}
