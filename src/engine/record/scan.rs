//! Runs a scan against the store, and brings the directories' rows up to date with what it finds.

use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::dir_facts::{self, DirSummary};
use super::dir_rows::EncodedDirRow;
use super::transaction::Transaction;
use crate::model::{ContentHash, DirRow, Edit, ProjectPath, Time};
use crate::store::{self, Writer, tables};
use crate::worktree::{RowChange, Scan, ScanObserver, ScanStore, Scope};

/// Says what a scan does with the rules of an ignore file that has vanished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LostRules {
    Keep,
    Drop,
}

/// Holds what a scan has found.
#[derive(Default)]
pub(super) struct Findings {
    dirs: Vec<ChangedDir>,
    has_new_dir: bool,
    edits: Vec<Edit>,
}

/// Describes a directory whose row is not as it was.
struct ChangedDir {
    path: ProjectPath,
    row: EncodedDirRow,
    /// `None` if the directory is gone or out of view.
    summary: Option<DirSummary>,
}

/// Brings the directories' rows up to date with the disk, and returns how the files differ, sorted
/// by path. Each edit is dated after the head's boundary, and no later than now.
pub(super) fn scan_disk(
    tx: &mut Transaction,
    scope: &Scope,
    observer: &dyn ScanObserver,
    lost_rules: LostRules,
) -> Result<Vec<Edit>> {
    let Findings { dirs, has_new_dir, mut edits } = compare_disk(tx, scope, observer, lost_rules)?;
    if has_new_dir {
        tx.head.layout += 1;
    }
    let mut summaries = Vec::new();
    for ChangedDir { path, row, summary } in dirs {
        row.put(&mut tx.writer, &path)?;
        summaries.push((path, summary));
    }
    dir_facts::update_dir_facts(tx, summaries)?;

    let now = tx.now();
    edits.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    for edit in &mut edits {
        edit.time = edit.time.max(tx.head.boundary + Time::TICK).min(now);
    }
    Ok(edits)
}

/// Compares the disk with the directories' rows, and changes none of them.
pub(super) fn compare_disk(
    tx: &Transaction,
    scope: &Scope,
    observer: &dyn ScanObserver,
    lost_rules: LostRules,
) -> Result<Findings> {
    let collector = Collector {
        writer: &tx.writer,
        wants_edits: tx.snapshot().cell(tables::HEAD)?.is_some(),
        findings: Mutex::default(),
    };
    let scan = Scan {
        root: tx.engine.root(),
        patterns: &tx.settings.patterns,
        user: tx.engine.user(),
        max_file_bytes: tx.settings.config.max_file_bytes(),
        clock: tx.writer.locked_at(),
        last_recorded: tx.head.time,
        drop_lost_rules: lost_rules == LostRules::Drop,
        store: &collector,
        observer,
    };
    scan.run(scope)?;
    Ok(collector.findings.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Gives a scan's threads the store, and gathers their findings.
struct Collector<'w> {
    writer: &'w Writer<'w>,
    /// It is false for the first snapshot, which is stored as a whole tree.
    wants_edits: bool,
    findings: Mutex<Findings>,
}

impl Collector<'_> {
    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ScanStore for Collector<'_> {
    fn dir_row(&self, path: &ProjectPath) -> Result<Option<DirRow>> {
        self.writer.snapshot().get(tables::DIR_ROWS, path)
    }

    fn put_blob(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>> {
        store::put_blob_stream(self.writer, source, size, previous)
    }

    fn report_edit(&self, edit: Edit) {
        if self.wants_edits {
            self.findings().edits.push(edit);
        }
    }

    fn report_dir_row(
        &self,
        path: ProjectPath,
        row: Option<&DirRow>,
        difference: RowChange,
    ) -> Result<()> {
        let dir =
            ChangedDir { path, row: EncodedDirRow::of(row)?, summary: row.map(DirSummary::of) };
        let mut findings = self.findings();
        findings.has_new_dir |= difference == RowChange::Added;
        findings.dirs.push(dir);
        Ok(())
    }
}
