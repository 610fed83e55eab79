//! Keeps the list of changes in order, with the count of those in each block of states.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::engine::query::{OrderKey, block_of};
use crate::store::tables::{CHANGE_ORDER, CHANGES_IN_BLOCK};
use crate::store::{Order, Writer};

/// Puts a change into the list, unless it is there.
pub fn list_change(writer: &mut Writer, key: OrderKey) -> Result<()> {
    if writer.snapshot().get(CHANGE_ORDER, &key)?.is_some() {
        return Ok(());
    }
    writer.put(CHANGE_ORDER, &key, &())?;
    add_to_block_count(writer, key, 1)
}

/// Takes a change out of the list, if it is there.
pub fn unlist_change(writer: &mut Writer, key: OrderKey) -> Result<()> {
    if writer.snapshot().get(CHANGE_ORDER, &key)?.is_none() {
        return Ok(());
    }
    writer.remove(CHANGE_ORDER, &key);
    add_to_block_count(writer, key, -1)
}

fn add_to_block_count(writer: &mut Writer, key: OrderKey, delta: i64) -> Result<()> {
    let block = block_of(key);
    let count = writer.snapshot().get(CHANGES_IN_BLOCK, &block)?.unwrap_or(0);
    writer.put(CHANGES_IN_BLOCK, &block, &count.saturating_add_signed(delta))
}

/// Makes the blocks' counts agree with the list again.
pub fn recount_change_blocks(writer: &mut Writer) -> Result<()> {
    let mut counts = BTreeMap::<_, u64>::new();
    for row in writer.snapshot().rows(CHANGE_ORDER, .., Order::Ascending)? {
        let (key, ()) = row?;
        *counts.entry(block_of(key)).or_default() += 1;
    }
    writer.retain(CHANGES_IN_BLOCK, |block, _| counts.contains_key(block))?;
    for (block, count) in &counts {
        writer.put(CHANGES_IN_BLOCK, block, count)?;
    }
    Ok(())
}
