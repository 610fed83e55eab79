//! Typed names for tables and cells. To redb every key and value is plain bytes, so its own encodings
//! can change without changing whydid's: keys are big-endian, and values are postcard.

use std::marker::PhantomData;

use anyhow::Result;
use redb::TableDefinition;
use serde::Serialize;

/// What the loss of a table's rows would mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The rows are the history itself.
    Record,
    /// `verify --repair` works them out again from other rows.
    Derived,
    /// whydid does without them, and fills the table again. A row that does not decode is not there.
    Cache,
}

/// Names a table, with the types of its keys and values.
///
/// A table that was never written to reads as empty, so adding one needs no migration.
pub struct Table<K, V> {
    pub(super) name: &'static str,
    pub(super) role: Role,
    rows: PhantomData<fn() -> (K, V)>,
}

impl<K, V> Table<K, V> {
    pub(super) const fn new(name: &'static str, role: Role) -> Self {
        Self { name, role, rows: PhantomData }
    }

    /// Returns the same rows under other types, which is how tests and the fuzzer damage them.
    pub const fn cast<K2, V2>(self) -> Table<K2, V2> {
        Table::new(self.name, self.role)
    }
}

impl<K, V> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Table<K, V> {}

/// Names a single value, with its type. All cells share one table, so that a commit touches fewer pages.
pub struct Cell<V> {
    pub(super) table: Table<String, V>,
    pub(super) name: &'static str,
}

impl<V> Cell<V> {
    pub(super) const fn new(name: &'static str, role: Role) -> Self {
        Self { table: Table::new("cells", role), name }
    }

    /// Returns the table that all cells share, under other types. See [`Table::cast`].
    pub const fn cast_table<K2, V2>(self) -> Table<K2, V2> {
        self.table.cast()
    }
}

/// Holds a value as it is stored, which takes a fraction of the memory that the decoded one does.
pub struct Encoded<V> {
    pub(super) bytes: Vec<u8>,
    value: PhantomData<fn() -> V>,
}

impl<V: Serialize> Encoded<V> {
    /// Encodes a value.
    pub fn of(value: &V) -> Result<Self> {
        let mut bytes = postcard::to_stdvec(value)?;
        bytes.shrink_to_fit();
        Ok(Self { bytes, value: PhantomData })
    }
}

/// Returns redb's definition of the table with this name, whose keys and values are plain bytes.
pub(super) fn raw_definition(name: &str) -> TableDefinition<'_, &'static [u8], &'static [u8]> {
    TableDefinition::new(name)
}
