//! The system calls behind `Dir` on Windows, where it is a path. `Dir` documents them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use crate::platform::files::{create_symlink, set_mode};
use crate::platform::stat::{NodeKind, PathKind, Stat};

/// How often a read is retried: briefly, since a file that is locked for good makes every scan wait.
const READ_RETRIES: u32 = 6;
/// How often a rename or a removal is retried, which comes to about a second.
const WRITE_RETRIES: u32 = 10;

/// The verbatim path of a directory.
pub(super) struct Handle(PathBuf);

impl Handle {
    pub fn open(path: &Path) -> io::Result<Self> {
        // The verbatim form lifts the length limit and makes names such as `nul` plain files.
        Ok(Self(fs::canonicalize(path)?))
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        if name == b"." {
            return Ok(Self(self.0.clone()));
        }
        match self.stat(name)?.kind {
            NodeKind::Dir => Ok(Self(self.path(name))),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(fs::metadata(&self.0)?.into())
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(fs::symlink_metadata(self.path(name))?.into())
    }

    pub fn list(&self) -> io::Result<Vec<(BString, Option<PathKind>)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            let kind = if entry.file_type()?.is_dir() { PathKind::Dir } else { PathKind::File };
            entries.push((entry.file_name().into_encoded_bytes().into(), Some(kind)));
        }
        Ok(entries)
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        retry_while_in_use(READ_RETRIES, || File::open(self.path(name)))
    }

    pub fn open_for_overwrite(&self, name: &[u8]) -> io::Result<File> {
        File::options().write(true).open(self.path(name))
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::read_link(self.path(name))?.into_os_string().into_encoded_bytes())
    }

    pub fn create_file(&self, name: &[u8], bytes: &[u8], mode: u16) -> io::Result<File> {
        let mut file = File::create_new(self.path(name))?;
        file.write_all(bytes)?;
        set_mode(&file, mode)?;
        Ok(file)
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let target = target.to_path_lossy();
        let target_kind = PathKind::of(&self.0.join(&target));
        create_symlink(&target, &self.path(name), target_kind).map_err(|error| {
            io::Error::other(format!("{error} (symlinks need Developer Mode or an administrator)"))
        })
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.path(name))
    }

    /// Does nothing: a directory has no mode on Windows.
    pub fn set_mode(&self, _mode: u16) -> io::Result<()> {
        Ok(())
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        let path = self.path(name);
        if fs::symlink_metadata(&path)?.file_type().is_symlink_dir() {
            fs::remove_dir(path)
        } else {
            retry_while_in_use(WRITE_RETRIES, || fs::remove_file(&path))
        }
    }

    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::remove_dir(self.path(name))
    }

    /// Does nothing: NTFS journals names by itself, and offers no call for this.
    pub fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    /// Renames an entry, replacing whatever has the new name.
    pub fn rename(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        retry_while_in_use(WRITE_RETRIES, || fs::rename(self.path(name), to.path(to_name)))
    }

    /// Gives a file a second name.
    pub fn hard_link(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        fs::hard_link(self.path(name), to.path(to_name))
    }

    /// Fails as unsupported, so that `Dir` takes its fallback.
    pub fn rename_no_replace(&self, _name: &[u8], _to: &Self, _to_name: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Fails as unsupported, so that `Dir` takes its fallback.
    pub fn exchange(&self, _name: &[u8], _to: &Self, _to_name: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn path(&self, name: &[u8]) -> PathBuf {
        self.0.join(name.to_os_str_lossy())
    }
}

/// Calls `attempt` again, after pauses that double from 1 ms, while it fails as it does on a file
/// that is in use. Editors, indexers and virus scanners hold files open for a moment.
fn retry_while_in_use<T>(retries: u32, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;

    let mut pauses = (0..retries).map(|round| Duration::from_millis(1 << round));
    loop {
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        if !matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) {
            return Err(error);
        }
        let Some(pause) = pauses.next() else {
            let advice = format!("another program may have it open; close it there ({error})");
            return Err(io::Error::new(error.kind(), advice));
        };
        std::thread::sleep(pause);
    }
}
