//! Typed names for tables. To redb every key and value is plain bytes, so its own encodings can
//! change without changing ours: keys are big-endian, values are postcard.

use std::marker::PhantomData;

use anyhow::Result;
use serde::Serialize;

use crate::model::{ChangeId, ContentHash, ProjectPath, StateId, Time, TurnId};

/// What the loss of a table's rows would mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// They are the history itself.
    Record,
    /// `verify --repair` works them out again from other rows.
    Derived,
    /// whydid does without them, and fills the table again. A row that does not decode is not there.
    Cache,
}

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

/// A single named value. All share one table, so that a commit touches fewer pages.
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

/// A value as it is stored, which takes a fraction of the memory.
pub struct Encoded<V> {
    pub(super) bytes: Vec<u8>,
    value: PhantomData<fn() -> V>,
}

impl<V: Serialize> Encoded<V> {
    pub fn of(value: &V) -> Result<Self> {
        let mut bytes = postcard::to_stdvec(value)?;
        bytes.shrink_to_fit();
        Ok(Self { bytes, value: PhantomData })
    }
}

/// Encodes so that bytes sort as values do. A key of varying length must come last in a tuple.
pub trait Key: Sized {
    fn write(&self, bytes: &mut Vec<u8>);

    fn read(bytes: &mut &[u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(24);
        self.write(&mut bytes);
        bytes
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl Key for u64 {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_be_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        take(bytes).map(Self::from_be_bytes)
    }
}

macro_rules! number_keys {
    ($($name:ident),*) => {$(
        impl Key for $name {
            fn write(&self, bytes: &mut Vec<u8>) {
                self.0.write(bytes);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                u64::read(bytes).map(Self)
            }
        }
    )*};
}

number_keys!(ChangeId, StateId, Time, TurnId);

impl Key for ContentHash {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.0);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        take(bytes).map(Self)
    }
}

impl Key for ProjectPath {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::new(std::mem::take(bytes)))
    }
}

impl Key for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(std::mem::take(bytes).to_vec()).ok()
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl<A: Key, B: Key, C: Key> Key for (A, B, C) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
        self.2.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?, C::read(bytes)?))
    }
}
