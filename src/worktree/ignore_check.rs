//! Asking the ignore rules about one path. A scan judges only what is on disk, and only when it
//! comes by, whereas an export also holds files that were deleted long ago.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::{Rules, Verdict};
use super::{Patterns, Repository};
use crate::model::{ProjectPath, UserDirs};

/// Reads each folder's rules once, when it is first asked about a path in that folder.
pub struct IgnoreCheck {
    root: PathBuf,
    outside: Rules,
    /// `None` for a folder that a scan would not enter.
    folders: HashMap<ProjectPath, Option<Inside>>,
}

/// What is in force inside one folder.
#[derive(Clone)]
struct Inside {
    rules: Rules,
    /// The folder is entered only for what git tracks or the config includes.
    is_ignored: bool,
}

impl IgnoreCheck {
    pub fn new(root: &Path, patterns: &Arc<Patterns>, user: &UserDirs) -> Self {
        let outside = Rules::outside(patterns, user);
        Self { root: root.to_owned(), outside, folders: HashMap::new() }
    }

    /// Whether a file at this path would go unrecorded because of the rules.
    pub fn ignores(&mut self, path: &ProjectPath) -> bool {
        let on_disk = path.on_disk(&self.root);
        let Some(inside) = self.inside(&path.parent().unwrap_or_default()) else { return true };
        inside.rules.judge(&on_disk, path.name(), false, inside.is_ignored) == Verdict::Ignore
    }

    fn inside(&mut self, folder: &ProjectPath) -> Option<&Inside> {
        if !self.folders.contains_key(folder) {
            let inside = self.enter(folder);
            self.folders.insert(folder.clone(), inside);
        }
        self.folders[folder].as_ref()
    }

    fn enter(&mut self, folder: &ProjectPath) -> Option<Inside> {
        let on_disk = folder.on_disk(&self.root);
        let mut inside = match folder.parent() {
            None => Inside { rules: self.outside.clone(), is_ignored: false },
            Some(parent) => {
                let above = self.inside(&parent)?;
                let verdict = above.rules.judge(&on_disk, folder.name(), true, above.is_ignored);
                if verdict == Verdict::Ignore {
                    return None;
                }
                Inside { rules: above.rules.clone(), is_ignored: verdict == Verdict::Enter }
            }
        };
        if let Some(repository) = Repository::at(&on_disk) {
            inside.rules.enter(repository);
        }
        let ignore_file = on_disk.join(".gitignore");
        // git does not follow a linked ignore file either.
        if !inside.is_ignored && !ignore_file.is_symlink() {
            inside.rules.add_file(&on_disk, &ignore_file);
        }
        Some(inside)
    }
}
