//! The order of the changes, and their numbers in it.

use std::collections::BTreeMap;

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
        let key = change.order_key();
        let block = block_of(key);
        let (mut all, mut newer) = (0, 0);
        for row in self.rows(CHANGES_IN_BLOCK, .., Order::Ascending)? {
            let (other, count) = row?;
            all += count as usize;
            newer += if other > block { count as usize } else { 0 };
        }
        // The counts are only a shortcut: if they do not add up, every change is counted.
        let is_sound = all == self.count(tables::CHANGE_ORDER)?;
        let mut number = if is_sound { newer } else { 0 };
        for row in self.rows(tables::CHANGE_ORDER, key.., Order::Ascending)? {
            if block_of(row?.0) > block && is_sound {
                break;
            }
            number += 1;
        }
        Ok(number)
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

fn block_of((state, ..): OrderKey) -> u64 {
    state.0 / STATES_PER_BLOCK
}
