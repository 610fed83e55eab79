//! Records a file that never stops changing less often.
//!
//! Each file may add to the store at a steady rate, with a generous allowance for bursts. One that
//! has used up its allowance waits, unless a command or a hook asks for a record.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::model::ProjectPath;
use crate::worktree::Scope;

/// The steady rate at which one file may add to the store.
const BYTES_PER_SECOND: u64 = 16 << 10;

/// How far ahead of that rate a file may get, which comes to 16 MiB.
const ALLOWANCE: Duration = Duration::from_secs(1024);

/// The least that a version counts for, since each also costs a state, a commit and a read.
const MIN_COST_BYTES: u64 = 64 << 10;

/// The longest that a file waits.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// How many waiting files the watcher's status names.
const MAX_NAMED_FILES: usize = 10;

/// Limits the rate at which each file's versions are stored.
#[derive(Default)]
pub(super) struct Throttle(Mutex<Files>);

#[derive(Default)]
struct Files {
    /// When each file will have paid off what it has cost.
    paid_off_at: HashMap<ProjectPath, Instant>,
    /// The files that the next scan leaves alone.
    waiting: HashSet<ProjectPath>,
}

impl Throttle {
    fn files(&self) -> MutexGuard<'_, Files> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether the next scan is to leave a file alone.
    pub(super) fn is_waiting(&self, dir: &ProjectPath, name: &[u8]) -> bool {
        let waiting = &self.files().waiting;
        !waiting.is_empty() && waiting.contains(&dir.join(name))
    }

    /// Adds the files whose wait is over to `scope`.
    pub(super) fn release_due(&self, scope: &mut Scope) {
        let Files { paid_off_at, waiting } = &mut *self.files();
        let limit = Instant::now() + ALLOWANCE;
        for path in waiting.extract_if(|path| paid_off_at.get(path).is_none_or(|at| *at <= limit)) {
            scope.add(&path);
        }
    }

    /// Ends every file's wait, and adds them all to `scope`.
    pub(super) fn release_all(&self, scope: &mut Scope) {
        for path in self.files().waiting.drain() {
            scope.add(&path);
        }
    }

    /// Charges each file for the bytes that a scan has just stored of it.
    pub(super) fn charge(&self, costs: Vec<(ProjectPath, u64)>) {
        let Files { paid_off_at, waiting } = &mut *self.files();
        let now = Instant::now();
        paid_off_at.retain(|_, at| *at > now);
        for (path, bytes) in costs {
            let cost = Duration::from_secs(bytes.max(MIN_COST_BYTES) / BYTES_PER_SECOND);
            let paid_off = paid_off_at.entry(path.clone()).or_insert(now);
            *paid_off = (*paid_off + cost).min(now + ALLOWANCE + LONGEST_WAIT);
            if *paid_off > now + ALLOWANCE {
                waiting.insert(path);
            }
        }
    }

    /// Returns when the next file's wait is over.
    pub(super) fn next_due(&self) -> Option<Instant> {
        let Files { paid_off_at, waiting } = &*self.files();
        waiting.iter().filter_map(|path| paid_off_at.get(path)?.checked_sub(ALLOWANCE)).min()
    }

    /// Returns the names of the first few files that are waiting.
    pub(super) fn waiting_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.files().waiting.iter().map(ToString::to_string).collect();
        names.sort_unstable();
        names.truncate(MAX_NAMED_FILES);
        names
    }
}
