//! Counts a day's or a week's work.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Span;
use rayon::prelude::*;

use crate::engine::project::Engine;
use crate::engine::query::{self, ChangeFilter, ChangeRow, EditRun};
use crate::model::{Cause, ProjectPath, Risk, TestResult, Time};
use crate::store::{self, Snapshot};
use crate::text::{FileDiff, LineCounts};

const MAX_MOST_EDITED: usize = 5;

const MAX_RISKY: usize = 5;

/// The lines of a larger version are not counted.
const MAX_COUNTED_BYTES: u64 = 4 << 20;

/// The stretch of time that a recap covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// This hour and the 23 before it.
    Day,
    /// Today and the six days before it.
    Week,
}

impl Period {
    /// Returns the start of each hour or day, oldest first. It goes by local time, so that a day
    /// starts at the user's midnight.
    fn slot_starts(self, now: Time) -> Result<Vec<Time>> {
        let now = now.local();
        let (last_start, count, step) = match self {
            Self::Day => {
                let this_hour = now.with().minute(0).second(0).subsec_nanosecond(0).build()?;
                (this_hour, 24, Span::new().hours(1))
            }
            Self::Week => (now.start_of_day()?, 7, Span::new().days(1)),
        };
        let mut starts = Vec::new();
        for steps_back in (0..count).rev() {
            starts.push(last_start.checked_sub(step * steps_back)?.timestamp().into());
        }
        Ok(starts)
    }
}

/// Holds a period's figures. Those on files and risk count edits only, and not what git, an undo or
/// a restore wrote.
#[derive(Clone, Debug, Default)]
pub struct Recap {
    /// The start of each hour or day, oldest first, and the number of changes in it.
    pub activity: Vec<(Time, usize)>,
    pub changes: usize,
    pub undone: usize,
    /// The number of changes of each [`ChangeRow::author`], the busiest first.
    pub authors: Vec<(String, usize)>,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub most_edited: Vec<Churn>,
    pub risks: BTreeMap<Risk, usize>,
    /// Changes of medium or high risk that are not undone, the riskiest and newest first.
    pub risky: Vec<ChangeRow>,
    pub test: Option<LastTest>,
}

/// Holds how much one file was edited.
#[derive(Clone, Debug)]
pub struct Churn {
    pub path: ProjectPath,
    pub changes: usize,
    pub added: usize,
    pub removed: usize,
}

/// Holds the latest test run, however old it is.
#[derive(Clone, Debug)]
pub struct LastTest {
    pub result: TestResult,
    /// Whether it ran on the files as they are now.
    pub is_current: bool,
}

/// For each file, the runs of edits that each change made to it.
type RunsByFile = BTreeMap<ProjectPath, Vec<Vec<EditRun>>>;

/// Returns the figures of the period that ends now.
pub fn count_recap(engine: &Engine, period: Period) -> Result<Recap> {
    let snapshot = engine.snapshot()?;
    let starts = period.slot_starts(engine.now())?;
    let filter = ChangeFilter { since: starts.first().copied(), ..ChangeFilter::default() };
    let activity = starts.into_iter().map(|start| (start, 0)).collect();
    let mut recap = Recap { activity, ..Recap::default() };
    let mut authors: BTreeMap<String, usize> = BTreeMap::new();
    let mut runs_by_file = RunsByFile::new();

    for found in query::find_changes(&snapshot, &filter, usize::MAX)? {
        let (_number, change) = found?;
        let row = query::change_row(&snapshot, change)?;
        if matches!(row.change.cause, Cause::Init { .. }) {
            continue;
        }
        recap.count_change_at(row.change.time);
        *authors.entry(row.author().to_owned()).or_default() += 1;
        if row.change.cause.is_edit() {
            for file in query::change_files(&snapshot, &row.change)? {
                runs_by_file.entry(file.path).or_default().push(file.runs);
            }
            recap.count_edit(row);
        }
    }

    recap.authors = authors.into_iter().collect();
    recap.authors.sort_by_key(|(_, count)| Reverse(*count));
    recap.risky.sort_by_key(|row| Reverse(row.risk()));
    recap.risky.truncate(MAX_RISKY);
    recap.count_churn(&snapshot, runs_by_file);
    let current_state = query::get_head(&snapshot)?.state;
    recap.test = query::last_test(&snapshot)?
        .map(|(state, result)| LastTest { result, is_current: state == current_state });
    Ok(recap)
}

impl Recap {
    fn count_change_at(&mut self, time: Time) {
        let slots_begun = self.activity.partition_point(|&(start, _)| start <= time);
        let (_, count) = &mut self.activity[slots_begun.saturating_sub(1)];
        *count += 1;
        self.changes += 1;
    }

    fn count_edit(&mut self, row: ChangeRow) {
        *self.risks.entry(row.risk()).or_default() += 1;
        if row.undone_by.is_some() {
            self.undone += 1;
        } else if row.risk() >= Risk::Medium {
            self.risky.push(row);
        }
    }

    fn count_churn(&mut self, snapshot: &Snapshot, runs_by_file: RunsByFile) {
        let mut files: Vec<_> = runs_by_file
            .into_par_iter()
            .map(|(path, runs)| file_churn(snapshot, path, &runs))
            .collect();
        self.files = files.len();
        self.added = files.iter().map(|file| file.added).sum();
        self.removed = files.iter().map(|file| file.removed).sum();
        files.sort_by_key(|file| Reverse((file.changes, file.added + file.removed)));
        files.truncate(MAX_MOST_EDITED);
        self.most_edited = files;
    }
}

/// Counts the lines that changes added to a file and removed from it. `runs_by_change` has the
/// newest change first.
fn file_churn(snapshot: &Snapshot, path: ProjectPath, runs_by_change: &[Vec<EditRun>]) -> Churn {
    let mut churn = Churn { path, changes: runs_by_change.len(), added: 0, removed: 0 };
    for run in runs_by_change.iter().rev().flatten() {
        if let Some(counts) = count_lines(snapshot, &churn.path, run) {
            churn.added += counts.added;
            churn.removed += counts.removed;
        }
    }
    churn
}

/// Counts the lines of one run, unless a version is too large, binary or unreadable.
fn count_lines(snapshot: &Snapshot, path: &ProjectPath, run: &EditRun) -> Option<LineCounts> {
    for entry in [run.before, run.after].into_iter().flatten() {
        if store::blob_size(snapshot, entry.hash).ok()? > MAX_COUNTED_BYTES {
            return None;
        }
    }
    let read = |entry| query::entry_bytes(snapshot, entry);
    FileDiff::read(path, run.before, run.after, read).ok()?.line_counts()
}
