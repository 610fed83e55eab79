//! The temporary folder that holds a scratch copy, and its removal.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::links::LEVELS_ABOVE_COPY;
use crate::platform;

const PREFIX: &str = "whydid-bisect-";

const LOCK: &str = "in-use";

/// Owner-only, since it holds copies of files such as `.env`. Removed when dropped.
pub struct Home {
    path: PathBuf,
    lock: Option<File>,
}

impl Home {
    pub fn create(temp: &Path, project: &Path) -> Result<Self> {
        let advice = || {
            format!(
                "cannot make a scratch copy in {}; set TMPDIR to another folder",
                temp.display()
            )
        };
        let temp = dunce::canonicalize(temp).with_context(advice)?;
        ensure!(!temp.starts_with(project), "{}: this one is inside the project", advice());
        remove_abandoned(&temp);
        let path =
            tempfile::Builder::new().prefix(PREFIX).tempdir_in(&temp).with_context(advice)?.keep();
        let mut home = Self { path, lock: None };
        platform::make_folder_private(&home.path)?;
        // It gets its name once it is locked, so that nobody takes this folder for an abandoned one.
        let lock = tempfile::NamedTempFile::new_in(&home.path)?;
        lock.as_file().lock()?;
        home.lock = Some(lock.persist(home.path.join(LOCK))?);
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the folder for the project's copy, and returns its path.
    pub fn create_copy_folder(&self, project: &Path) -> io::Result<PathBuf> {
        let mut copy = self.path.clone();
        copy.extend(["_"; LEVELS_ABOVE_COPY]);
        // The name stays, since some tools name a package after its folder.
        copy.push(project.file_name().unwrap_or("project".as_ref()));
        fs::create_dir_all(&copy)?;
        Ok(copy)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // What cannot be removed now still has its lock file, and so is removed by the next bisect.
        let _ = remove_home(&self.path, self.lock.take());
    }
}

/// Removes the copies of bisects that were killed.
fn remove_abandoned(temp: &Path) {
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && platform::is_own(&folder))
            && let Ok(lock) = platform::private_file().write(true).open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            let _ = remove_home(&entry.path(), Some(lock));
        }
    }
}

fn remove_home(path: &Path, lock: Option<File>) -> io::Result<()> {
    for entry in fs::read_dir(path)?.flatten().filter(|entry| entry.file_name() != LOCK) {
        remove(&entry.path())?;
    }
    drop(lock);
    remove(path)
}

/// Removes whatever is at `path`, read-only folders too, and never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) => remove_found(path, found.is_dir()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

fn remove_found(path: &Path, is_folder: bool) -> io::Result<()> {
    if !is_folder {
        // Windows removes a link to a folder as it does a folder.
        return fs::remove_file(path).or_else(|error| fs::remove_dir(path).or(Err(error)));
    }
    platform::make_folder_private(path)?;
    let entries: Vec<_> = fs::read_dir(path)?.collect::<io::Result<_>>()?;
    entries
        .into_par_iter()
        .try_for_each(|entry| remove_found(&entry.path(), entry.file_type()?.is_dir()))?;
    fs::remove_dir(path)
}
