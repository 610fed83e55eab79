use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::dir::{NodeKind, Stat, stamp_of};
use crate::model::{FileKind, Time};

/// A folder. Its methods take one plain name and never follow a symlink or junction.
pub struct Dir(PathBuf);

impl Dir {
    /// Whether a folder's stamp always changes with its list of names. On FAT it does not.
    pub const STAMPS_ARE_SURE: bool = false;

    pub fn open(path: &Path) -> io::Result<Self> {
        // The verbatim form lifts the length limit and makes names such as `nul` plain files.
        Ok(Self(fs::canonicalize(path)?))
    }

    fn path(&self, name: &[u8]) -> PathBuf {
        self.0.join(name.to_os_str_lossy())
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        if name == b"." {
            return Ok(Self(self.0.clone()));
        }
        match self.stat(name)?.kind {
            NodeKind::Folder => Ok(Self(self.path(name))),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(fs::metadata(&self.0)?.into())
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(fs::symlink_metadata(self.path(name))?.into())
    }

    /// The names in it, each with whether it is a folder if the listing tells.
    pub fn list(&self) -> io::Result<Vec<(BString, Option<bool>)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().into_encoded_bytes().into(), Some(entry.file_type()?.is_dir())))
        };
        fs::read_dir(&self.0)?.map(describe).collect()
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        // Brief, since a file that is locked for good costs every scan this wait.
        retry(6, || File::open(self.path(name)))
    }

    /// Opens a file to write over it in place. Only for copies that can be thrown away.
    pub fn reopen_file(&self, name: &[u8]) -> io::Result<File> {
        File::options().write(true).open(self.path(name))
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::read_link(self.path(name))?.into_os_string().into_encoded_bytes())
    }

    pub fn create_file(&self, name: &[u8], bytes: &[u8], mode: u16) -> io::Result<File> {
        let mut file = File::create_new(self.path(name))?;
        file.write_all(bytes)?;
        super::set_mode(&file, mode)?;
        Ok(file)
    }

    /// Does nothing: a folder has no mode here.
    pub fn set_mode(&self, _mode: u16) -> io::Result<()> {
        Ok(())
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let (target, link) = (target.to_path_lossy(), self.path(name));
        match self.0.join(&target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, link),
            false => std::os::windows::fs::symlink_file(target, link),
        }
        .map_err(|error| {
            io::Error::other(format!("{error} (symlinks need Developer Mode or an administrator)"))
        })
    }

    pub fn create_folder(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.path(name))
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        use std::os::windows::fs::FileTypeExt;
        let path = self.path(name);
        match fs::symlink_metadata(&path)?.file_type().is_symlink_dir() {
            true => fs::remove_dir(path),
            false => once_released(|| fs::remove_file(&path)),
        }
    }

    /// Fails unless the folder is empty.
    pub fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        fs::remove_dir(self.path(name))
    }

    /// NTFS journals names by itself, and offers no call for this.
    pub fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whether [`Self::sync_filesystem`] does anything here.
    pub const SYNCS_FILESYSTEM: bool = false;

    pub fn sync_filesystem(&self) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn rename(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        once_released(|| fs::rename(self.path(name), to.path(to_name)))
    }

    pub(super) fn link(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        fs::hard_link(self.path(name), to.path(to_name))
    }

    pub(super) fn rename_exclusively(&self, _: &[u8], _: &Self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn exchange(&self, _: &[u8], _: &Self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Editors, indexers and virus scanners hold files open for a moment, so wait about a second.
fn once_released(attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    retry(10, attempt)
}

fn retry<T>(rounds: u32, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let mut pauses = (0..rounds).map(|round| Duration::from_millis(1 << round));
    loop {
        match attempt() {
            Err(error)
                if matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) =>
            {
                let Some(pause) = pauses.next() else {
                    let advice =
                        format!("another program may have it open; close it there ({error})");
                    return Err(io::Error::new(error.kind(), advice));
                };
                std::thread::sleep(pause);
            }
            result => return result,
        }
    }
}

impl From<Metadata> for Stat {
    fn from(metadata: Metadata) -> Self {
        let mode = if metadata.permissions().readonly() { 0o444 } else { 0o644 };
        let kind = match metadata.file_type() {
            kind if kind.is_symlink() => NodeKind::File(FileKind::Symlink),
            kind if kind.is_dir() => NodeKind::Folder,
            _ => NodeKind::File(FileKind::File { mode }),
        };
        let (size, written, created) =
            (metadata.len(), metadata.last_write_time(), metadata.creation_time());
        let times = [metadata.modified(), metadata.created()].into_iter().flatten();
        let changed = times.map(Time::from).max().unwrap_or_default();
        Self {
            kind,
            size,
            mode,
            changed,
            inode: 0,
            stamp: stamp_of(&[size, written, created, mode.into()]),
        }
    }
}

impl Stat {
    pub fn of_file(file: &File) -> io::Result<Self> {
        Ok(file.metadata()?.into())
    }
}
