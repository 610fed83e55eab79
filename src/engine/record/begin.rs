//! Begins a transaction.

use anyhow::Result;

use super::journal;
use super::transaction::Transaction;
use crate::engine::project::Engine;
use crate::engine::query;

/// Takes the lock, and first settles any operation whose process died holding it.
pub fn begin(engine: &Engine) -> Result<Transaction<'_>> {
    let writer = engine.store.write()?;
    let head = query::get_head(writer.snapshot())?;
    let mut tx = Transaction::new(engine, writer, head);
    let size_limit = query::size_limit(tx.snapshot(), &tx.settings.config)?;
    tx.writer.set_size_limit(size_limit);
    journal::settle_abandoned_journal(&mut tx)?;
    Ok(tx)
}
