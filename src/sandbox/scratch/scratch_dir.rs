//! The temporary directory that holds a scratch copy, and its removal.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::files::remove;
use crate::model::{Error, ErrorKind};
use crate::platform;

/// What the name of every scratch directory starts with.
const PREFIX: &str = "whydid-bisect-";

/// The file in a scratch directory that its process keeps locked.
const LOCK_FILE: &str = "in-use";

/// How many directories lie between the scratch directory and the copy, for `../sibling` to be put
/// in.
pub const LEVELS_ABOVE_COPY: usize = 3;

/// Where the project and its copy are.
#[derive(Clone, Copy)]
pub struct ScratchPaths<'a> {
    /// The real project's root.
    pub project: &'a Path,
    /// The copy of that root.
    pub copy: &'a Path,
    /// The directory that holds the copy, and anything that has no place in it.
    pub scratch: &'a Path,
}

/// A temporary directory that is removed when dropped. Only its owner can enter it, since it holds
/// copies of files such as `.env`.
pub struct ScratchDir {
    path: PathBuf,
    lock: Option<File>,
}

impl ScratchDir {
    /// Makes a scratch directory in `temp_dir`, and removes those that killed bisects left there.
    pub fn create(temp_dir: &Path, project: &Path) -> Result<Self> {
        let failure = format!(
            "cannot make a scratch copy in {}; set TMPDIR to another folder",
            temp_dir.display()
        );
        let temp_dir = dunce::canonicalize(temp_dir).with_context(|| failure.clone())?;
        if temp_dir.starts_with(project) {
            let message = format!("{failure}: this one is inside the project");
            bail!(Error::new(ErrorKind::Refused, message));
        }
        remove_abandoned(&temp_dir);

        let created = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&temp_dir);
        let mut scratch = Self { path: created.context(failure)?.keep(), lock: None };
        platform::make_dir_private(&scratch.path)?;
        // The lock file gets its name only once it is locked, so that no other bisect takes this
        // directory for an abandoned one.
        let lock = tempfile::NamedTempFile::new_in(&scratch.path)?;
        lock.as_file().lock()?;
        scratch.lock = Some(lock.persist(scratch.path.join(LOCK_FILE))?);
        Ok(scratch)
    }

    /// Returns the directory's canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the directory for the project's copy, and returns its path.
    pub fn create_copy_root(&self, project: &Path) -> io::Result<PathBuf> {
        let mut root = self.path.clone();
        root.extend(["_"; LEVELS_ABOVE_COPY]);
        // The copy keeps the project's name, since some tools name a package after its directory.
        root.push(project.file_name().unwrap_or("project".as_ref()));
        fs::create_dir_all(&root)?;
        Ok(root)
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        // A directory that cannot be removed keeps its lock file, so the next bisect removes it.
        let _ = remove_scratch_dir(&self.path, self.lock.take());
    }
}

/// Removes the scratch directories of this user's bisects that were killed.
fn remove_abandoned(temp_dir: &Path) {
    let Ok(entries) = fs::read_dir(temp_dir) else { return };
    for entry in entries.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry
                .metadata()
                .is_ok_and(|metadata| metadata.is_dir() && platform::is_own(&metadata))
            && let Ok(lock) =
                platform::private_file().write(true).open(entry.path().join(LOCK_FILE))
            && lock.try_lock().is_ok()
        {
            let _ = remove_scratch_dir(&entry.path(), Some(lock));
        }
    }
}

/// Removes a scratch directory, with its lock file last.
fn remove_scratch_dir(path: &Path, lock: Option<File>) -> io::Result<()> {
    for entry in fs::read_dir(path)?.flatten() {
        if entry.file_name() != LOCK_FILE {
            remove(&entry.path())?;
        }
    }
    drop(lock);
    remove(path)
}
