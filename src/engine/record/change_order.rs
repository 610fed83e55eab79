use std::collections::BTreeMap;

use anyhow::Result;

use crate::engine::query::{OrderKey, block_of};
use crate::store::tables::{self, CHANGES_IN_BLOCK};
use crate::store::{Order, Writer};

/// Puts a change into the list, or takes it out.
pub fn set_listed(writer: &mut Writer, key: OrderKey, is_listed: bool) -> Result<()> {
    if writer.snapshot().get(tables::CHANGE_ORDER, &key)?.is_some() == is_listed {
        return Ok(());
    }
    match is_listed {
        true => writer.put(tables::CHANGE_ORDER, &key, &())?,
        false => writer.remove(tables::CHANGE_ORDER, &key),
    }
    let count = writer.snapshot().get(CHANGES_IN_BLOCK, &block_of(key))?.unwrap_or(0);
    let count = count.saturating_add_signed(if is_listed { 1 } else { -1 });
    writer.put(CHANGES_IN_BLOCK, &block_of(key), &count)
}

/// Makes the counts agree with the list again.
pub fn recount(writer: &mut Writer) -> Result<()> {
    let mut counts = BTreeMap::<_, u64>::new();
    for row in writer.snapshot().rows(tables::CHANGE_ORDER, .., Order::Ascending)? {
        *counts.entry(block_of(row?.0)).or_default() += 1;
    }
    writer.retain(CHANGES_IN_BLOCK, |block, _| counts.contains_key(block))?;
    counts.iter().try_for_each(|(block, count)| writer.put(CHANGES_IN_BLOCK, block, count))
}
