//! Finds a project and its store.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ownership;
use crate::model::{Error, ErrorKind, Hint, ProjectPath, STORE_DIR, UserDirs, digest};
use crate::platform::resolve_existing_part;
use crate::store::{self, Standing, Store, StoreDirs};
use crate::worktree::Repository;

/// The directory of the projects' backups, inside the user's state directory.
pub(super) const BACKUPS_DIR: &str = "spares";

/// Says where a project and its store are. Neither needs to exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The project's directory, with symlinks resolved.
    pub root: PathBuf,
    /// The two directories in which the store can be.
    pub store_dirs: StoreDirs,
    /// The user's state directory.
    pub state_dir: PathBuf,
}

/// Returns whether an error says that a directory is in no project that has a history.
pub fn is_no_history(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<Error>())
        .any(|error| error.kind == ErrorKind::NoHistory)
}

/// Returns the error that [`is_no_history`] tests for.
fn no_history(dir: &Path) -> Error {
    let message = format!("no whydid history in {} or above it", dir.display());
    let hint = Hint::advice("run `whydid init` in the project's folder");
    Error::new(ErrorKind::NoHistory, message).hint(hint)
}

impl Location {
    /// Returns where a project in `root` keeps its store, whether or not it has one.
    pub fn at(root: &Path, user: &UserDirs) -> Result<Self> {
        Self::resolve(&user.state, root)
    }

    /// Returns the location of another of the same user's projects, as [`Self::at`] would.
    pub fn beside(&self, root: &Path) -> Result<Self> {
        Self::resolve(&self.state_dir, root)
    }

    fn resolve(state_dir: &Path, root: &Path) -> Result<Self> {
        match dunce::canonicalize(root) {
            Ok(resolved) => Ok(Self::resolved(state_dir, &resolved)),
            Err(cause) => Err(Self::resolved(state_dir, root).cannot_open(cause).into()),
        }
    }

    /// Returns the location of a `root` that need not exist, but must be free of symlinks.
    pub fn resolved(state_dir: &Path, root: &Path) -> Self {
        let key = format!("{:016x}", digest(&[root.as_os_str().as_encoded_bytes()]));
        let spare = state_dir.join(BACKUPS_DIR).join(key).join(STORE_DIR);
        let dirsirs = StoreDirs { own: root.join(STORE_DIR), spare };
        Self { root: root.to_owned(), store_dirs: dirsirs, state_dir: state_dir.to_owned() }
    }

    /// Explains why the project's directory cannot be opened.
    fn cannot_open(&self, cause: io::Error) -> Error {
        let root = self.root.display();
        let error = if self.store_dirs.standing() == Standing::Lost {
            Error::new(ErrorKind::Failed, format!("{root} is gone, but its history is safe"))
                .hint(Hint::run(format!("whydid recover {root} --files"), "brings both back"))
        } else {
            Error::new(ErrorKind::Failed, format!("cannot open {root}"))
        };
        error.caused_by(cause)
    }

    /// Returns the directory that holds the store: `.whydid/`, or else its backup. The answer can
    /// change at any moment, so do not keep it.
    pub fn dir(&self) -> &Path {
        self.store_dirs.current()
    }

    /// Returns the directory of the watcher's logs.
    pub fn logs_dir(&self) -> PathBuf {
        self.dir().join("logs")
    }

    /// Returns whether the project has a store.
    pub fn has_history(&self) -> bool {
        Store::exists(self.dir())
    }

    /// Fails unless this process may write to the project's history, or start one if there is none.
    pub fn check_owner(&self, user: &UserDirs) -> Result<()> {
        ownership::check_owner(&self.root, self.dir(), user)
    }

    /// Returns the nearest project that holds `dir`, and refuses one whose history is another
    /// user's. If there is none, [`is_no_history`] is true of the error.
    pub fn find(dir: &Path, user: &UserDirs) -> Result<Self> {
        let location = Self::at(dir, user)?.nearest(|location| {
            if location.has_history() {
                return Ok(true);
            }
            store::refuse_foreign(location.dir())?;
            Ok(false)
        })?;
        location.check_owner(user)?;
        Ok(location)
    }

    /// Works like [`Self::find`], but also accepts a history that is broken or another program's.
    pub fn find_any(dir: &Path, user: &UserDirs) -> Result<Self> {
        let location = Self::at(dir, user)?.nearest(|location| {
            Ok(location.has_history()
                || store::refuse_foreign(location.dir()).is_err()
                || ["format", "packs"].iter().any(|name| location.dir().join(name).exists()))
        })?;
        location.check_owner(user)?;
        Ok(location)
    }

    /// Returns the first location, from this one upwards, that `is_project` accepts.
    pub(super) fn nearest(self, is_project: impl Fn(&Self) -> Result<bool>) -> Result<Self> {
        for root in self.root.ancestors() {
            let location = Self::resolved(&self.state_dir, root);
            if is_project(&location)? {
                return Ok(location);
            }
            // The project above does not record a linked worktree, so it must not answer for one.
            if Repository::at(root).is_some_and(|repository| repository.is_linked_worktree()) {
                break;
            }
        }
        Err(no_history(&self.root).into())
    }

    /// Returns where an absolute path lies in the project, even if it gets there through a
    /// symlinked directory.
    pub fn project_path(&self, path: &Path) -> Option<ProjectPath> {
        if let Some(inside) = ProjectPath::below(&self.root, path) {
            return Some(inside);
        }
        // The last name is not resolved: it may be a symlink that is itself recorded.
        let dir = path.parent()?;
        let resolved = resolve_existing_part(dir).join(path.strip_prefix(dir).ok()?);
        ProjectPath::below(&self.root, &resolved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorReport;

    #[test]
    fn a_missing_history_is_told_from_other_errors_and_has_a_hint() {
        let home = tempfile::tempdir().unwrap();
        let location = Location::at(home.path(), &UserDirs::under(home.path())).unwrap();
        let error = location.nearest(|_| Ok(false)).unwrap_err().context("cannot list");
        assert!(is_no_history(&error));
        assert_eq!(
            ErrorReport::of(&error).hints[0].text,
            "run `whydid init` in the project's folder"
        );

        assert!(!is_no_history(&Error::new(ErrorKind::NotFound, "no such change").into()));
    }
}
