//! Running a scan against the store, and bringing the folder rows up to date with what it finds.

use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::present::FolderRow;
use super::recorder::Recorder;
use super::{Observer, Scope};
use crate::model::{ContentHash, Edit, Folder, ProjectPath, Time};
use crate::store::{Writer, tables};
use crate::worktree::{Difference, Memory, Scan};

/// What a scan has found.
pub(super) struct Findings<'w> {
    writer: &'w Writer<'w>,
    rows: Mutex<Vec<(ProjectPath, FolderRow, Difference)>>,
    /// `None` if they are not wanted.
    edits: Option<Mutex<Vec<Edit>>>,
}

impl Recorder<'_> {
    /// Compares the disk with the folder rows, and changes none.
    pub fn look(
        &self,
        scope: &Scope,
        observer: &dyn Observer,
        drop_lost_rules: bool,
    ) -> Result<Findings<'_>> {
        // A first snapshot is kept as a whole tree.
        let edits = self.cell(tables::HEAD)?.map(|_| Mutex::default());
        let findings = Findings { writer: self, rows: Mutex::default(), edits };
        let scan = Scan {
            root: self.engine.root(),
            patterns: &self.settings.patterns,
            user: &self.engine.user,
            max_file_bytes: self.settings.config.max_file_bytes(),
            clock: self.clock(),
            since: self.head.time,
            drop_lost_rules,
            memory: &findings,
            observer,
        };
        scan.run(scope)?;
        Ok(findings)
    }

    /// Brings the folder rows up to date with the disk, and returns how the files differ, by path.
    pub fn scan(
        &mut self,
        scope: &Scope,
        observer: &dyn Observer,
        drop_lost_rules: bool,
    ) -> Result<Vec<Edit>> {
        let Findings { rows, edits, .. } = self.look(scope, observer, drop_lost_rules)?;
        let (rows, mut edits) = (taken(rows), edits.map(taken).unwrap_or_default());
        self.head.layout += u64::from(rows.iter().any(|(.., how)| *how == Difference::NewFolder));
        let mut folders = Vec::new();
        for (path, row, _) in rows {
            folders.push((path.clone(), row.contents));
            self.put_row(&path, row)?;
        }
        self.note_folder_facts(folders)?;
        let now = Time::now();
        edits.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        for edit in &mut edits {
            edit.time = edit.time.max(self.head.boundary + Time::TICK).min(now);
        }
        Ok(edits)
    }
}

fn taken<T>(list: Mutex<Vec<T>>) -> Vec<T> {
    list.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn add<T>(list: &Mutex<Vec<T>>, item: T) {
    list.lock().unwrap_or_else(PoisonError::into_inner).push(item);
}

impl Memory for Findings<'_> {
    fn folder(&self, path: &ProjectPath) -> Result<Option<Folder>> {
        self.writer.get(tables::FOLDERS, path)
    }

    fn keep(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>> {
        self.writer.keep_stream(source, size, previous)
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
