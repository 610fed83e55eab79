//! What a scan needs of the store.

use std::io::{self, Read};

use anyhow::Result;

use crate::model::{ContentHash, DirRow, Edit, ProjectPath};

/// Gives a scan the rows of the last one, and takes its findings. It is called from several threads.
pub trait ScanStore: Sync {
    /// Returns a directory's row as the last scan left it.
    fn dir_row(&self, path: &ProjectPath) -> Result<Option<DirRow>>;

    /// Stores all that `source` gives as a blob. `previous` is the file's last version.
    ///
    /// The outer error is the store's, and ends the scan. The inner one concerns only this file.
    fn put_blob(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>>;

    /// Takes a file that is not as it was.
    fn report_edit(&self, edit: Edit);

    /// Takes a directory's row that is not as it was, or `None` if it is gone or out of view.
    fn report_dir_row(
        &self,
        path: ProjectPath,
        row: Option<&DirRow>,
        difference: RowChange,
    ) -> Result<()>;
}

/// How a directory's row differs from the last scan's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowChange {
    /// The directory had no row.
    Added,
    /// Its row has changed, or is to be removed.
    Changed,
}
