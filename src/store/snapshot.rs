//! Reading the tables as they were at one moment.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use redb::{
    ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, ReadableTableMetadata,
    TableError,
};
use serde::de::DeserializeOwned;

use super::blob_cache::BlobCache;
use super::database::{Handles, SharedDatabase};
use super::dirs::StoreDirs;
use super::key::Key;
use super::pack_reader::PackReader;
use super::table::{Cell, Role, Table, raw_definition};
use super::tables::REVISION;
use crate::model::{Clock, Time};

type RawTable = ReadOnlyTable<&'static [u8], &'static [u8]>;

/// The encoded rows that the next commit writes, by table and key. A value of `None` removes the row.
pub(super) type PendingRows = BTreeMap<&'static str, BTreeMap<Vec<u8>, Option<Vec<u8>>>>;

/// The order of keys in which rows are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

impl Order {
    /// Compares two encoded keys. `Less` means that `one` comes first in this order.
    fn compare(self, one: &[u8], other: &[u8]) -> Ordering {
        match self {
            Self::Ascending => one.cmp(other),
            Self::Descending => other.cmp(one),
        }
    }

    /// Returns ascending `rows` in this order.
    fn apply<I: DoubleEndedIterator>(self, mut rows: I) -> impl Iterator<Item = I::Item> {
        std::iter::from_fn(move || match self {
            Self::Ascending => rows.next(),
            Self::Descending => rows.next_back(),
        })
    }
}

/// The history at one moment. A writer's snapshot also includes that writer's pending rows.
///
/// It gives typed rows. The queries on them are in `engine::query`.
pub struct Snapshot {
    /// This is `None` during a commit, and stays so after one that failed.
    tx: Option<ReadTransaction>,
    /// The tables that have been asked for, with `None` for one that was never written to.
    open_tables: Mutex<HashMap<&'static str, Option<Arc<RawTable>>>>,
    pub(super) pending: PendingRows,
    pub(super) packs: PackReader,
    blob_cache: Mutex<BlobCache>,
    handles: Arc<Handles>,
    clock: Clock,
}

impl Snapshot {
    /// Takes a snapshot of a store's database.
    pub(super) fn of(database: &SharedDatabase, clock: Clock) -> Result<Self> {
        Self::new(database.dirs.clone(), database.handles()?, clock)
    }

    /// Takes a snapshot of any open database file, whose blobs are in the packs of `dirs`.
    pub(super) fn new(dirs: Arc<StoreDirs>, handles: Arc<Handles>, clock: Clock) -> Result<Self> {
        let tx = Some(handles.reader.begin_read()?);
        Ok(Self {
            tx,
            open_tables: Mutex::default(),
            pending: PendingRows::new(),
            packs: PackReader::new(dirs),
            blob_cache: Mutex::default(),
            handles,
            clock,
        })
    }

    /// Returns the time by the store's clock, which goes on while the snapshot is held.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Returns the value of the row with this key. In a cache, a row that does not decode is missing.
    pub fn get<K: Key, V: DeserializeOwned>(
        &self,
        table: Table<K, V>,
        key: &K,
    ) -> Result<Option<V>> {
        let key = key.to_bytes();
        if let Some(pending) = self.pending.get(table.name).and_then(|rows| rows.get(&key)) {
            return pending.as_deref().map(|value| decode_value(table.name, value)).transpose();
        }
        let Some(raw) = self.open_table(table.name)? else { return Ok(None) };
        let Some(value) = raw.get(key.as_slice())? else { return Ok(None) };
        match decode_value(table.name, value.value()) {
            Err(_) if table.role == Role::Cache => Ok(None),
            value => value.map(Some),
        }
    }

    /// Returns the value of a cell, if it has one.
    pub fn cell<V: DeserializeOwned>(&self, cell: Cell<V>) -> Result<Option<V>> {
        self.get(cell.table, &cell.name.to_owned())
    }

    /// Returns a number that changes with every commit.
    pub fn revision(&self) -> Result<u64> {
        Ok(self.cell(REVISION)?.unwrap_or(0))
    }

    /// Returns how many committed rows a table has.
    pub fn count<K, V>(&self, table: Table<K, V>) -> Result<usize> {
        let Some(raw) = self.open_table(table.name)? else { return Ok(0) };
        Ok(raw.len()? as usize)
    }

    /// Visits the committed rows whose encoded value `may_match`, and decodes no others.
    pub fn visit_matching<K: Key, V: DeserializeOwned>(
        &self,
        table: Table<K, V>,
        may_match: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(K, V),
    ) -> Result<()> {
        let Some(raw) = self.open_table(table.name)? else { return Ok(()) };
        for row in raw.iter()? {
            let (key, value) = row?;
            if may_match(value.value()) {
                let (key, value) = decode_row(table.name, key.value(), value.value())?;
                visit(key, value);
            }
        }
        Ok(())
    }

