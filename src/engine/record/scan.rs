//! Running a scan against the store, and bringing the folder rows up to date with what it finds.

use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::folder_facts;
use super::folder_rows::{self, FolderRow};
use super::transaction::Transaction;
use crate::model::{ContentHash, Edit, Folder, ProjectPath, Time};
use crate::store::{self, Writer, tables};
use crate::worktree::{Difference, Memory, Observer, Scan, Scope};

/// What a scan has found.
pub struct Findings<'w> {
    writer: &'w Writer<'w>,
    rows: Mutex<Vec<(ProjectPath, FolderRow, Difference)>>,
    /// `None` if they are not wanted.
    edits: Option<Mutex<Vec<Edit>>>,
}

/// Compares the disk with the folder rows, and changes none.
pub fn compare_disk<'t>(
    tx: &'t Transaction,
    scope: &Scope,
    observer: &dyn Observer,
    drop_lost_rules: bool,
) -> Result<Findings<'t>> {
    // A first snapshot is kept as a whole tree.
    let edits = tx.snapshot().cell(tables::HEAD)?.map(|_| Mutex::default());
    let findings = Findings { writer: &tx.writer, rows: Mutex::default(), edits };
    let scan = Scan {
        root: tx.engine.root(),
        patterns: &tx.settings.patterns,
        user: tx.engine.user(),
        max_file_bytes: tx.settings.config.max_file_bytes(),
        clock: tx.writer.locked_at(),
        since: tx.head.time,
        drop_lost_rules,
        memory: &findings,
        observer,
    };
    scan.run(scope)?;
    Ok(findings)
}

/// Brings the folder rows up to date with the disk, and returns how the files differ, by path.
pub fn scan_disk(
    tx: &mut Transaction,
    scope: &Scope,
    observer: &dyn Observer,
    drop_lost_rules: bool,
) -> Result<Vec<Edit>> {
    let Findings { rows, edits, .. } = compare_disk(tx, scope, observer, drop_lost_rules)?;
    let (rows, mut edits) = (taken(rows), edits.map(taken).unwrap_or_default());
    tx.head.layout += u64::from(rows.iter().any(|(.., how)| *how == Difference::NewFolder));
    let mut folders = Vec::new();
    for (path, row, _) in rows {
        folders.push((path.clone(), row.contents));
        folder_rows::put_folder_row(&mut tx.writer, &path, row)?;
    }
    folder_facts::note_folder_facts(tx, folders)?;
    let now = Time::now();
    edits.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    for edit in &mut edits {
        edit.time = edit.time.max(tx.head.boundary + Time::TICK).min(now);
    }
    Ok(edits)
}

fn taken<T>(list: Mutex<Vec<T>>) -> Vec<T> {
    list.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn add<T>(list: &Mutex<Vec<T>>, item: T) {
    list.lock().unwrap_or_else(PoisonError::into_inner).push(item);
}

impl Memory for Findings<'_> {
    fn folder(&self, path: &ProjectPath) -> Result<Option<Folder>> {
        self.writer.snapshot().get(tables::FOLDERS, path)
    }

    fn keep(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>> {
        store::put_blob_stream(self.writer, source, size, previous)
    }

    fn note_edit(&self, edit: Edit) {
        if let Some(edits) = &self.edits {
            add(edits, edit);
        }
    }

    fn note_folder(&self, path: ProjectPath, row: Option<&Folder>, how: Difference) -> Result<()> {
        add(&self.rows, (path, FolderRow::of(row)?, how));
        Ok(())
    }
}
