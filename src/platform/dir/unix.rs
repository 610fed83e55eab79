//! The system calls behind `Dir` on Unix, where it is a file descriptor. `Dir` documents them.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use bstr::BString;
use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Uid};

use crate::platform::stat::{PathKind, Stat};

const DIRECTORY: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// The file descriptor of an open directory.
pub(super) struct Handle(OwnedFd);

impl Handle {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, DIRECTORY, Mode::empty())?))
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(fs::openat(&self.0, name, DIRECTORY | NO_FOLLOW, Mode::empty())?))
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(fs::fstat(&self.0)?.into())
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub fn list(&self) -> io::Result<Vec<(BString, Option<PathKind>)>> {
        let mut entries = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name == b"." || name == b".." {
                continue;
            }
            let kind = match entry.file_type() {
                FileType::Unknown => None,
                FileType::Directory => Some(PathKind::Dir),
                _ => Some(PathKind::File),
            };
            entries.push((name.into(), kind));
        }
        Ok(entries)
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        // Without NONBLOCK, a pipe that has just taken the file's place would hang the open.
        Ok(fs::openat(&self.0, name, NO_FOLLOW | OFlags::NONBLOCK, Mode::empty())?.into())
    }

    pub fn open_for_overwrite(&self, name: &[u8]) -> io::Result<File> {
        Ok(fs::openat(&self.0, name, NO_FOLLOW | OFlags::WRONLY, Mode::empty())?.into())
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub fn create_file(&self, name: &[u8], bytes: &[u8], mode: u16) -> io::Result<File> {
        let flags = NO_FOLLOW | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let mut file = File::from(fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?);
        file.write_all(bytes)?;
        self.give_to_dir_owner(name)?;
        // The mode comes last, because writing and changing the owner both clear the set-id bits.
        fs::fchmod(&file, Mode::from_raw_mode(fs::RawMode::from(mode)))?;
        Ok(file)
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        fs::symlinkat(target, &self.0, name)?;
        self.give_to_dir_owner(name)
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o777))?;
        self.give_to_dir_owner(name)
    }

    pub fn set_mode(&self, mode: u16) -> io::Result<()> {
        Ok(fs::fchmod(&self.0, Mode::from_raw_mode(fs::RawMode::from(mode)))?)
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    pub fn sync(&self) -> io::Result<()> {
        Ok(fs::fsync(&self.0)?)
    }

    #[cfg(target_os = "linux")]
    pub fn sync_filesystem(&self) -> io::Result<()> {
        Ok(fs::syncfs(&self.0)?)
    }

    /// Renames an entry, replacing whatever has the new name.
    pub fn rename(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(&self.0, name, &to.0, to_name)?)
    }

    /// Gives a file a second name.
    pub fn hard_link(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        Ok(fs::linkat(&self.0, name, &to.0, to_name, AtFlags::empty())?)
    }

    /// Renames an entry atomically unless the new name is taken. Not every filesystem can.
    pub fn rename_no_replace(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        self.rename_with(name, to, to_name, RenameFlags::NOREPLACE)
    }

    /// Exchanges two entries atomically. Not every filesystem can.
    pub fn exchange(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        self.rename_with(name, to, to_name, RenameFlags::EXCHANGE)
    }

    fn rename_with(
        &self,
        name: &[u8],
        to: &Self,
        to_name: &[u8],
        flags: RenameFlags,
    ) -> io::Result<()> {
        match fs::renameat_with(&self.0, name, &to.0, to_name, flags) {
            Err(rustix::io::Errno::NOTSUP) => Err(io::ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }

    /// Gives a new entry the owner and group of this directory, if this process is root. What root
    /// writes into a user's directory, as in a container, must stay that user's to edit.
    fn give_to_dir_owner(&self, name: &[u8]) -> io::Result<()> {
        if rustix::process::geteuid().is_root() {
            let dir = fs::fstat(&self.0)?;
            let user = Uid::from_raw(dir.st_uid);
            let group = Gid::from_raw(dir.st_gid);
            // Some mounts refuse this, and the entry is right all the same.
            let _ = fs::chownat(&self.0, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW);
        }
        Ok(())
    }
}
