//! Where a store is: in the project's `.whydid/`, or else in its spare.
//!
//! The spare holds hard links to the same files, locks included, so processes that reach the store by
//! either name share it, and deleting `.whydid/` deletes only names.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use super::layout::{DATABASE, read_id};
use super::spare_note::Note;
use crate::platform::FileId;

/// Holds the directories in which a store can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreDirs {
    /// The project's `.whydid/`, whether or not it is there.
    pub own: PathBuf,
    /// Where its spare is, or would be.
    pub spare: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// This history has no spare.
    Alone,
    Linked,
    /// `.whydid/` is gone, and the history goes on in the spare.
    Lost,
    /// As `Lost`, and a copy of `.whydid/` has turned up, as after `git stash pop`.
    Copied,
}

impl StoreDirs {
    /// Returns where the store stands. It reads the disk each time, since `.whydid/` can go at any moment.
    pub fn standing(&self) -> Standing {
        let Ok(spare) = FileId::of(&self.spare.join(DATABASE)) else { return Standing::Alone };
        match FileId::of(&self.own.join(DATABASE)) {
            Ok(own) if own.is_same_file(&spare) => Standing::Linked,
            _ if self.has_moved(&spare) => Standing::Alone,
            // A copy that is still being written may not have its id yet.
            Ok(_) => match (read_id(&self.own), read_id(&self.spare)) {
                (Some(own), Some(spare)) if own != spare => Standing::Alone,
                _ => Standing::Copied,
            },
            Err(_) => Standing::Lost,
        }
    }

    /// Returns whether the project took its `.whydid/` elsewhere, so that the spare is not for whatever
    /// is here now.
    fn has_moved(&self, spare: &FileId) -> bool {
        let dir = FileId::of(self.root()).ok().map(|root| root.file);
        spare.links > 1 && dir != Note::read(&self.spare).map(|note| note.folder)
    }

    pub(super) fn root(&self) -> &Path {
        self.own.parent().unwrap_or(&self.own)
    }

    /// Returns the directory that holds the store now.
    pub fn current(&self) -> &Path {
        self.in_use()[0]
    }

    /// Returns every directory that names the store's files, the current one first.
    pub(super) fn in_use(&self) -> Vec<&Path> {
        match self.standing() {
            Standing::Alone => vec![&self.own],
            Standing::Linked => vec![&self.own, &self.spare],
            Standing::Lost | Standing::Copied => vec![&self.spare],
        }
    }

    /// Opens a file by whichever name it still has: `.whydid/` is deleted one file at a time.
    pub(super) fn open(&self, name: &Path, options: &OpenOptions) -> io::Result<File> {
        for dir in self.in_use() {
            match options.open(dir.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result,
            }
        }
        Err(io::ErrorKind::NotFound.into())
    }

    /// Removes a file under all its names.
    pub(super) fn remove(&self, name: &Path) -> io::Result<()> {
        for dir in self.in_use() {
            ignore_not_found(fs::remove_file(dir.join(name)))?;
        }
        Ok(())
    }
}

/// Turns an error that says that a file is not there into success.
pub fn ignore_not_found(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
