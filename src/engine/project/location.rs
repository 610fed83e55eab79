//! Finding a project and its store.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::ownership;
use crate::model::{ProjectPath, STORE_FOLDER, UserDirs, digest};
use crate::platform::resolve_existing_part;
use crate::store::{self, Folders, Standing, Store};
use crate::worktree::Repository;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The project's folder, with symlinks resolved.
    pub root: PathBuf,
    pub folders: Folders,
    /// The user's state folder.
    pub state: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("no whydid history in {} or above it\nhint: run `whydid init` in the project's folder", .0.display())]
pub struct NoHistory(pub PathBuf);

pub const SPARES: &str = "spares";

impl Location {
    /// Where a project in `root` keeps its store, whether or not it has one.
    pub fn at(root: &Path, user: &UserDirs) -> Result<Self> {
        Self::under(&user.state, root)
    }

    /// As [`Self::at`], for another of the same user's projects.
    pub fn beside(&self, root: &Path) -> Result<Self> {
        Self::under(&self.state, root)
    }

    fn under(state: &Path, root: &Path) -> Result<Self> {
        let resolved = dunce::canonicalize(root).with_context(|| {
            match Self::resolved(state, root).folders.standing() {
                Standing::Lost => format!(
                    "{0} is gone, but its history is safe\n\
                     hint: `whydid recover {0} --files` brings both back\ncause",
                    root.display()
                ),
                _ => format!("cannot open {}", root.display()),
            }
        })?;
        Ok(Self::resolved(state, &resolved))
    }

    /// `root` need not exist, but must be free of links.
    pub fn resolved(state: &Path, root: &Path) -> Self {
        let key = format!("{:016x}", digest(&[root.as_os_str().as_encoded_bytes()]));
        let spare = state.join(SPARES).join(key).join(STORE_FOLDER);
        let folders = Folders { own: root.join(STORE_FOLDER), spare };
        Self { root: root.to_owned(), folders, state: state.to_owned() }
    }

    /// The folder that holds the store now: `.whydid/`, or else its spare. Do not keep the answer.
    pub fn dir(&self) -> &Path {
        self.folders.current()
    }

    pub fn logs_folder(&self) -> PathBuf {
        self.dir().join("logs")
    }

    pub fn has_history(&self) -> bool {
        Store::exists(self.dir())
    }

    /// The nearest project that holds `folder`. Fails with [`NoHistory`] if there is none, and
    /// refuses one whose history is another user's.
    pub fn find(folder: &Path, user: &UserDirs) -> Result<Self> {
        let location = Self::at(folder, user)?.nearest(|location| {
            if location.has_history() {
                return Ok(true);
            }
            store::refuse_foreign(location.dir())?;
            Ok(false)
        })?;
        ownership::check_owner(&location, user)?;
        Ok(location)
    }

    /// As [`Self::find`], but a history that is broken or foreign counts too.
    pub fn find_any(folder: &Path, user: &UserDirs) -> Result<Self> {
        let location = Self::at(folder, user)?.nearest(|location| {
            Ok(location.has_history()
                || store::refuse_foreign(location.dir()).is_err()
                || ["format", "packs"].iter().any(|name| location.dir().join(name).exists()))
        })?;
        ownership::check_owner(&location, user)?;
        Ok(location)
    }

    pub fn nearest(self, is_project: impl Fn(&Self) -> Result<bool>) -> Result<Self> {
        for root in self.root.ancestors() {
            let location = Self::resolved(&self.state, root);
            if is_project(&location)? {
                return Ok(location);
            }
            // The project above does not record a linked worktree, so it must not answer for one.
            if Repository::at(root).is_some_and(|repository| repository.is_linked_worktree()) {
                break;
            }
        }
        Err(NoHistory(self.root).into())
    }

    /// Where an absolute path lies in the project, even if it gets there through a linked folder.
    pub fn project_path(&self, path: &Path) -> Option<ProjectPath> {
        ProjectPath::below(&self.root, path).or_else(|| {
            // The last name may be a link that is itself recorded.
            let folder = path.parent()?;
            let resolved = resolve_existing_part(folder).join(path.strip_prefix(folder).ok()?);
            ProjectPath::below(&self.root, &resolved)
        })
    }
}
