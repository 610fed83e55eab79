//! Small operations on files and paths that the standard library spells differently on each system.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::stat::PathKind;

/// Sets a file's permission bits. Windows has only the one that makes it read-only.
pub fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode.into());
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Returns `path` with the symlinks resolved in as much of it as exists. The result has no
/// separator at its end.
pub fn resolve_existing_part(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(resolved) = dunce::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            return resolved.join(rest).components().collect();
        }
    }
    path.components().collect()
}

/// Fills `buffer` from `offset`. Several threads can do this on one file at once.
#[cfg(unix)]
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

/// Fills `buffer` from `offset`. Several threads can do this on one file at once.
#[cfg(windows)]
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    if std::os::windows::fs::FileExt::seek_read(file, buffer, offset)? != buffer.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

/// Gives a file a second name: a symlink, or on Windows, where that takes a privilege, a hard link.
pub fn link_file(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    std::fs::hard_link(original, link)
}

/// Creates a symlink at `link`. Only Windows needs to know the kind of its target.
#[cfg_attr(unix, expect(unused_variables))]
pub fn create_symlink(target: &Path, link: &Path, target_kind: PathKind) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match target_kind {
        PathKind::Dir => std::os::windows::fs::symlink_dir(target, link),
        PathKind::File => std::os::windows::fs::symlink_file(target, link),
    }
}
