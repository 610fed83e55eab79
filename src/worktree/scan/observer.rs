//! Following a scan as it runs, to set watches or to show progress.

use std::path::Path;

use crate::model::ProjectPath;

/// A file that a scan is about to read, because it is new or its stat has changed.
pub struct ChangedFile<'a> {
    /// The directory that holds the file.
    pub dir: &'a ProjectPath,
    pub name: &'a [u8],
    pub size: u64,
    /// Whether the last scan did not see this name.
    pub is_new: bool,
}

/// Hears of a scan's progress, from several threads. `()` is an observer that does nothing.
pub trait ScanObserver: Sync {
    /// Returns whether this observer watches directories. If it does not, the scan saves itself
    /// announcing each directory and looking at it again afterwards.
    fn sets_watches(&self) -> bool {
        false
    }

    /// Is called before a whole directory, or git's own, is looked at, so that a watch that is set
    /// here misses nothing.
    fn on_enter_dir(&self, _dir: &Path) {}

    /// Is told how much a first snapshot is about to read.
    fn on_totals_known(&self, _files: u64, _bytes: u64) {}

    /// Is told the size of each file that has been stored.
    fn on_file_stored(&self, _bytes: u64) {}

    /// Returns whether to leave a changed file to a later scan, and keep its last recorded version.
    fn should_defer(&self, _file: &ChangedFile) -> bool {
        false
    }
}

impl ScanObserver for () {}
