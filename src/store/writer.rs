//! Writing the tables.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use redb::{Database, ReadableTable, WriteTransaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::appender::Appender;
use super::budget::Spending;
use super::key::{Cell, Encoded, Key, Table};
use super::lock::Lock;
use super::snapshot::{Order, Snapshot, definition};
use super::tables::{CONTENTS, PACK_TAIL, REVISION};
use super::{Store, journal};
use crate::model::Time;

/// Holds the lock, so what it reads stays true. Rows gather in memory until [`Self::commit`]; those
/// of a writer that is dropped first are forgotten.
pub struct Writer<'s> {
    pub(super) snapshot: Snapshot,
    pub(super) store: &'s Store,
    /// Opened when the first content arrives.
    pub(super) appender: Mutex<Option<Appender>>,
    pub(super) spending: Spending,
    lock: Lock,
}

impl<'s> Writer<'s> {
    pub(super) fn new(store: &'s Store, lock: Lock) -> Result<Self> {
        // Its last commit may be on disk and not yet shown to readers. The next commit decides.
        if lock.was_abandoned {
            let settle = |database: &mut Database| Ok(database.begin_write()?.commit()?);
            store.with_database(settle).context("cannot write the history")?;
        }
        let mut writer = Self {
            snapshot: store.read()?,
            store,
            appender: Mutex::new(None),
            spending: Spending::default(),
            lock,
        };
        journal::adopt_journal(&mut writer)?;
        Ok(writer)
    }

    /// Returns the history as this writer sees it, with its pending rows.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// What the filesystem's own clock read when the lock was taken.
    pub fn locked_at(&self) -> Time {
        self.lock.clock
    }

    pub fn put<K: Key, V: Serialize>(
        &mut self,
        table: Table<K, V>,
        key: &K,
        value: &V,
    ) -> Result<()> {
        self.put_encoded(table, key, Encoded::of(value)?);
        Ok(())
    }

    pub fn put_encoded<K: Key, V>(&mut self, table: Table<K, V>, key: &K, value: Encoded<V>) {
        self.pend(table.name, key.to_bytes(), Some(value.bytes));
    }

    pub fn remove<K: Key, V>(&mut self, table: Table<K, V>, key: &K) {
        self.pend(table.name, key.to_bytes(), None);
    }

    fn pend(&mut self, table: &'static str, key: Vec<u8>, value: Option<Vec<u8>>) {
        self.snapshot.pending.entry(table).or_default().insert(key, value);
    }

    /// Removes the rows that `keeps` turns down.
    pub fn retain<K: Key, V: DeserializeOwned>(
        &mut self,
        table: Table<K, V>,
        mut keeps: impl FnMut(&K, &V) -> bool,
    ) -> Result<()> {
        let mut keys = Vec::new();
        for row in self.snapshot().rows(table, .., Order::Ascending)? {
            let (key, value) = row?;
            keys.extend((!keeps(&key, &value)).then_some(key));
        }
        keys.iter().for_each(|key| self.remove(table, key));
        Ok(())
    }

    /// Removes the rows of a cache that do not decode. They read as missing, but may hold any text.
    pub fn drop_undecodable<K: Key, V: DeserializeOwned>(
        &mut self,
        table: Table<K, V>,
    ) -> Result<()> {
        let rows = self.snapshot().rows(table.cast::<K, ()>(), .., Order::Ascending)?;
        for (key, ()) in rows.collect::<Result<Vec<_>>>()? {
            if self.snapshot().get(table, &key)?.is_none() {
                self.remove(table, &key);
            }
        }
        Ok(())
    }

    pub fn set<V: Serialize>(&mut self, cell: Cell<V>, value: &V) -> Result<()> {
        self.put(cell.table, &cell.name.to_owned(), value)
    }

    pub fn clear<V>(&mut self, cell: Cell<V>) {
        self.remove(cell.table, &cell.name.to_owned());
    }

    /// Makes the new contents durable and then the rows that name them, and keeps the lock. Costs
    /// nothing if there is nothing to write.
    pub fn commit(&mut self) -> Result<()> {
        self.try_commit().with_context(|| self.cannot_write())
    }

    pub(super) fn cannot_write(&self) -> String {
        format!("cannot write the history in {}", self.store.dir().display())
    }

    fn try_commit(&mut self) -> Result<()> {
        let appender = self.appender.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        let (tail, added) = appender.map(Appender::finish).transpose()?.unzip();
        tail.iter().try_for_each(|tail| self.set(PACK_TAIL, tail))?;
        if self.snapshot.pending.is_empty() {
            return Ok(());
        }
        let revision = self.snapshot().cell(REVISION)?;
        self.set(REVISION, &revision.unwrap_or(0).wrapping_add(1))?;
        let pending = std::mem::take(&mut self.snapshot.pending);
        self.snapshot.release();
        self.store.with_database(|database| {
            let transaction = begin_on(database, revision)?;
            for (name, rows) in pending {
                let mut table = transaction.open_table(definition(name))?;
                for (key, value) in rows {
                    match value {
                        Some(value) => table.insert(key.as_slice(), value.as_slice())?,
                        None => table.remove(key.as_slice())?,
                    };
                }
            }
            // Not by way of the pending rows, in which a first snapshot's would take far more memory.
            if let Some(added) = added {
                let mut index = transaction.open_table(definition(CONTENTS.name))?;
                for (hash, place) in added {
                    index.insert(&*hash.to_bytes(), &*postcard::to_stdvec(&place)?)?;
                }
            }
            Ok(transaction.commit()?)
        })?;
        self.snapshot = self.store.read()?;
        Ok(())
    }
}

/// Rows that were worked out from a snapshot at `revision` would corrupt any other history.
fn begin_on(database: &Database, revision: Option<u64>) -> Result<WriteTransaction> {
    let transaction = database.begin_write()?;
    let cells = transaction.open_table(definition(REVISION.table.name))?;
    let stored = cells.get(REVISION.name.as_bytes())?;
    let stored = stored.map(|value| postcard::from_bytes::<u64>(value.value())).transpose()?;
    drop(cells);
    if stored != revision {
        transaction.commit()?;
        bail!("an interrupted write came to light only now\nhint: try again");
    }
    Ok(transaction)
}
