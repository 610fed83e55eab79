//! The directories that a rewrite makes for its files, and those that it leaves empty.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use crate::model::{ProjectPath, Step};
use crate::platform::Dir;

/// The permission bits that whydid needs on a directory while it fills it.
const OWNER_RWX: u16 = 0o700;

/// Holds how the directories around a rewrite's files were at the moment that it goes back to.
#[derive(Clone, Debug, Default)]
pub struct DirPlan {
    /// The modes of the directories that are gone and may come back.
    pub modes: BTreeMap<ProjectPath, u16>,
    /// The directories that stood empty. They are not removed, and come back with the one above them.
    pub empty: BTreeSet<ProjectPath>,
}

impl DirPlan {
    /// Opens a directory, creating it and those above it as needed.
    pub(super) fn open_or_create(&self, root: &Dir, path: &ProjectPath) -> io::Result<Dir> {
        let mut dir = root.child(b".")?;
        let mut path_so_far = ProjectPath::root();
        for name in path.names() {
            path_so_far = path_so_far.join(name);
            dir = match dir.child(name) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    dir.create_dir(name)?;
                    let created = dir.child(name)?;
                    // It may have been closed to other users, so it gets its mode before any file.
                    if let Some(mode) = self.modes.get(&path_so_far) {
                        created.set_mode(mode | OWNER_RWX)?;
                    }
                    created
                }
                child => child?,
            };
        }
        Ok(dir)
    }

    /// Removes the directories that the steps have emptied, and completes those that they brought back.
    ///
    /// The files are in place by then, so a directory that cannot be dealt with is no reason to fail.
    pub(super) fn finish(&self, root: &Dir, root_path: &Path, steps: &[Step]) {
        self.remove_emptied(root, root_path, steps);
        self.recreate_empty(root);
        self.restore_restrictive_modes(root);
    }

    /// Removes the directories above created and deleted files, deepest first, where they are empty.
    /// This process's working directory stays.
    fn remove_emptied(&self, root: &Dir, root_path: &Path, steps: &[Step]) {
        let working_dir = std::env::current_dir().unwrap_or_default();
        let dirs: BTreeSet<_> = steps
            .iter()
            .filter(|step| step.from.is_none() || step.to.is_none())
            .flat_map(|step| step.path.ancestors())
            .collect();
        for dir in dirs.iter().rev() {
            let Some(parent) = dir.parent() else { continue };
            if !self.empty.contains(dir) && !working_dir.starts_with(dir.on_disk(root_path)) {
                // This fails, as it should, unless the directory is empty.
                let _ = root.descend(&parent).and_then(|parent| parent.remove_dir(dir.name()));
            }
        }
    }

    /// Creates the empty directories that were inside a directory that has come back.
    fn recreate_empty(&self, root: &Dir) {
        for dir in &self.empty {
            let was_gone = self.modes.contains_key(dir);
            if was_gone && dir.ancestors().any(|ancestor| self.has_come_back(root, &ancestor)) {
                let _ = self.open_or_create(root, dir);
            }
        }
    }

    fn has_come_back(&self, root: &Dir, dir: &ProjectPath) -> bool {
        self.modes.contains_key(dir) && root.descend(dir).is_ok()
    }

    /// Takes [`OWNER_RWX`] away again from the directories that lacked any of it, deepest first.
    fn restore_restrictive_modes(&self, root: &Dir) {
        for (path, mode) in self.modes.iter().rev() {
            if mode & OWNER_RWX != OWNER_RWX {
                let _ = root.descend(path).and_then(|dir| dir.set_mode(*mode));
            }
        }
    }
}

/// Removes `name` from `parent` if it is a directory that holds nothing but other such directories.
/// Anything else stays.
pub(super) fn remove_empty_tree(parent: &Dir, name: &[u8]) {
    let Ok(dir) = parent.child(name) else { return };
    for (child, _) in dir.list().unwrap_or_default() {
        remove_empty_tree(&dir, &child);
    }
    let _ = parent.remove_dir(name);
}
