//! Moves a file or a directory, even to another filesystem, without losing a byte.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::dir::Dir;
use super::private_files::create_private_dir;

/// Moves a file or a directory.
///
/// Across filesystems it copies without following symlinks, syncs and compares each copy, and only
/// then deletes the original. Sockets and pipes hold nothing, and are left out.
pub fn move_path(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => move_by_copying(from, to),
        result => result,
    }
}

fn move_by_copying(from: &Path, to: &Path) -> io::Result<()> {
    if let Err(error) = copy_verified(from, to) {
        let _ = remove(to);
        return Err(error);
    }
    remove(from)
}

fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_file() {
        fs::remove_file(path)
    } else {
        fs::remove_dir_all(path)
    }
}

/// Copies a symlink, a file, or a directory with all that is in it, and keeps the permissions.
fn copy_verified(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_symlink() {
        return copy_symlink(from, to);
    }
    if metadata.is_dir() {
        copy_dir(from, to)?;
    } else if metadata.is_file() {
        copy_file(from, to)?;
    } else {
        return Ok(());
    }
    fs::set_permissions(to, metadata.permissions())
}

fn copy_symlink(from: &Path, to: &Path) -> io::Result<()> {
    let target = fs::read_link(from)?.into_os_string();
    let dir = Dir::open(to.parent().unwrap_or(to))?;
    let name = to.file_name().unwrap_or_default();
    dir.create_symlink(name.as_encoded_bytes(), target.as_encoded_bytes())
}

fn copy_dir(from: &Path, to: &Path) -> io::Result<()> {
    create_private_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy_verified(&from.join(&name), &to.join(&name))?;
    }
    Dir::open(to)?.sync()
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let options = fs_extra::file::CopyOptions::new();
    fs_extra::file::copy(from, to, &options).map_err(io::Error::other)?;
    // The copy may be read-only, and only Windows must have it open for writing to sync it.
    File::options().read(true).append(cfg!(windows)).open(to)?.sync_all()?;
    if hash_file(from)? != hash_file(to)? {
        return Err(io::Error::other(format!("the copy of {} differs", from.display())));
    }
    Ok(())
}

fn hash_file(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_single_file_is_moved_by_copying() {
        let dir = tempfile::tempdir().unwrap();
        let from = dir.path().join("app.db-wal");
        let to = dir.path().join("to");
        fs::write(&from, "kept").unwrap();
        move_by_copying(&from, &to).unwrap();
        assert_eq!(fs::read(&to).unwrap(), b"kept");
        assert!(!from.exists());
    }

    #[test]
    fn a_read_only_file_is_copied() {
        let dir = tempfile::tempdir().unwrap();
        let from = dir.path().join("from");
        let to = dir.path().join("to");
        fs::write(&from, "kept").unwrap();
        fs::set_permissions(&from, fs::Permissions::from_mode(0o444)).unwrap();
        copy_verified(&from, &to).unwrap();
        assert_eq!(fs::read(&to).unwrap(), b"kept");
        assert!(fs::metadata(&to).unwrap().permissions().readonly());
    }
}
