//! The present tree, as held in the folder rows.

use std::collections::HashMap;

use anyhow::Result;

use crate::model::{Entry, Folder, Item, ProjectPath, Seen, Slot, Tree, Unprotected};
use crate::store::{Order, Snapshot, tables};

/// Looks up paths in the present tree, reading each folder's row once.
pub struct CurrentFiles<'h> {
    snapshot: &'h Snapshot,
    pub folders: HashMap<ProjectPath, Option<Folder>>,
}

pub fn current_files(snapshot: &Snapshot) -> CurrentFiles<'_> {
    CurrentFiles { snapshot, folders: HashMap::new() }
}

pub fn current_tree(snapshot: &Snapshot) -> Result<Tree> {
    let mut files = Vec::new();
    visit_current_files(snapshot, |file| {
        files.push(file);
        Ok(())
    })?;
    Ok(files.into_iter().collect())
}

/// Folder by folder.
pub fn visit_current_files(
    snapshot: &Snapshot,
    mut visit: impl FnMut((ProjectPath, Entry)) -> Result<()>,
) -> Result<()> {
    for row in snapshot.rows(tables::FOLDERS, .., Order::Ascending)? {
        let (path, folder) = row?;
        let file = |item: &Item| Some((path.join(&item.name), item.seen.slot().entry()?));
        folder.items.iter().filter_map(file).try_for_each(&mut visit)?;
    }
    Ok(())
}

/// Everything that is neither recorded nor ignored.
pub fn unprotected_paths(snapshot: &Snapshot) -> Result<Vec<Unprotected>> {
    let mut found = Vec::new();
    for row in snapshot.rows(tables::FOLDERS_WITH_GAPS, .., Order::Ascending)? {
        let (path, ()) = row?;
        let folder = snapshot.get(tables::FOLDERS, &path)?.unwrap_or_default();
        found.extend(folder.gaps().map(|(name, gap)| Unprotected { path: path.join(name), gap }));
    }
    Ok(found)
}

impl CurrentFiles<'_> {
    pub fn folder(&mut self, path: &ProjectPath) -> Result<Option<&Folder>> {
        self.row(path).map(|row| row.as_ref())
    }

    fn row(&mut self, path: &ProjectPath) -> Result<&mut Option<Folder>> {
        use std::collections::hash_map::Entry;
        Ok(match self.folders.entry(path.clone()) {
            Entry::Occupied(row) => row.into_mut(),
            Entry::Vacant(row) => row.insert(self.snapshot.get(tables::FOLDERS, path)?),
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
    pub fn set(&mut self, path: &ProjectPath, seen: Option<Seen>) -> Result<()> {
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
