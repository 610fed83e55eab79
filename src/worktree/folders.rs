//! The folders that a rewrite makes for its files, and those that it leaves empty.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use crate::model::{ProjectPath, Step};
use crate::platform::Dir;

/// What whydid must be allowed while it fills a folder.
const OWNERS_RIGHTS: u16 = 0o700;

/// How the folders around a rewrite's files were at the moment that it goes back to.
#[derive(Clone, Debug, Default)]
pub struct FolderPlan {
    /// The modes of the folders that are gone and may come back.
    pub modes: BTreeMap<ProjectPath, u16>,
    /// The folders that stood empty. They are not removed, and come back with the folder above them.
    pub empty: BTreeSet<ProjectPath>,
}

impl FolderPlan {
    /// Opens a folder, making it and those above it as needed.
    pub(super) fn make(&self, root: &Dir, path: &ProjectPath) -> io::Result<Dir> {
        let mut dir = root.child(b".")?;
        let mut reached = ProjectPath::root();
        for name in path.names() {
            reached = reached.join(name);
            dir = match dir.child(name) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    dir.create_folder(name)?;
                    let made = dir.child(name)?;
                    // Before any file is in it, since it may have been closed to other users.
                    if let Some(mode) = self.modes.get(&reached) {
                        made.set_mode(mode | OWNERS_RIGHTS)?;
                    }
                    made
                }
                child => child?,
            };
        }
        Ok(dir)
    }

    /// Removes the folders that the steps have emptied, and completes those that they brought back.
    pub(super) fn tidy(&self, root: &Dir, root_path: &Path, steps: &[Step]) {
        let current = std::env::current_dir().unwrap_or_default();
        let moved = steps.iter().filter(|step| step.from.is_none() || step.to.is_none());
        let touched: BTreeSet<_> = moved.flat_map(|step| step.path.ancestors()).collect();
        for folder in touched.iter().rev() {
            let Some(parent) = folder.parent() else { continue };
            if !self.empty.contains(folder) && !current.starts_with(folder.on_disk(root_path)) {
                // It fails, as it should, unless the folder is empty.
                let _ = root.descend(&parent).and_then(|dir| dir.remove_folder(folder.name()));
            }
        }
        // The files are in place, so a folder that cannot be completed is no reason to fail.
        let is_back =
            |folder: ProjectPath| self.modes.contains_key(&folder) && root.descend(&folder).is_ok();
        for folder in &self.empty {
            if self.modes.contains_key(folder) && folder.ancestors().any(is_back) {
                let _ = self.make(root, folder);
            }
        }
        for (folder, mode) in self.modes.iter().rev() {
            if mode & OWNERS_RIGHTS != OWNERS_RIGHTS {
                let _ = root.descend(folder).and_then(|dir| dir.set_mode(*mode));
            }
        }
    }
}

/// Clears away a folder that holds nothing but other such folders. Anything else stays.
pub(super) fn remove_empty_folders(dir: &Dir, name: &[u8]) {
    if let Ok(folder) = dir.child(name) {
        for (name, _) in folder.list().unwrap_or_default() {
            remove_empty_folders(&folder, &name);
        }
        let _ = dir.remove_folder(name);
    }
}
