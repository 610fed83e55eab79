//! Facts about a filesystem: how full it is, and whether it is remote.

use std::fs::Metadata;
use std::io;
use std::path::Path;

/// Holds a filesystem's size and free space, in bytes.
pub struct DiskSpace {
    /// What this user may still write.
    pub free: u64,
    pub total: u64,
}

/// Returns the size and free space of the filesystem that holds `dir`.
pub fn disk_space(dir: &Path) -> io::Result<DiskSpace> {
    let stats = fs4::statvfs(dir)?;
    Ok(DiskSpace { free: stats.available_space(), total: stats.total_space() })
}

/// Returns the space that a file takes, which for a sparse one is less than its length.
pub fn disk_usage(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(metadata) * 512;
    #[cfg(windows)]
    metadata.len()
}

/// Returns whether writes to `dir` can come from another machine or system, unseen by a native
/// watcher. Only Linux is asked.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn is_remote(dir: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        // NFS, SMB, CIFS, SMB2, 9P (Windows drives under WSL) and VirtualBox shares.
        const REMOTE_TYPES: [u32; 6] =
            [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997, 0x786f_4256];
        rustix::fs::statfs(dir).is_ok_and(|stat| REMOTE_TYPES.contains(&(stat.f_type as u32)))
    }
    #[cfg(not(target_os = "linux"))]
    false
}
