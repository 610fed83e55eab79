//! The costly parts of a list's rows, filled in for those in view after the rows have been shown.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;

use crate::app::App;
use crate::tui::jobs::Job;
use crate::tui::pane::Context;

/// Caches a value for each row of a list, and reads the missing ones in the background.
pub struct Lazy<K, V> {
    cache: HashMap<K, V>,
    reading: Job<Vec<(K, V)>>,
}

impl<K, V> Default for Lazy<K, V> {
    fn default() -> Self {
        Self { cache: HashMap::new(), reading: Job::default() }
    }
}

impl<K: Hash + Eq + Send + 'static, V: Default + Send + 'static> Lazy<K, V> {
    /// Returns a row's value, once it has been read.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.cache.get(key)
    }

    /// Takes in the values that have been read since the last call.
    pub fn update(&mut self) {
        if let Some(values) = self.reading.take() {
            self.cache.extend(values);
        }
    }

    /// Starts to read what is missing for `rows`, unless a read is under way. A row that fails gets
    /// the default value, since its detail shows the error.
    pub fn fill<'a, Row: Clone + Send + 'static>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        key: fn(&Row) -> K,
        read: fn(&App, &Row) -> Result<V>,
        cx: &Context,
    ) {
        if self.reading.is_busy() {
            return;
        }
        let missing: Vec<_> =
            rows.filter(|row| !self.cache.contains_key(&key(row))).cloned().collect();
        if !missing.is_empty() {
            cx.load(&self.reading, move |app| {
                missing.iter().map(|row| (key(row), read(app, row).unwrap_or_default())).collect()
            });
        }
    }
}