    /// Returns the rows with keys in `range`, which are read lazily. In a cache, rows that do not
    /// decode are left out.
    pub fn rows<K: Key, V: DeserializeOwned, R: RangeBounds<K>>(
        &self,
        table: Table<K, V>,
        range: R,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(K, V)>> + use<'_, K, V, R>> {
        let start = range.start_bound().map(K::to_bytes);
        let end = range.end_bound().map(K::to_bytes);
        let bounds = (start.as_ref().map(Vec::as_slice), end.as_ref().map(Vec::as_slice));
        let raw = self.open_table(table.name)?;
        let mut committed = None;
        let mut pending = None;
        // A map panics when it is asked for a range that ends before it starts.
        if !is_empty_range(bounds) {
            committed = raw.map(|raw| raw.range_owned(bounds)).transpose()?;
            pending = self.pending.get(table.name).map(|rows| rows.range::<[u8], _>(bounds));
        }
        let mut committed = order.apply(committed.into_iter().flatten()).peekable();
        let mut pending = order.apply(pending.into_iter().flatten()).peekable();

        // The two lists are merged. A pending row replaces or removes the committed one with its key.
        let mut has_failed = false;
        Ok(std::iter::from_fn(move || {
            loop {
                let committed_position = match (committed.peek(), pending.peek()) {
                    (Some(Ok((committed_key, _))), Some((pending_key, _))) => {
                        order.compare(committed_key.value(), pending_key)
                    }
                    (Some(_), _) => Ordering::Less,
                    (None, _) => Ordering::Greater,
                };
                if committed_position == Ordering::Less {
                    // After one error the database would give the same for ever.
                    if has_failed {
                        return None;
                    }
                    let (key, value) = match committed.next()? {
                        Ok(row) => row,
                        Err(error) => {
                            has_failed = true;
                            return Some(Err(error.into()));
                        }
                    };
                    match decode_row(table.name, key.value(), value.value()) {
                        Err(_) if table.role == Role::Cache => continue,
                        row => return Some(row),
                    }
                }
                if committed_position == Ordering::Equal {
                    committed.next();
                }
                if let (key, Some(value)) = pending.next()? {
                    return Some(decode_row(table.name, key, value));
                }
            }
        }))
    }

    /// Takes a new snapshot of the same database file, which has any commits since this one.
    pub(super) fn latest(&self) -> Result<Self> {
        Self::new(self.packs.dirs.clone(), self.handles.clone(), self.clock.clone())
    }

    /// Ends the read transaction, so that a commit can reuse the pages that it pins.
    pub(super) fn release(&mut self) {
        self.open_tables = Mutex::default();
        self.tx = None;
    }

    /// Locks the cache of the blobs that were decoded through this snapshot.
    pub(super) fn blob_cache(&self) -> MutexGuard<'_, BlobCache> {
        self.blob_cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a table's committed rows, or `None` if it was never written to.
    fn open_table(&self, name: &'static str) -> Result<Option<Arc<RawTable>>> {
        let mut open_tables = self.open_tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = open_tables.get(name) {
            return Ok(table.clone());
        }
        let tx = self.tx.as_ref().context("the last write to the history failed")?;
        let table = match tx.open_table(raw_definition(name)) {
            Err(TableError::TableDoesNotExist(_)) => None,
            table => Some(Arc::new(table?)),
        };
        open_tables.insert(name, table.clone());
        Ok(table)
    }
}

fn is_empty_range(bounds: (Bound<&[u8]>, Bound<&[u8]>)) -> bool {
    use Bound::{Excluded, Included};
    match bounds {
        (Included(start), Included(end)) => start > end,
        (Included(start) | Excluded(start), Included(end) | Excluded(end)) => start >= end,
        _ => false,
    }
}

fn decode_row<K: Key, V: DeserializeOwned>(
    table: &str,
    mut key: &[u8],
    value: &[u8],
) -> Result<(K, V)> {
    let key = K::read(&mut key).with_context(|| damaged_row_message(table))?;
    Ok((key, decode_value(table, value)?))
}

fn decode_value<V: DeserializeOwned>(table: &str, value: &[u8]) -> Result<V> {
    postcard::from_bytes(value).with_context(|| damaged_row_message(table))
}

fn damaged_row_message(table: &str) -> String {
    format!("a row in the history's \"{table}\" table is damaged")
}
