//! Reading the tables.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use redb::{
    ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, ReadableTableMetadata,
    TableDefinition, TableError,
};
use serde::de::DeserializeOwned;

use super::Handles;
use super::decoded::Decoded;
use super::folders::Folders;
use super::key::{Cell, Key, Role, Table};
use super::pack::Packs;
use super::tables::REVISION;
use crate::model::{Clock, Time};

type RawTable = ReadOnlyTable<&'static [u8], &'static [u8]>;

/// Rows to be written, or with `None` removed, at the next commit.
pub(super) type Pending = BTreeMap<&'static str, BTreeMap<Vec<u8>, Option<Vec<u8>>>>;

pub(super) fn definition(name: &str) -> TableDefinition<'_, &'static [u8], &'static [u8]> {
    TableDefinition::new(name)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

/// The history at one moment. Seen through a `Writer`, it includes that writer's pending rows.
///
/// This module gives it rows and contents; the engine adds the queries.
pub struct Snapshot {
    transaction: Option<ReadTransaction>,
    tables: Mutex<HashMap<&'static str, Option<Arc<RawTable>>>>,
    pub(super) pending: Pending,
    pub(super) packs: Packs,
    pub(super) decoded: Mutex<Decoded>,
    handles: Arc<Handles>,
    clock: Clock,
}

impl Snapshot {
    pub(super) fn new(folders: Arc<Folders>, handles: Arc<Handles>, clock: Clock) -> Result<Self> {
        let (tables, pending, decoded) = Default::default();
        let transaction = Some(handles.reader.begin_read()?);
        Ok(Self {
            transaction,
            tables,
            pending,
            decoded,
            packs: Packs::new(folders),
            handles,
            clock,
        })
    }

    /// Returns the time by the store's clock, which goes on while the snapshot is held.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// The history as it is by now.
    pub(super) fn latest(&self) -> Result<Self> {
        Self::new(self.packs.folders.clone(), self.handles.clone(), self.clock.clone())
    }

    /// Lets go of the snapshot, so that a commit can reuse the pages that it pins.
    pub(super) fn release(&mut self) {
        self.tables = Mutex::default();
        self.transaction = None;
    }

    fn raw(&self, name: &'static str) -> Result<Option<Arc<RawTable>>> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables.get(name) {
            return Ok(table.clone());
        }
        let transaction =
            self.transaction.as_ref().context("the last write to the history failed")?;
        let table = match transaction.open_table(definition(name)) {
            Err(TableError::TableDoesNotExist(_)) => None,
            table => Some(Arc::new(table?)),
        };
        Ok(tables.entry(name).or_insert(table).clone())
    }

    pub fn get<K: Key, V: DeserializeOwned>(
        &self,
        table: Table<K, V>,
        key: &K,
    ) -> Result<Option<V>> {
        let key = key.to_bytes();
        if let Some(row) = self.pending.get(table.name).and_then(|rows| rows.get(&key)) {
            return row.as_deref().map(|value| decode(table.name, value)).transpose();
        }
        let Some(raw) = self.raw(table.name)? else { return Ok(None) };
        match raw.get(key.as_slice())?.map(|value| decode(table.name, value.value())) {
            Some(Err(_)) if table.role == Role::Cache => Ok(None),
            row => row.transpose(),
        }
    }

    pub fn cell<V: DeserializeOwned>(&self, cell: Cell<V>) -> Result<Option<V>> {
        self.get(cell.table, &cell.name.to_owned())
    }

    /// Differs whenever anything in the history does.
    pub fn revision(&self) -> Result<u64> {
        Ok(self.cell(REVISION)?.unwrap_or(0))
    }

    /// How many rows were committed.
    pub fn count<K, V>(&self, table: Table<K, V>) -> Result<usize> {
        Ok(self.raw(table.name)?.map_or(Ok(0), |raw| raw.len())? as usize)
    }

    /// Visits the committed rows whose encoded value `may_match`, and decodes no others.
    pub fn sift<K: Key, V: DeserializeOwned>(
        &self,
        table: Table<K, V>,
        may_match: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(K, V),
    ) -> Result<()> {
        let Some(raw) = self.raw(table.name)? else { return Ok(()) };
        for row in raw.iter()? {
            let (key, value) = row?;
            if may_match(value.value()) {
                let (key, value) = decode_row(table.name, key.value(), value.value())?;
                visit(key, value);
            }
        }
        Ok(())
    }

    /// The rows with keys in `range`, read lazily.
    pub fn rows<K: Key, V: DeserializeOwned, R: RangeBounds<K>>(
        &self,
        table: Table<K, V>,
        range: R,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(K, V)>> + use<'_, K, V, R>> {
        let (start, end) =
            (range.start_bound().map(K::to_bytes), range.end_bound().map(K::to_bytes));
        let bounds = (start.as_ref().map(Vec::as_slice), end.as_ref().map(Vec::as_slice));
        let wanted = !is_empty(bounds);
        let stored = self.raw(table.name)?.filter(|_| wanted);
        let stored = stored.map(|raw| raw.range_owned(bounds)).transpose()?;
        let pending = self.pending.get(table.name).filter(|_| wanted);
        let pending = pending.map(|rows| rows.range::<[u8], _>(bounds));
        let mut stored = in_order(stored.into_iter().flatten(), order).peekable();
        let mut pending = in_order(pending.into_iter().flatten(), order).peekable();

        let mut has_failed = false;
        Ok(std::iter::from_fn(move || {
            loop {
                let first = match (stored.peek(), pending.peek()) {
                    (Some(Ok((stored, _))), Some((pending, _))) => match order {
                        Order::Ascending => stored.value().cmp(pending.as_slice()),
                        Order::Descending => pending.as_slice().cmp(stored.value()),
                    },
                    (Some(_), _) => Ordering::Less,
                    (None, _) => Ordering::Greater,
                };
                if first == Ordering::Less {
                    let row = stored.next().filter(|_| !has_failed)?.map_err(anyhow::Error::from);
                    // The database would give the same error for ever.
                    has_failed = row.is_err();
                    match row.map(|(k, v)| decode_row(table.name, k.value(), v.value())) {
                        Ok(Err(_)) if table.role == Role::Cache => continue,
                        row => return Some(row.flatten()),
                    }
                }
                if first == Ordering::Equal {
                    stored.next();
                }
                if let (key, Some(value)) = pending.next()? {
                    return Some(decode_row(table.name, key, value));
                }
            }
        }))
    }
}

fn is_empty((start, end): (Bound<&[u8]>, Bound<&[u8]>)) -> bool {
    match (start, end) {
        (Bound::Included(start), Bound::Included(end)) => start > end,
        (
            Bound::Included(start) | Bound::Excluded(start),
            Bound::Included(end) | Bound::Excluded(end),
        ) => start >= end,
        _ => false,
    }
}

fn in_order<I: DoubleEndedIterator>(mut rows: I, order: Order) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(move || match order {
        Order::Ascending => rows.next(),
        Order::Descending => rows.next_back(),
    })
}

fn damaged(table: &str) -> String {
    format!("a row in the history's \"{table}\" table is damaged")
}

fn decode<V: DeserializeOwned>(table: &str, value: &[u8]) -> Result<V> {
    postcard::from_bytes(value).with_context(|| damaged(table))
}

fn decode_row<K: Key, V: DeserializeOwned>(
    table: &str,
    mut key: &[u8],
    value: &[u8],
) -> Result<(K, V)> {
    Ok((K::read(&mut key).with_context(|| damaged(table))?, decode(table, value)?))
}
