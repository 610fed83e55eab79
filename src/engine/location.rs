//! Finding a project and its store.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::{ProjectPath, STORE_FOLDER};
use crate::store::{self, Store};
use crate::worktree::Repository;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The project's folder, with symlinks resolved.
    pub root: PathBuf,
    /// The folder that holds its store.
    pub dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("no whydid history in {} or above it\nhint: run `whydid init` in the project's folder", .0.display())]
pub struct NoHistory(pub PathBuf);

impl Location {
    /// Where a project in `root` keeps its store, whether or not it has one.
    pub fn at(root: &Path) -> Result<Self> {
        let root =
            dunce::canonicalize(root).with_context(|| format!("cannot open {}", root.display()))?;
        Ok(Self { dir: root.join(STORE_FOLDER), root })
    }

    /// The nearest project that holds `folder`. Fails with [`NoHistory`] if there is none.
    pub fn find(folder: &Path) -> Result<Self> {
        let start = Self::at(folder)?.root;
        for root in start.ancestors() {
            let dir = root.join(STORE_FOLDER);
            if Store::exists(&dir) {
                return Ok(Self { root: root.to_owned(), dir });
            }
            store::refuse_foreign(&dir)?;
            // The project above does not record a linked worktree, so it must not answer for one.
            if Repository::at(root).is_some_and(|repository| repository.is_linked_worktree()) {
                break;
            }
        }
        Err(NoHistory(start).into())
    }

    /// Where an absolute path lies in the project, even if it gets there through a linked folder.
    pub fn project_path(&self, path: &Path) -> Option<ProjectPath> {
        let resolve = |folder: &Path| {
            Some(dunce::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?))
        };
        let resolved = path.ancestors().skip(1).find_map(resolve);
        ProjectPath::below(&self.root, path).or_else(|| ProjectPath::below(&self.root, &resolved?))
    }
}
