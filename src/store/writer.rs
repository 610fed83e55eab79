//! Writing to the store: gathering rows and records under the lock, and committing them.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use redb::{Database, ReadableTable, WriteTransaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::appender::{Appender, Unindexed};
use super::budget::Budget;
use super::database::SharedDatabase;
use super::dirs::StoreDirs;
use super::key::Key;
use super::lock::Lock;
use super::pack::{self, Record};
use super::snapshot::{Order, PendingRows, Snapshot};
use super::table::{Cell, Encoded, Table, raw_definition};
use super::tables::{BLOB_INDEX, PACK_TAIL, REVISION};
use crate::model::{Clock, ContentHash, Error, ErrorKind, Hint, Time};

/// Writes to the store. It holds the lock, so what it reads stays true.
///
/// Rows gather in memory until [`Self::commit`], and are lost if the writer is dropped first.
pub struct Writer<'s> {
    snapshot: Snapshot,
    database: &'s SharedDatabase,
    clock: &'s Clock,
    /// This is opened when the first blob arrives, and closed by each commit.
    appender: Mutex<Option<Appender>>,
    pub(super) budget: Budget,
    lock: Lock,
}

impl<'s> Writer<'s> {
    pub(super) fn new(database: &'s SharedDatabase, clock: &'s Clock, lock: Lock) -> Result<Self> {
        // The last commit of a writer that died may be on disk, and not yet shown to readers. The next
        // commit decides its fate, so an empty one is made before anything is read.
        if lock.was_abandoned {
            database
                .with_writable(|database| Ok(database.begin_write()?.commit()?))
                .context("cannot write the history")?;
        }
        Ok(Self {
            snapshot: Snapshot::of(database, clock.clone())?,
            database,
            clock,
            appender: Mutex::new(None),
            budget: Budget::default(),
            lock,
        })
    }

    /// Returns the history as this writer sees it, with its pending rows.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Returns what the filesystem's own clock read when the lock was taken.
    pub fn locked_at(&self) -> Time {
        self.lock.acquired_at
    }

    /// Adds a row, or replaces the one with this key.
    pub fn put<K: Key, V: Serialize>(
        &mut self,
        table: Table<K, V>,
        key: &K,
        value: &V,
    ) -> Result<()> {
        self.put_encoded(table, key, Encoded::of(value)?);
        Ok(())
    }

    /// Does what [`Self::put`] does, with a value that is encoded already.
    pub fn put_encoded<K: Key, V>(&mut self, table: Table<K, V>, key: &K, value: Encoded<V>) {
        self.add_pending(table.name, key.to_bytes(), Some(value.bytes));
    }

    /// Removes the row with this key, if there is one.
    pub fn remove<K: Key, V>(&mut self, table: Table<K, V>, key: &K) {
        self.add_pending(table.name, key.to_bytes(), None);
    }

    /// Removes the rows for which `keep` returns false.
    pub fn retain<K: Key, V: DeserializeOwned>(
        &mut self,
        table: Table<K, V>,
        mut keep: impl FnMut(&K, &V) -> bool,
    ) -> Result<()> {
        let mut removed_keys = Vec::new();
        for row in self.snapshot.rows(table, .., Order::Ascending)? {
            let (key, value) = row?;
            if !keep(&key, &value) {
                removed_keys.push(key);
            }
        }
        for key in &removed_keys {
            self.remove(table, key);
        }
        Ok(())
    }

    /// Removes the rows of a cache that do not decode. They read as missing, but may hold any text.
    pub fn drop_undecodable<K: Key, V: DeserializeOwned>(
        &mut self,
        table: Table<K, V>,
    ) -> Result<()> {
        let keys = self.snapshot.rows(table.cast::<K, ()>(), .., Order::Ascending)?;
        for (key, ()) in keys.collect::<Result<Vec<_>>>()? {
            if self.snapshot.get(table, &key)?.is_none() {
                self.remove(table, &key);
            }
        }
        Ok(())
    }

    /// Gives a cell this value.
    pub fn set<V: Serialize>(&mut self, cell: Cell<V>, value: &V) -> Result<()> {
        self.put(cell.table, &cell.name.to_owned(), value)
    }

    /// Leaves a cell with no value.
    pub fn clear<V>(&mut self, cell: Cell<V>) {
        self.remove(cell.table, &cell.name.to_owned());
    }

    /// Has this writer refuse large files that would take the store past `limit` bytes.
    pub fn set_size_limit(&mut self, limit: u64) {
        self.budget.limit = Some(limit);
    }

    /// Returns the space that this writer has spent on a blob, or zero if that is little.
    pub fn cost_of(&self, hash: ContentHash) -> u64 {
        self.budget.cost_of(hash)
    }

