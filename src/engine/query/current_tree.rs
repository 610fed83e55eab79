//! Reads the current tree, which is stored as one row for each directory.

use std::collections::{HashMap, hash_map};

use anyhow::Result;

use crate::model::{DirItem, DirRow, ProjectPath, ScanEntry, Slot, Tree, Unprotected};
use crate::store::{Order, Snapshot, tables};

/// Returns a cache through which to look up paths in the current tree.
pub fn current_files(snapshot: &Snapshot) -> CurrentFiles<'_> {
    CurrentFiles { snapshot, dirs: HashMap::new() }
}

/// Returns every directory that the last scan entered, with what it saw there, ordered by path.
pub fn current_dirs(snapshot: &Snapshot) -> Result<Vec<(ProjectPath, DirRow)>> {
    dir_rows(snapshot)?.collect()
}

/// Returns what [`current_dirs`] does, reading one row at a time.
pub fn dir_rows(
    snapshot: &Snapshot,
) -> Result<impl Iterator<Item = Result<(ProjectPath, DirRow)>>> {
    snapshot.rows(tables::DIR_ROWS, .., Order::Ascending)
}

/// Returns every file that is recorded now.
pub fn current_tree(snapshot: &Snapshot) -> Result<Tree> {
    // Building the map from a whole list is faster than inserting into it file by file.
    let mut files = Vec::new();
    for row in dir_rows(snapshot)? {
        let (path, dir) = row?;
        for item in &dir.items {
            if let Some(entry) = item.seen.slot().entry() {
                files.push((path.join(&item.name), entry));
            }
        }
    }
    Ok(files.into_iter().collect())
}

/// Returns every path that is neither recorded nor ignored.
pub fn unprotected_paths(snapshot: &Snapshot) -> Result<Vec<Unprotected>> {
    let mut unprotected = Vec::new();
    for row in snapshot.rows(tables::DIRS_WITH_UNPROTECTED, .., Order::Ascending)? {
        let (path, ()) = row?;
        let dir = snapshot.get(tables::DIR_ROWS, &path)?.unwrap_or_default();
        for (name, reason) in dir.unprotected() {
            unprotected.push(Unprotected { path: path.join(name), reason });
        }
    }
    Ok(unprotected)
}

/// Looks up paths in the current tree, reading each directory's row only once.
pub struct CurrentFiles<'a> {
    snapshot: &'a Snapshot,
    /// The rows read so far, with the edits of [`Self::set`]. `None` stands for a missing row.
    pub dirs: HashMap<ProjectPath, Option<DirRow>>,
}

impl CurrentFiles<'_> {
    /// Returns the row of a directory, if the last scan entered it.
    pub fn dir(&mut self, path: &ProjectPath) -> Result<Option<&DirRow>> {
        Ok(self.cached_row(path)?.as_ref())
    }

    /// Returns what the last scan saw at exactly this path.
    pub fn seen(&mut self, path: &ProjectPath) -> Result<Option<ScanEntry>> {
        let Some(parent) = path.parent() else {
            return Ok(Some(ScanEntry::Dir { ignored: false }));
        };
        Ok(self.dir(&parent)?.and_then(|dir| dir.get(path.name())).copied())
    }

    /// Returns what is known of the file at a path. If the scan did not see the path, its nearest
    /// known ancestor decides whether it is absent or unobserved.
    pub fn slot(&mut self, path: &ProjectPath) -> Result<Slot> {
        if let Some(seen) = self.seen(path)? {
            return Ok(seen.slot());
        }
        for ancestor in path.ancestors() {
            if let Some(seen) = self.seen(&ancestor)? {
                return Ok(seen.slot_inside());
            }
        }
        Ok(Slot::Absent)
    }

    /// Puts `seen` at `path`, or removes what is there, in the cached rows only. The directory's
    /// stamp is cleared, so that the next scan lists it again.
    pub fn set(&mut self, path: &ProjectPath, seen: Option<ScanEntry>) -> Result<()> {
        let parent = path.parent().unwrap_or_default();
        let was_dir = self.is_dir(path)?;
        if seen.is_some() && !self.is_dir(&parent)? {
            self.set(&parent, Some(ScanEntry::Dir { ignored: false }))?;
        }
        if was_dir {
            self.remove_rows_from(path)?;
        }
        let dir = self.cached_row(&parent)?.get_or_insert_default();
        dir.stamp = None;
        match (dir.position(path.name()), seen) {
            (Ok(index), Some(seen)) => {
                let item = &mut dir.items[index];
                // Ignore rules can treat a file and a directory of the same name differently.
                item.judged &= item.seen.is_dir() == seen.is_dir();
                item.seen = seen;
            }
            (Err(index), Some(seen)) => {
                dir.items.insert(index, DirItem { name: path.name().into(), seen, judged: false });
            }
            (Ok(index), None) => {
                dir.items.remove(index);
            }
            (Err(_), None) => {}
        }
        Ok(())
    }

    fn is_dir(&mut self, path: &ProjectPath) -> Result<bool> {
        Ok(matches!(self.seen(path)?, Some(ScanEntry::Dir { .. })))
    }

    fn cached_row(&mut self, path: &ProjectPath) -> Result<&mut Option<DirRow>> {
        Ok(match self.dirs.entry(path.clone()) {
            hash_map::Entry::Occupied(row) => row.into_mut(),
            hash_map::Entry::Vacant(row) => row.insert(self.snapshot.get(tables::DIR_ROWS, path)?),
        })
    }

    /// Marks the rows of a directory and of all those below it as missing.
    fn remove_rows_from(&mut self, path: &ProjectPath) -> Result<()> {
        let dir = self.cached_row(path)?.take().unwrap_or_default();
        for item in &dir.items {
            if matches!(item.seen, ScanEntry::Dir { .. }) {
                self.remove_rows_from(&path.join(&item.name))?;
            }
        }
        Ok(())
    }
}
