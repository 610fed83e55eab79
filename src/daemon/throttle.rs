//! Recording a file that never stops changing less often.
//!
//! Each file may add to the store at a steady rate, with a generous allowance for bursts. One that
//! has used up its allowance waits, unless a command or a hook asks for a record.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::model::ProjectPath;
use crate::worktree::Scope;

const BYTES_PER_SECOND: u64 = 16 << 10;

/// 16 MiB at that rate.
const ALLOWANCE: Duration = Duration::from_secs(1024);

/// Every version also costs a state, a commit and the time to read it.
const LEAST_COST: u64 = 64 << 10;

const LONGEST_WAIT: Duration = Duration::from_secs(600);

const NAMED_FILES: usize = 10;

#[derive(Default)]
pub struct Throttle(Mutex<Files>);

#[derive(Default)]
struct Files {
    /// When each file will have paid off what it has cost.
    paid_off: HashMap<ProjectPath, Instant>,
    /// The files that the next scan leaves alone.
    waiting: HashSet<ProjectPath>,
}

impl Throttle {
    fn files(&self) -> MutexGuard<'_, Files> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn puts_off(&self, folder: &ProjectPath, name: &[u8]) -> bool {
        let waiting = &self.files().waiting;
        !waiting.is_empty() && waiting.contains(&folder.join(name))
    }

    /// Adds the files whose wait is over to `scope`, or `all` that are waiting.
    pub fn release(&self, scope: &mut Scope, all: bool) {
        let Files { paid_off, waiting } = &mut *self.files();
        let limit = Instant::now() + ALLOWANCE;
        let is_due = |path: &ProjectPath| all || paid_off.get(path).is_none_or(|at| *at <= limit);
        waiting.extract_if(is_due).for_each(|path| scope.add(&path));
    }

    /// Takes in what a scan has just stored.
    pub fn charge(&self, costs: Vec<(ProjectPath, u64)>) {
        let (Files { paid_off, waiting }, now) = (&mut *self.files(), Instant::now());
        paid_off.retain(|_, at| *at > now);
        for (path, bytes) in costs {
            let at = paid_off.entry(path.clone()).or_insert(now);
            let time = Duration::from_secs(bytes.max(LEAST_COST) / BYTES_PER_SECOND);
            *at = (*at + time).min(now + ALLOWANCE + LONGEST_WAIT);
            if *at > now + ALLOWANCE {
                waiting.insert(path);
            }
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        let files = self.files();
        files
            .waiting
            .iter()
            .filter_map(|path| files.paid_off.get(path)?.checked_sub(ALLOWANCE))
            .min()
    }

    pub fn slowed(&self) -> Vec<String> {
        let mut names: Vec<_> = self.files().waiting.iter().map(ToString::to_string).collect();
        names.sort_unstable();
        names.truncate(NAMED_FILES);
        names
    }
}