    /// Makes the new blobs durable and then the rows that name them, and keeps the lock. It costs
    /// nothing if there is nothing to write.
    pub fn commit(&mut self) -> Result<()> {
        self.try_commit().with_context(|| self.failure_message())
    }

    pub(super) fn dirs(&self) -> &StoreDirs {
        &self.database.dirs
    }

    /// Fails with `Refused` if `bytes` is large, and the store or its disk has no room for that.
    pub(super) fn check_room(&self, bytes: u64) -> Result<()> {
        self.budget.check_room(self.dirs(), bytes)
    }

    /// Adds a record to the newest pack. The next commit indexes it.
    pub(super) fn append_record(&self, Record { header, payload }: &Record) -> Result<()> {
        let prefix = pack::encode_prefix(header, payload)?;
        self.with_appender(|appender| Ok(appender.append(header.hash, &[&prefix, payload])?))
    }

    /// Runs `action` on the appender, which is opened first if need be. If `action` fails the appender
    /// is discarded, since after a failed write its offsets would be wrong.
    pub(super) fn with_appender<T>(
        &self,
        action: impl FnOnce(&mut Appender) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.appender.lock().unwrap_or_else(PoisonError::into_inner);
        let mut appender = match slot.take() {
            Some(appender) => appender,
            None => {
                let tail = self.snapshot.cell(PACK_TAIL)?.unwrap_or_default();
                Appender::open(&self.snapshot.packs, tail)
                    .with_context(|| self.failure_message())?
            }
        };
        let result = action(&mut appender).with_context(|| self.failure_message())?;
        *slot = Some(appender);
        Ok(result)
    }

    fn add_pending(&mut self, table: &'static str, key: Vec<u8>, value: Option<Vec<u8>>) {
        self.snapshot.pending.entry(table).or_default().insert(key, value);
    }

    fn failure_message(&self) -> String {
        format!("cannot write the history in {}", self.dirs().current().display())
    }

    fn try_commit(&mut self) -> Result<()> {
        let new_records = self.finish_appending()?;
        if self.snapshot.pending.is_empty() {
            return Ok(());
        }
        let revision = self.snapshot.cell(REVISION)?;
        self.set(REVISION, &revision.unwrap_or(0).wrapping_add(1))?;
        let pending = std::mem::take(&mut self.snapshot.pending);
        self.snapshot.release();
        self.database.with_writable(|database| {
            let tx = begin_at_revision(database, revision)?;
            write_rows(&tx, pending)?;
            if let Some(new_records) = new_records {
                index_records(&tx, new_records)?;
            }
            Ok(tx.commit()?)
        })?;
        self.snapshot = Snapshot::of(self.database, self.clock.clone())?;
        Ok(())
    }

    /// Syncs and closes the appender, if it is open, and returns the records that it has added.
    fn finish_appending(&mut self) -> Result<Option<Unindexed>> {
        let slot = self.appender.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some(appender) = slot.take() else { return Ok(None) };
        let (tail, new_records) = appender.finish()?;
        self.set(PACK_TAIL, &tail)?;
        Ok(Some(new_records))
    }
}

/// Begins a transaction, and fails unless the history is still at `revision`. Rows that were worked
/// out from a snapshot at one revision would corrupt the history at any other.
fn begin_at_revision(database: &Database, revision: Option<u64>) -> Result<WriteTransaction> {
    let tx = database.begin_write()?;
    if stored_revision(&tx)? != revision {
        tx.commit()?;
        let error = Error::new(ErrorKind::Busy, "an interrupted write came to light only now");
        return Err(error.hint(Hint::advice("try again")).into());
    }
    Ok(tx)
}

fn stored_revision(tx: &WriteTransaction) -> Result<Option<u64>> {
    let cells = tx.open_table(raw_definition(REVISION.table.name))?;
    let Some(value) = cells.get(REVISION.name.as_bytes())? else { return Ok(None) };
    Ok(Some(postcard::from_bytes(value.value())?))
}

fn write_rows(tx: &WriteTransaction, pending: PendingRows) -> Result<()> {
    for (name, rows) in pending {
        let mut table = tx.open_table(raw_definition(name))?;
        for (key, value) in rows {
            match value {
                Some(value) => table.insert(key.as_slice(), value.as_slice())?,
                None => table.remove(key.as_slice())?,
            };
        }
    }
    Ok(())
}

/// Adds new records to the index. They do not go by way of the pending rows, where those of a first
/// snapshot would take far more memory.
fn index_records(tx: &WriteTransaction, records: Unindexed) -> Result<()> {
    let mut index = tx.open_table(raw_definition(BLOB_INDEX.name))?;
    for (hash, location) in records {
        index.insert(hash.to_bytes().as_slice(), postcard::to_stdvec(&location)?.as_slice())?;
    }
    Ok(())
}
