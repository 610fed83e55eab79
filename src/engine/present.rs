//! The present tree, as held in the folder rows.

use std::collections::HashMap;

use anyhow::Result;

use super::History;
use super::folder_facts::Contents;
use super::recorder::Recorder;
use crate::model::{Edit, Entry, Folder, Item, ProjectPath, Seen, Slot, Tree, Unprotected};
use crate::store::{Encoded, Order, Writer, tables};

/// Looks up paths in the present tree, reading each folder's row once.
pub struct Present<'h> {
    history: &'h History,
    folders: HashMap<ProjectPath, Option<Folder>>,
}

impl History {
    pub fn present(&self) -> Present<'_> {
        Present { history: self, folders: HashMap::new() }
    }

    pub fn present_tree(&self) -> Result<Tree> {
        let mut files = Vec::new();
        self.each_present_file(|file| {
            files.push(file);
            Ok(())
        })?;
        Ok(files.into_iter().collect())
    }

    /// Folder by folder.
    pub(super) fn each_present_file(
        &self,
        mut visit: impl FnMut((ProjectPath, Entry)) -> Result<()>,
    ) -> Result<()> {
        for row in self.rows(tables::FOLDERS, .., Order::Ascending)? {
            let (path, folder) = row?;
            let file = |item: &Item| Some((path.join(&item.name), item.seen.slot().entry()?));
            folder.items.iter().filter_map(file).try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Everything that is neither recorded nor ignored.
    pub fn unprotected(&self) -> Result<Vec<Unprotected>> {
        let mut found = Vec::new();
        for row in self.rows(tables::FOLDERS_WITH_GAPS, .., Order::Ascending)? {
            let (path, ()) = row?;
            let folder = self.get(tables::FOLDERS, &path)?.unwrap_or_default();
            found.extend(
                folder.gaps().map(|(name, gap)| Unprotected { path: path.join(name), gap }),
            );
        }
        Ok(found)
    }
}

impl Present<'_> {
    pub fn folder(&mut self, path: &ProjectPath) -> Result<Option<&Folder>> {
        self.row(path).map(|row| row.as_ref())
    }

    fn row(&mut self, path: &ProjectPath) -> Result<&mut Option<Folder>> {
        use std::collections::hash_map::Entry;
        Ok(match self.folders.entry(path.clone()) {
            Entry::Occupied(row) => row.into_mut(),
            Entry::Vacant(row) => row.insert(self.history.get(tables::FOLDERS, path)?),
        })
    }

    /// What the last scan saw at this very path.
    pub fn seen(&mut self, path: &ProjectPath) -> Result<Option<Seen>> {
        let Some(parent) = path.parent() else { return Ok(Some(Seen::Folder { ignored: false })) };
        Ok(self.folder(&parent)?.and_then(|folder| folder.get(path.name())).copied())
    }

    pub fn slot(&mut self, path: &ProjectPath) -> Result<Slot> {
        if let Some(seen) = self.seen(path)? {
            return Ok(seen.slot());
        }
        let nearest =
            path.ancestors().find_map(|folder| self.seen(&folder).transpose()).transpose()?;
        Ok(nearest.map_or(Slot::Absent, Seen::slot_inside))
    }

    /// Puts `seen` at `path`, or nothing, with no stamps: the next scan checks it.
    fn set(&mut self, path: &ProjectPath, seen: Option<Seen>) -> Result<()> {
        let (parent, was) = (path.parent().unwrap_or_default(), self.seen(path)?);
        if seen.is_some() && !matches!(self.seen(&parent)?, Some(Seen::Folder { .. })) {
            self.set(&parent, Some(Seen::Folder { ignored: false }))?;
        }
        if matches!(was, Some(Seen::Folder { .. })) {
            self.drop_folder(path)?;
        }
        let folder = self.row(&parent)?.get_or_insert_default();
        folder.stamp = None;
        match (folder.position(path.name()), seen) {
            (Ok(index), Some(seen)) => {
                let item = &mut folder.items[index];
                item.judged &= item.seen.is_folder() == seen.is_folder();
                item.seen = seen;
            }
            (Err(index), Some(seen)) => {
                folder.items.insert(index, Item { name: path.name().into(), seen, judged: false })
            }
            (Ok(index), None) => drop(folder.items.remove(index)),
            (Err(_), None) => {}
        }
        Ok(())
    }

    fn drop_folder(&mut self, path: &ProjectPath) -> Result<()> {
        let items = self.row(path)?.take().unwrap_or_default().items;
        let mut folders = items.iter().filter(|item| matches!(item.seen, Seen::Folder { .. }));
        folders.try_for_each(|item| self.drop_folder(&path.join(&item.name)))
    }
}

impl Recorder<'_> {
    /// Makes the folder rows say what whydid itself has just written.
    pub(super) fn note_written(&mut self, edits: &[Edit]) -> Result<()> {
        let mut present = self.present();
        let (files, deletions): (Vec<_>, Vec<_>) =
            edits.iter().partition(|edit| edit.after.entry().is_some());
        // From the end, so that emptying a large folder does not shift its items again and again.
        for edit in deletions.into_iter().rev().chain(files) {
            present.set(
                &edit.path,
                edit.after.entry().map(|entry| Seen::File { entry, stamp: None }),
            )?;
        }
        for (path, folder) in present.folders {
            if folder != self.get(tables::FOLDERS, &path)? {
                self.put_folder(&path, folder.as_ref())?;
            }
        }
        Ok(())
    }

    pub(super) fn put_folder(&mut self, path: &ProjectPath, folder: Option<&Folder>) -> Result<()> {
        self.put_row(path, FolderRow::of(folder)?)
    }
}

/// A folder's row, ready to be stored.
pub(super) struct FolderRow {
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

impl Writer<'_> {
    pub(super) fn put_row(&mut self, path: &ProjectPath, row: FolderRow) -> Result<()> {
        match row.encoded {
            Some(folder) => self.put_encoded(tables::FOLDERS, path, folder),
            None => self.remove(tables::FOLDERS, path),
        }
        if row.has_gaps {
            self.put(tables::FOLDERS_WITH_GAPS, path, &())?;
        } else if self.get(tables::FOLDERS_WITH_GAPS, path)?.is_some() {
            self.remove(tables::FOLDERS_WITH_GAPS, path);
        }
        Ok(())
    }
}
