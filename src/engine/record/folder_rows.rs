use anyhow::Result;

use super::folder_facts::Contents;
use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Edit, Folder, ProjectPath, Seen};
use crate::store::{Encoded, Writer, tables};

/// Makes the folder rows say what whydid itself has just written.
pub fn note_written(tx: &mut Transaction, edits: &[Edit]) -> Result<()> {
    let mut present = query::current_files(tx.snapshot());
    let (files, deletions): (Vec<_>, Vec<_>) =
        edits.iter().partition(|edit| edit.after.entry().is_some());
    // From the end, so that emptying a large folder does not shift its items again and again.
    for edit in deletions.into_iter().rev().chain(files) {
        present
            .set(&edit.path, edit.after.entry().map(|entry| Seen::File { entry, stamp: None }))?;
    }
    for (path, folder) in present.folders {
        if folder != tx.snapshot().get(tables::FOLDERS, &path)? {
            put_folder(tx, &path, folder.as_ref())?;
        }
    }
    Ok(())
}

pub fn put_folder(tx: &mut Transaction, path: &ProjectPath, folder: Option<&Folder>) -> Result<()> {
    put_folder_row(&mut tx.writer, path, FolderRow::of(folder)?)
}

/// A folder's row, ready to be stored.
pub struct FolderRow {
    /// `None` for one that is gone or out of view.
    encoded: Option<Encoded<Folder>>,
    has_gaps: bool,
    pub contents: Option<Contents>,
}

impl FolderRow {
    pub fn of(folder: Option<&Folder>) -> Result<Self> {
        let has_gaps = folder.is_some_and(|folder| folder.gaps().next().is_some());
        Ok(Self {
            encoded: folder.map(Encoded::of).transpose()?,
            has_gaps,
            contents: folder.map(Contents::of),
        })
    }
}

pub fn put_folder_row(writer: &mut Writer, path: &ProjectPath, row: FolderRow) -> Result<()> {
    match row.encoded {
        Some(folder) => writer.put_encoded(tables::FOLDERS, path, folder),
        None => writer.remove(tables::FOLDERS, path),
    }
    if row.has_gaps {
        writer.put(tables::FOLDERS_WITH_GAPS, path, &())?;
    } else if writer.snapshot().get(tables::FOLDERS_WITH_GAPS, path)?.is_some() {
        writer.remove(tables::FOLDERS_WITH_GAPS, path);
    }
    Ok(())
}
