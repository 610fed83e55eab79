//! Which user owns a file, and which user is behind this process.

use std::fs::Metadata;
use std::path::Path;

/// Returns whether this process's user owns a file. On Windows that is taken for granted, since each
/// user has a temporary directory of their own.
#[cfg_attr(windows, expect(unused_variables))]
pub fn is_own(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(metadata) == rustix::process::geteuid().as_raw();
    #[cfg(windows)]
    true
}

/// Returns the id of a file's owner, unless that is this process's user.
///
/// On Windows a new file takes the rights of its directory, so no owner is ever in the way.
#[cfg_attr(windows, expect(unused_variables))]
pub fn other_owner(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    if !is_own(metadata) {
        return Some(std::os::unix::fs::MetadataExt::uid(metadata));
    }
    None
}

/// Returns whether a file that this process makes in `dir` belongs to `owner`.
///
/// That is so on mounts that show one owner for every file, such as FAT drives, SMB shares and the
/// shared directories of virtual machines.
pub fn gives_new_files_to(dir: &Path, owner: u32) -> bool {
    let probe = tempfile::tempfile_in(dir).and_then(|file| file.metadata());
    probe.is_ok_and(|metadata| other_owner(&metadata) == Some(owner))
}

/// Returns whether this process is root on behalf of an ordinary user, as after `sudo` or `su`.
///
/// Root in a container is not: nobody has logged in there.
#[cfg(unix)]
pub fn is_elevated() -> bool {
    /// What Linux gives as the login id of a process that no login started.
    const NO_LOGIN: u32 = u32::MAX;

    if !rustix::process::geteuid().is_root() {
        return false;
    }
    let is_ordinary_id =
        |text: String| text.trim().parse::<u32>().is_ok_and(|id| id != 0 && id != NO_LOGIN);
    std::env::var("SUDO_UID").is_ok_and(is_ordinary_id)
        || std::env::var("PKEXEC_UID").is_ok_and(is_ordinary_id)
        || std::env::var("DOAS_USER").is_ok_and(|name| name != "root")
        || std::fs::read_to_string("/proc/self/loginuid").is_ok_and(is_ordinary_id)
}

/// Returns whether this process is root on behalf of an ordinary user, which on Windows it never is.
#[cfg(windows)]
pub fn is_elevated() -> bool {
    false
}
