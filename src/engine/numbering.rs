//! The order of the changes, and their numbers in it.

use anyhow::Result;

use super::History;
use crate::model::{Change, ChangeId, StateId, Time};
use crate::store::{Order, Table, Writer, tables};

pub(super) type OrderKey = (StateId, Time, ChangeId);

/// How many changes end in each block of states, so that an old one's number needs no long walk.
const CHANGES_IN_BLOCK: Table<u64, u64> = Table::new("changes in block");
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
        let from_here = self.rows(tables::CHANGE_ORDER, key.., Order::Ascending)?;
        // The counts are a shortcut, and do not add up once the list has had to be rebuilt.
        if all != self.count(tables::CHANGE_ORDER)? {
            return Ok(from_here.count());
        }
        let is_near = |row: &Result<_>| row.as_ref().is_ok_and(|(key, ())| block_of(*key) == block);
        Ok(newer + from_here.take_while(is_near).count())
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
}

fn block_of((state, ..): OrderKey) -> u64 {
    state.0 / STATES_PER_BLOCK
}
