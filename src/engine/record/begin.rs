use anyhow::Result;

use super::transaction::Transaction;
use super::{budget, journal};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::store::tables;

/// Takes the lock, and first settles any operation whose process died holding it.
pub fn begin(engine: &Engine) -> Result<Transaction<'_>> {
    let writer = engine.store.write()?;
    let head = query::get_head(writer.snapshot())?;
    let mut tx = Transaction::new(engine, writer, head);
    budget::apply_budget(&mut tx)?;
    if let Some(journal) = tx.snapshot().cell(tables::JOURNAL)? {
        let rewrite = journal::rewrite_for(&tx, &journal)?;
        journal::settle_journal(&mut tx, &journal, &rewrite, None)?;
    }
    Ok(tx)
}
