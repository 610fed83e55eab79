//! The costly parts of a list's rows, filled in for those in view after the rows have been shown.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;

use crate::store::Snapshot;
use crate::tui::jobs::Job;
use crate::tui::pane::Context;

pub struct Lazy<K, V> {
    known: HashMap<K, V>,
    reading: Job<Vec<(K, V)>>,
}

impl<K, V> Default for Lazy<K, V> {
    fn default() -> Self {
        Self { known: HashMap::new(), reading: Job::default() }
    }
}

impl<K: Hash + Eq + Send + 'static, V: Default + Send + 'static> Lazy<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.known.get(key)
    }

    pub fn update(&mut self) {
        self.known.extend(self.reading.take().into_iter().flatten());
    }

    /// Reads what is missing for `rows`. A row that fails stays blank: its detail shows the error.
    pub fn fill<'a, Row: Clone + Send + 'static>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        key: fn(&Row) -> K,
        read: fn(&Snapshot, &Row) -> Result<V>,
        cx: &Context,
    ) {
        let missing: Vec<_> =
            rows.filter(|row| !self.known.contains_key(&key(row))).cloned().collect();
        if !missing.is_empty() && !self.reading.is_busy() {
            cx.load(&self.reading, move |engine| {
                let value = |row| engine.snapshot().and_then(|snapshot| read(&snapshot, row));
                missing.iter().map(|row| (key(row), value(row).unwrap_or_default())).collect()
            });
        }
    }
}
