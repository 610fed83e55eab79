//! Which files other processes have open.

use std::path::Path;

#[cfg(unix)]
use super::handles::{Handle, Handles};

/// Knows which files other processes have open. They are listed once, when first asked about.
///
/// Only the processes that this user may inspect are seen: not root's, nor those in a virtual machine.
#[derive(Default)]
pub struct OpenFiles {
    #[cfg(unix)]
    handles: std::sync::OnceLock<Option<Handles>>,
}

#[cfg(unix)]
impl OpenFiles {
    /// Returns whether another process has this file open for writing. If the system will not say,
    /// the answer is the safe one: yes.
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        let Some(handles) = self.handles() else { return true };
        handles.on_file(file).any(Handle::can_write)
    }

    /// Returns whether another process may have this file open in any way: one is seen to, or one
    /// that cannot be inspected has mounted it, as a container does.
    pub fn may_be_open(&self, file: &Path) -> bool {
        let Some(handles) = self.handles() else { return true };
        handles.on_file(file).next().is_some() || handles.is_mounted_by_hidden_process(file)
    }

    /// Returns whether another process can still write to a deleted file that had this path.
    pub fn is_open_though_deleted(&self, file: &Path) -> bool {
        let Some(handles) = self.handles() else { return false };
        handles.on_deleted_file(file).any(Handle::can_write)
    }

    fn handles(&self) -> Option<&Handles> {
        self.handles.get_or_init(Handles::list).as_ref()
    }
}

#[cfg(windows)]
impl OpenFiles {
    const SHARE_READ: u32 = 0x1;
    const SHARE_DELETE: u32 = 0x4;

    /// Returns whether another process has this file open for writing.
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        Self::has_sharing_violation(file, Self::SHARE_READ | Self::SHARE_DELETE)
    }

    /// Returns whether another process has this file open in any way. This process's own handles
    /// count too, so it must have none.
    pub fn may_be_open(&self, file: &Path) -> bool {
        Self::has_sharing_violation(file, 0)
    }

    /// Returns false: programs on Windows seldom allow a file that they have open to be deleted.
    pub fn is_open_though_deleted(&self, _file: &Path) -> bool {
        false
    }

    /// Returns whether the file cannot be opened while allowing others only `share_mode`.
    fn has_sharing_violation(file: &Path, share_mode: u32) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARING_VIOLATION: i32 = 32;
        let opened = std::fs::File::options().read(true).share_mode(share_mode).open(file);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }
}
