//! whydid's own files and directories: owner-only, and never opened through a symlink.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

/// Returns the options for opening a file of whydid's own. The caller adds the access mode.
pub fn private_file() -> OpenOptions {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;
        options.mode(0o600).custom_flags(rustix::fs::OFlags::NOFOLLOW.bits() as i32);
    }
    options
}

/// Creates a directory and its missing parents, owner-only.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Closes an existing directory to other users. On Windows it keeps the rights of its parent.
#[cfg_attr(windows, expect(unused_variables))]
pub fn make_dir_private(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Creates an owner-only directory directly in the store's directory, unless it exists.
///
/// The store's directory itself is never created: one that has been deleted must not come back empty.
pub fn create_store_subdir(path: &Path) -> io::Result<()> {
    refuse_symlink(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    match fs::create_dir(path) {
        Ok(()) => make_dir_private(path),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => refuse_symlink(path),
        Err(error) => Err(error),
    }
}

/// Reads a file in the store's directory. This is safe even before the store has been checked.
pub fn read_private_file(path: &Path) -> io::Result<Vec<u8>> {
    refuse_symlink(path)?;
    fs::read(path)
}

/// Replaces an owner-only file atomically, so that a reader sees the old bytes or the new.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Fails if `path` is a symlink. A cloned project can bring a link to anything, such as a device
/// that never ends.
fn refuse_symlink(path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        return Err(io::Error::other(format!("{} is a symlink", path.display())));
    }
    Ok(())
}
