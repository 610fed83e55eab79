//! Which files other processes have open.

use std::path::Path;

/// The files that other processes have open, listed once, when first asked about. Only the processes
/// that this user may inspect are seen: not root's, nor those in a virtual machine.
#[derive(Default)]
pub struct OpenFiles {
    #[cfg(unix)]
    handles: std::sync::OnceLock<Option<super::handles::Handles>>,
}

#[cfg(unix)]
impl OpenFiles {
    /// Returns whether another process has this file open for writing. If the system will not say,
    /// the answer is the safe one: yes.
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        self.handles().is_none_or(|handles| handles.to(file).any(|handle| handle.can_write()))
    }

    /// Returns whether another process may have this file open in any way: one is seen to, or one
    /// that cannot be inspected has mounted it, as a container does.
    pub fn may_be_open(&self, file: &Path) -> bool {
        self.handles().is_none_or(|it| it.to(file).next().is_some() || it.is_mounted_unseen(file))
    }

    /// Returns whether another process can still write to a deleted file that had this path.
    pub fn is_open_though_deleted(&self, file: &Path) -> bool {
        self.handles().is_some_and(|it| it.to_deleted(file).any(|handle| handle.can_write()))
    }

    fn handles(&self) -> Option<&super::handles::Handles> {
        self.handles.get_or_init(super::handles::Handles::list).as_ref()
    }
}

#[cfg(windows)]
impl OpenFiles {
    const SHARE_READ: u32 = 0x1;
    const SHARE_DELETE: u32 = 0x4;

    /// Returns whether another process has this file open for writing.
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        Self::is_refused(file, Self::SHARE_READ | Self::SHARE_DELETE)
    }

    /// Returns whether another process has this file open in any way. This one must not.
    pub fn may_be_open(&self, file: &Path) -> bool {
        Self::is_refused(file, 0)
    }

    /// Returns false: programs on Windows seldom allow a file that they have open to be deleted.
    pub fn is_open_though_deleted(&self, _file: &Path) -> bool {
        false
    }

    /// Returns whether the file cannot be opened on the terms that others do no more than `shared`.
    fn is_refused(file: &Path, shared: u32) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARING_VIOLATION: i32 = 32;
        let opened = std::fs::File::options().read(true).share_mode(shared).open(file);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }
}
