//! Writes the directories' rows, which are both the current tree and the stat cache.

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Edit, Folder, ProjectPath, Seen};
use crate::store::tables::{FOLDERS, FOLDERS_WITH_GAPS};
use crate::store::{Encoded, Writer};

/// Holds a directory's row, ready to be stored.
pub(super) struct EncodedDirRow {
    /// `None` for a directory that is gone or out of view.
    encoded: Option<Encoded<Folder>>,
    /// Whether the directory holds something that is neither recorded nor ignored.
    has_unprotected: bool,
}

impl EncodedDirRow {
    pub(super) fn of(row: Option<&Folder>) -> Result<Self> {
        Ok(Self {
            encoded: row.map(Encoded::of).transpose()?,
            has_unprotected: row.is_some_and(|row| row.gaps().next().is_some()),
        })
    }

    /// Stores the row, or removes it, and keeps the list of unprotected files in step.
    pub(super) fn put(self, writer: &mut Writer, path: &ProjectPath) -> Result<()> {
        match self.encoded {
            Some(row) => writer.put_encoded(FOLDERS, path, row),
            None => writer.remove(FOLDERS, path),
        }
        if self.has_unprotected {
            writer.put(FOLDERS_WITH_GAPS, path, &())?;
        } else if writer.snapshot().get(FOLDERS_WITH_GAPS, path)?.is_some() {
            writer.remove(FOLDERS_WITH_GAPS, path);
        }
        Ok(())
    }
}

/// Stores a directory's row, or with `None` removes it.
pub fn put_folder(tx: &mut Transaction, path: &ProjectPath, row: Option<&Folder>) -> Result<()> {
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
        let file = edit.after.entry().map(|entry| Seen::File { entry, stamp: None });
        current_files.set(&edit.path, file)?;
    }
    for (path, row) in current_files.folders {
        if row != tx.snapshot().get(FOLDERS, &path)? {
            put_folder(tx, &path, row.as_ref())?;
        }
    }
    Ok(())
}
