//! Reading every row of every table, to see that all of them decode.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::{Cell, Key, Role, Table};
use super::snapshot::{Order, Snapshot};
use super::tables::{self, Visitor};

/// Decodes every row, those of caches too, and returns how many each table and cell has.
pub fn audit(snapshot: &Snapshot) -> Result<BTreeMap<&'static str, usize>> {
    let mut auditor = Auditor { snapshot, counts: Vec::new() };
    tables::visit_all(&mut auditor);
    auditor.counts.into_iter().map(|(name, count)| Ok((name, count?))).collect()
}

struct Auditor<'h> {
    snapshot: &'h Snapshot,
    counts: Vec<(&'static str, Result<usize>)>,
}

impl Visitor for Auditor<'_> {
    fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
        let strict: Table<K, V> = Table::new(table.name, Role::Record);
        let rows = self.snapshot.rows(strict, .., Order::Ascending);
        let count = rows.and_then(|mut rows| rows.try_fold(0, |count, row| row.map(|_| count + 1)));
        self.counts.push((table.name, count));
    }

    fn cell<V: Serialize + DeserializeOwned>(&mut self, cell: Cell<V>) {
        let value = self.snapshot.cell(Cell::<V>::new(cell.name, Role::Record));
        self.counts.push((cell.name, value.map(|value| usize::from(value.is_some()))));
    }
}

/// Returns the names of the tables that a history can do without, or can work out again.
pub(super) fn dispensable_tables() -> Vec<&'static str> {
    struct Names(Vec<&'static str>);

    impl Visitor for Names {
        fn table<K: Key, V: Serialize + DeserializeOwned>(&mut self, table: Table<K, V>) {
            if table.role != Role::Record {
                self.0.push(table.name);
            }
        }

        fn cell<V: Serialize + DeserializeOwned>(&mut self, _cell: Cell<V>) {}
    }

    let mut names = Names(Vec::new());
    tables::visit_all(&mut names);
    names.0
}
