//! Reading every row of every table, to see that all of them decode.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::Key;
use super::snapshot::{Order, Snapshot};
use super::table::{Cell, Role, Table};
use super::tables::{self, Visitor};

/// Decodes every row, those of caches too, and returns how many each table and cell has.
pub fn audit(snapshot: &Snapshot) -> Result<BTreeMap<&'static str, usize>> {
    let mut counter = RowCounter { snapshot, counts: Vec::new() };
    tables::visit_all(&mut counter);
    counter.counts.into_iter().map(|(name, count)| Ok((name, count?))).collect()
}

/// Returns the names of the tables that a history can do without, or can work out again.
pub(super) fn dispensable_tables() -> Vec<&'static str> {
    let mut finder = DispensableFinder { names: Vec::new() };
    tables::visit_all(&mut finder);
    finder.names
}

/// Counts the rows of each table and cell. It reads them all as records, so that a row of a cache
/// that does not decode is an error too.
struct RowCounter<'s> {
    snapshot: &'s Snapshot,
    counts: Vec<(&'static str, Result<usize>)>,
}

impl Visitor for RowCounter<'_> {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
        let count = count_rows(self.snapshot, Table::<K, V>::new(table.name, Role::Record));
        self.counts.push((table.name, count));
    }

    fn cell<V: Serialize + DeserializeOwned>(&mut self, cell: Cell<V>) {
        let value = self.snapshot.cell(Cell::<V>::new(cell.name, Role::Record));
        self.counts.push((cell.name, value.map(|value| usize::from(value.is_some()))));
    }
}

fn count_rows<K: Key, V: DeserializeOwned>(
    snapshot: &Snapshot,
    table: Table<K, V>,
) -> Result<usize> {
    let mut count = 0;
    for row in snapshot.rows(table, .., Order::Ascending)? {
        row?;
        count += 1;
    }
    Ok(count)
}

/// Collects the names of the tables that are derived or caches.
struct DispensableFinder {
    names: Vec<&'static str>,
}

impl Visitor for DispensableFinder {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
        if table.role != Role::Record {
            self.names.push(table.name);
        }
    }

    fn cell<V: Serialize + DeserializeOwned>(&mut self, _cell: Cell<V>) {}
}
