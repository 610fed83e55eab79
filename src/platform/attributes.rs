//! What a file has beside its bytes and its mode, and must keep when whydid replaces it.

use std::fs::File;
use std::io;
use std::path::Path;

/// Gives `new` the owner, the group and the extended attributes of `old`, which on Linux include its
/// ACL. `new` keeps its `mode`, and whatever this user may not set is left out.
///
/// `old` is not opened, since closing it would release this process's locks on a database.
#[cfg(unix)]
pub fn copy_attributes(old: &Path, new: &File, mode: u16) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use rustix::fs::{XattrFlags, fsetxattr, lgetxattr, llistxattr, llistxattr_query};

    const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
    /// These attributes vouch for the old bytes, or say how macOS stores them.
    const NOT_COPIED: [&[u8]; 4] =
        [b"security.capability", b"security.ima", b"security.evm", b"com.apple.decmpfs"];

    let Ok(old_metadata) = old.symlink_metadata() else { return Ok(()) };
    let new_metadata = new.metadata()?;
    let has_other_owner =
        old_metadata.uid() != new_metadata.uid() || old_metadata.gid() != new_metadata.gid();
    if has_other_owner {
        // A user may choose among their own groups, and only root among the owners.
        let _ = fchown(new, None, Some(old_metadata.gid()));
        let _ = fchown(new, Some(old_metadata.uid()), None);
    }
    let mut names = vec![0; llistxattr_query(old).unwrap_or(0)];
    if !names.is_empty() {
        let length = llistxattr(old, &mut names[..]).unwrap_or(0);
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        for name in names[..length].split(|byte| *byte == 0) {
            if !name.is_empty()
                && !NOT_COPIED.contains(&name)
                && let Ok(size) = lgetxattr(old, name, &mut value[..])
            {
                let _ = fsetxattr(new, name, &value[..size], XattrFlags::empty());
            }
        }
    }
    // A new owner clears the set-id bits, and an ACL sets the group's bits.
    if has_other_owner || !names.is_empty() {
        super::files::set_mode(new, mode)?;
    }
    Ok(())
}

/// Does nothing: on Windows a new file takes its rights from its directory.
#[cfg(windows)]
pub fn copy_attributes(_old: &Path, _new: &File, _mode: u16) -> io::Result<()> {
    Ok(())
}
