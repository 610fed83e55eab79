//! Writes the directories' rows, which are both the current tree and the stat cache.

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{DirRow, Edit, ProjectPath, ScanEntry};
use crate::store::tables::{DIR_ROWS, DIRS_WITH_UNPROTECTED};
use crate::store::{Encoded, Writer};

/// Holds a directory's row, ready to be stored.
pub(super) struct EncodedDirRow {
    /// `None` for a directory that is gone or out of view.
    encoded: Option<Encoded<DirRow>>,
    /// Whether the directory holds something that is neither recorded nor ignored.
    has_unprotected: bool,
}

impl EncodedDirRow {
    pub(super) fn of(row: Option<&DirRow>) -> Result<Self> {
        Ok(Self {
            encoded: row.map(Encoded::of).transpose()?,
            has_unprotected: row.is_some_and(|row| row.unprotected().next().is_some()),
        })
    }

    /// Stores the row, or removes it, and keeps the list of unprotected files in step.
    pub(super) fn put(self, writer: &mut Writer, path: &ProjectPath) -> Result<()> {
        match self.encoded {
            Some(row) => writer.put_encoded(DIR_ROWS, path, row),
            None => writer.remove(DIR_ROWS, path),
        }
        if self.has_unprotected {
            writer.put(DIRS_WITH_UNPROTECTED, path, &())?;
        } else if writer.snapshot().get(DIRS_WITH_UNPROTECTED, path)?.is_some() {
            writer.remove(DIRS_WITH_UNPROTECTED, path);
        }
        Ok(())
    }
}

/// Stores a directory's row, or with `None` removes it.
pub fn put_dir_row(tx: &mut Transaction, path: &ProjectPath, row: Option<&DirRow>) -> Result<()> {
    EncodedDirRow::of(row)?.put(&mut tx.writer, path)
}

/// Makes the rows agree with edits that no scan has found, such as whydid's own.
pub(super) fn apply_edits(tx: &mut Transaction, edits: &[Edit]) -> Result<()> {
    let mut current_files = query::current_files(tx.snapshot());
    let (writes, deletions): (Vec<_>, Vec<_>) =
        edits.iter().partition(|edit| edit.after.entry().is_some());
    // Deletions go from the end, so that emptying a large directory does not shift its items again
    // and again.
    for edit in deletions.into_iter().rev().chain(writes) {
        let file = edit.after.entry().map(|entry| ScanEntry::File { entry, stamp: None });
        current_files.set(&edit.path, file)?;
    }
    for (path, row) in current_files.dirs {
        if row != tx.snapshot().get(DIR_ROWS, &path)? {
            put_dir_row(tx, &path, row.as_ref())?;
        }
    }
    Ok(())
}
