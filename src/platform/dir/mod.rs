//! A directory handle that never follows a symlink, with the same methods on every system.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::fs::File;
use std::io;
use std::path::Path;

use bstr::BString;

use super::stat::{PathKind, Stat};
use crate::model::ProjectPath;

/// A name in a directory's listing, with its kind if the listing tells.
pub type DirEntry = (BString, Option<PathKind>);

/// An open directory. A method that takes a `name` takes one plain name, and follows no symlink
/// (nor, on Windows, a junction).
pub struct Dir(os::Handle);

impl Dir {
    /// Whether a directory's stamp always changes with its list of names. On Windows, FAT's do not.
    pub const HAS_RELIABLE_STAMPS: bool = cfg!(unix);

    /// Whether [`Self::sync_filesystem`] does anything on this system.
    pub const CAN_SYNC_FILESYSTEM: bool = cfg!(target_os = "linux");

    /// The suffix of the name under which [`Self::swap`] parks a file.
    pub const PARKED_SUFFIX: &[u8] = b"-aside";

    /// Opens the directory at `path`, which may lead through symlinks.
    pub fn open(path: &Path) -> io::Result<Self> {
        os::Handle::open(path).map(Self)
    }

    /// Opens a subdirectory, or with the name `.` this directory again.
    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        self.0.child(name).map(Self)
    }

    /// Opens a directory anywhere below this one, never through a symlink.
    pub fn descend(&self, path: &ProjectPath) -> io::Result<Self> {
        let mut names = path.names();
        let Some(first) = names.next() else { return self.child(b".") };
        let mut dir = self.child(first)?;
        for name in names {
            dir = dir.child(name)?;
        }
        Ok(dir)
    }

    /// Returns the stat of this directory itself.
    pub fn own_stat(&self) -> io::Result<Stat> {
        self.0.own_stat()
    }

    /// Returns the stat of an entry. For a symlink that is the link's own.
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        self.0.stat(name)
    }

    /// Returns the stat of a path anywhere below this directory.
    ///
    /// This is cheaper than [`Self::descend`], but it follows symlinks among the directories on the
    /// way, so check those first.
    pub fn stat_below(&self, path: &ProjectPath) -> io::Result<Stat> {
        if path.is_root() { self.own_stat() } else { self.stat(path.as_bytes()) }
    }

    /// Returns the directory's entries in no particular order, without `.` and `..`.
    pub fn list(&self) -> io::Result<Vec<DirEntry>> {
        self.0.list()
    }

    /// Opens a file to read it.
    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        self.0.open_file(name)
    }

    /// Opens a file to write over it in place. Use this only on copies that can be thrown away.
    pub fn open_for_overwrite(&self, name: &[u8]) -> io::Result<File> {
        self.0.open_for_overwrite(name)
    }

    /// Returns a symlink's target.
    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        self.0.read_link(name)
    }

    /// Creates a file with these bytes and this mode, without syncing it. It fails if the name is
    /// taken.
    pub fn create_file(&self, name: &[u8], bytes: &[u8], mode: u16) -> io::Result<File> {
        self.0.create_file(name, bytes, mode)
    }

    /// Creates a symlink to `target`.
    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        self.0.create_symlink(name, target)
    }

    /// Creates a subdirectory.
    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        self.0.create_dir(name)
    }

    /// Sets this directory's own permission bits. On Windows it does nothing.
    pub fn set_mode(&self, mode: u16) -> io::Result<()> {
        self.0.set_mode(mode)
    }

    /// Removes a file or a symlink.
    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        self.0.remove_file(name)
    }

    /// Removes a subdirectory. It fails unless that is empty.
    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        self.0.remove_dir(name)
    }

    /// Makes the directory's list of names durable.
    pub fn sync(&self) -> io::Result<()> {
        self.0.sync()
    }

    /// Makes everything on this directory's filesystem durable in one call, where
    /// [`Self::CAN_SYNC_FILESYSTEM`] is set.
    pub fn sync_filesystem(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        self.0.sync_filesystem()?;
        Ok(())
    }

    /// Moves `name` to `other_name` in `other`. It fails if something is there.
    pub fn rename_no_replace(
        &self,
        name: &[u8],
        other: &Self,
        other_name: &[u8],
    ) -> io::Result<()> {
        match self.0.rename_no_replace(name, &other.0, other_name) {
            Err(error) if is_unsupported(&error) => {}
            result => return result,
        }
        if other.stat(other_name).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.0.rename(name, &other.0, other_name)
    }

    /// Exchanges `name` with `other_name` in `other`.
    ///
    /// Where that cannot be atomic, the other file is parked under `name` plus
    /// [`Self::PARKED_SUFFIX`], so that it has a name at every moment.
    pub fn swap(&self, name: &[u8], other: &Self, other_name: &[u8]) -> io::Result<()> {
        match self.0.exchange(name, &other.0, other_name) {
            Err(error) if is_unsupported(&error) => {}
            result => return result,
        }
        let parked = [name, Self::PARKED_SUFFIX].concat();
        let is_linked = other.0.hard_link(other_name, &self.0, &parked).is_ok();
        if !is_linked {
            other.0.rename(other_name, &self.0, &parked)?;
        }
        if let Err(error) = self.0.rename(name, &other.0, other_name) {
            if !is_linked {
                self.0.rename(&parked, &other.0, other_name)?;
            }
            return Err(error);
        }
        self.0.rename(&parked, &self.0, name)
    }
}

/// Returns whether the system or the filesystem lacks the kind of rename that was asked for.
fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}
