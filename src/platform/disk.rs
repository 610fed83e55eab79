//! Telling one file from another, and how full a disk is.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Which file a name stands for.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub device: u64,
    pub file: u64,
    /// How many names it has.
    pub links: u64,
}

impl Identity {
    pub fn of(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        return fs::metadata(path).map(Self::from);
        #[cfg(windows)]
        Self::of_file(winapi_util::Handle::from_path_any(path)?.as_file())
    }

    pub fn of_file(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        return file.metadata().map(Self::from);
        #[cfg(windows)]
        winapi_util::file::information(file).map(|file| Self {
            device: file.volume_serial_number(),
            file: file.file_index(),
            links: file.number_of_links(),
        })
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.device, self.file) == (other.device, other.file)
    }
}

#[cfg(unix)]
impl From<fs::Metadata> for Identity {
    fn from(file: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: file.dev(), file: file.ino(), links: file.nlink() }
    }
}

pub struct Space {
    /// What this user may still write.
    pub free: u64,
    pub total: u64,
}

pub fn space(folder: &Path) -> io::Result<Space> {
    let disk = fs4::statvfs(folder)?;
    Ok(Space { free: disk.available_space(), total: disk.total_space() })
}

/// Moves a folder. Across filesystems it copies without following links, syncs and compares each
/// copy, and only then deletes. Sockets and pipes hold nothing, and are left out.
pub fn move_folder(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        result => return result,
    }
    copy_checked(from, to).inspect_err(|_| drop(fs::remove_dir_all(to)))?;
    fs::remove_dir_all(from)
}

fn copy_checked(from: &Path, to: &Path) -> io::Result<()> {
    let source = fs::symlink_metadata(from)?;
    if source.is_symlink() {
        let (folder, name) = (to.parent().unwrap_or(to), to.file_name().unwrap_or_default());
        let target = fs::read_link(from)?.into_os_string();
        return super::Dir::open(folder)?
            .create_symlink(name.as_encoded_bytes(), target.as_encoded_bytes());
    } else if source.is_dir() {
        super::create_private_folder(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_checked(&from.join(&name), &to.join(&name))?;
        }
        super::Dir::open(to)?.sync()?;
    } else if source.is_file() {
        let options = fs_extra::file::CopyOptions::new();
        fs_extra::file::copy(from, to, &options).map_err(io::Error::other)?;
        // The copy may be read-only, and only Windows must have it open for writing to sync it.
        File::options().read(true).append(cfg!(windows)).open(to)?.sync_all()?;
        let hash = |path| {
            io::Result::Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
        };
        if hash(from)? != hash(to)? {
            return Err(io::Error::other(format!("the copy of {} differs", from.display())));
        }
    } else {
        return Ok(());
    }
    fs::set_permissions(to, source.permissions())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_read_only_file_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("from"), folder.path().join("to"));
        fs::write(&from, "kept").unwrap();
        fs::set_permissions(&from, fs::Permissions::from_mode(0o444)).unwrap();
        copy_checked(&from, &to).unwrap();
        assert_eq!(fs::read(&to).unwrap(), b"kept");
        assert!(fs::metadata(&to).unwrap().permissions().readonly());
    }
}
