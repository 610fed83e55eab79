//! whydid's own files: owner-only, and never opened through a symlink.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Options for a file of whydid's own. The caller adds how it is to be opened.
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

/// Creates a folder and its missing parents, owner-only.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Closes an existing folder to other users. On Windows it keeps the rights of its parent.
#[cfg_attr(windows, expect(unused_variables))]
pub fn make_folder_private(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Sets a file's permission bits. Windows has only the one that makes it read-only.
pub fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode.into());
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Makes an owner-only folder directly in the store's, and never the store's own: one that has been
/// deleted must not come back empty.
pub fn create_inner_folder(path: &Path) -> io::Result<()> {
    refuse_symlink(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    match fs::create_dir(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => refuse_symlink(path),
        result => result.and_then(|()| make_folder_private(path)),
    }
}

/// Reads a file in the store's folder, even before the store has been opened and checked.
pub fn read_private_file(path: &Path) -> io::Result<Vec<u8>> {
    refuse_symlink(path)?;
    fs::read(path)
}

/// A cloned project can bring a link to anything, such as a device that never ends.
fn refuse_symlink(path: &Path) -> io::Result<()> {
    match path.is_symlink() {
        true => Err(io::Error::other(format!("{} is a symlink", path.display()))),
        false => Ok(()),
    }
}

/// Replaces an owner-only file in one step, so that a reader sees the old text or the new.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// `path` without links, as far as it exists.
pub fn resolve_existing_part(path: &Path) -> PathBuf {
    let resolve =
        |part: &Path| Some(dunce::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

/// Reads from `offset` in a way that several threads can share.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset);
    #[cfg(windows)]
    match std::os::windows::fs::FileExt::seek_read(file, buffer, offset)? == buffer.len() {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// The space that a file takes, which for a sparse one is less than its length.
pub fn disk_use(metadata: &fs::Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(metadata) * 512;
    #[cfg(windows)]
    metadata.len()
}

/// Whether writes to this folder can come from another machine or system, unseen by a native watcher.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn is_remote(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        // NFS, SMB, CIFS, SMB2, 9P (Windows drives under WSL) and VirtualBox shares.
        const REMOTE: [u32; 6] =
            [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997, 0x786f_4256];
        rustix::fs::statfs(folder).is_ok_and(|stat| REMOTE.contains(&(stat.f_type as u32)))
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// Whether this user owns a file. Windows gives each user a temporary folder of their own.
#[cfg_attr(windows, expect(unused_variables))]
pub fn is_own(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(metadata) == rustix::process::geteuid().as_raw();
    #[cfg(windows)]
    true
}

/// Gives a file a second name. On Windows that is a hard link, since a symlink takes a privilege.
pub fn link_file(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    fs::hard_link(original, link)
}

/// Only Windows needs to know what kind of thing a link leads to.
#[cfg_attr(unix, expect(unused_variables))]
pub fn create_link(target: &Path, link: &Path, is_to_folder: bool) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match is_to_folder {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}
