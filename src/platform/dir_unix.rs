use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use bstr::BString;
use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Uid};

use super::dir::{NodeKind, Stat, stamp_of};
use crate::model::{FileKind, Time};

/// An open folder. Its methods take one plain name and never follow a symlink.
pub struct Dir(OwnedFd);

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

impl Dir {
    /// Whether a folder's stamp always changes with its list of names.
    pub const STAMPS_ARE_SURE: bool = true;

    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, FOLDER, Mode::empty())?))
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(fs::openat(&self.0, name, FOLDER | NO_LINK, Mode::empty())?))
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(fs::fstat(&self.0)?.into())
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    /// The names in it, each with whether it is a folder if the listing tells.
    pub fn list(&self) -> io::Result<Vec<(BString, Option<bool>)>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            let (name, kind) = (entry.file_name().to_bytes(), entry.file_type());
            if name != b"." && name != b".." {
                names.push((name.into(), (kind != FileType::Unknown).then_some(kind.is_dir())));
            }
        }
        Ok(names)
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        // Without NONBLOCK, a pipe that has just taken the file's place would hang the open.
        Ok(fs::openat(&self.0, name, NO_LINK | OFlags::NONBLOCK, Mode::empty())?.into())
    }

    /// Opens a file to write over it in place. Only for copies that can be thrown away.
    pub fn reopen_file(&self, name: &[u8]) -> io::Result<File> {
        Ok(fs::openat(&self.0, name, NO_LINK | OFlags::WRONLY, Mode::empty())?.into())
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub fn create_file(&self, name: &[u8], bytes: &[u8], mode: u16) -> io::Result<File> {
        let flags = NO_LINK | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let mut file = File::from(fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?);
        file.write_all(bytes)?;
        self.pass_on_owner(name)?;
        // Last, because writing and changing the owner both clear the set-id bits.
        fs::fchmod(&file, Mode::from_raw_mode(fs::RawMode::from(mode)))?;
        Ok(file)
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        fs::symlinkat(target, &self.0, name)?;
        self.pass_on_owner(name)
    }

    pub fn create_folder(&self, name: &[u8]) -> io::Result<()> {
        fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o777))?;
        self.pass_on_owner(name)
    }

    pub fn set_mode(&self, mode: u16) -> io::Result<()> {
        Ok(fs::fchmod(&self.0, Mode::from_raw_mode(fs::RawMode::from(mode)))?)
    }

    /// What root writes into a user's folder, as in a container, must stay that user's to edit.
    fn pass_on_owner(&self, name: &[u8]) -> io::Result<()> {
        if rustix::process::geteuid().is_root() {
            let folder = fs::fstat(&self.0)?;
            let (user, group) = (Uid::from_raw(folder.st_uid), Gid::from_raw(folder.st_gid));
            // Some mounts refuse; the file is still right.
            let _ = fs::chownat(&self.0, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW);
        }
        Ok(())
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    /// Fails unless the folder is empty.
    pub fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Makes its list of names durable.
    pub fn sync(&self) -> io::Result<()> {
        Ok(fs::fsync(&self.0)?)
    }

    /// Whether [`Self::sync_filesystem`] does anything here.
    pub const SYNCS_FILESYSTEM: bool = cfg!(target_os = "linux");

    /// Makes everything on this folder's filesystem durable in one call.
    pub fn sync_filesystem(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        fs::syncfs(&self.0)?;
        Ok(())
    }

    pub(super) fn rename(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(&self.0, name, &to.0, to_name)?)
    }

    pub(super) fn link(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        Ok(fs::linkat(&self.0, name, &to.0, to_name, AtFlags::empty())?)
    }

    pub(super) fn rename_exclusively(
        &self,
        name: &[u8],
        to: &Self,
        to_name: &[u8],
    ) -> io::Result<()> {
        self.rename_with(name, to, to_name, RenameFlags::NOREPLACE)
    }

    pub(super) fn exchange(&self, name: &[u8], to: &Self, to_name: &[u8]) -> io::Result<()> {
        self.rename_with(name, to, to_name, RenameFlags::EXCHANGE)
    }

    fn rename_with(
        &self,
        name: &[u8],
        to: &Self,
        to_name: &[u8],
        how: RenameFlags,
    ) -> io::Result<()> {
        match fs::renameat_with(&self.0, name, &to.0, to_name, how) {
            Err(rustix::io::Errno::NOTSUP) => Err(io::ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }
}

impl From<fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: fs::Stat) -> Self {
        let mode = stat.st_mode as u16 & 0o7777;
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => NodeKind::File(FileKind::File { mode }),
            FileType::Symlink => NodeKind::File(FileKind::Symlink),
            FileType::Directory => NodeKind::Folder,
            _ => NodeKind::Special,
        };
        let nanos =
            |seconds: u64, nanos: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        let modified = nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64);
        let changed = nanos(stat.st_ctime as u64, stat.st_ctime_nsec as u64);
        let size = stat.st_size as u64;
        let stamp = stamp_of(&[size, modified, changed, stat.st_ino as u64, stat.st_mode as u64]);
        Self { kind, size, mode, changed: Time(changed / 1000), inode: stat.st_ino as u64, stamp }
    }
}

impl Stat {
    pub fn of_file(file: &File) -> io::Result<Self> {
        Ok(fs::fstat(file)?.into())
    }
}
