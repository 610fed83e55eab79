//! What a scan needs of the store.

use std::io::{self, Read};

use anyhow::Result;

use crate::model::{ContentHash, Edit, Folder, ProjectPath};

/// Gives a scan the rows of the last one, and takes its findings. It is called from several threads.
pub trait Memory: Sync {
    /// Returns a directory's row as the last scan left it.
    fn folder(&self, path: &ProjectPath) -> Result<Option<Folder>>;

    /// Stores all that `source` gives as a blob. `previous` is the file's last version.
    ///
    /// The outer error is the store's, and ends the scan. The inner one concerns only this file.
    fn keep(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>>;

    /// Takes a file that is not as it was.
    fn note_edit(&self, edit: Edit);

    /// Takes a directory's row that is not as it was, or `None` if it is gone or out of view.
    fn note_folder(
        &self,
        path: ProjectPath,
        row: Option<&Folder>,
        difference: Difference,
    ) -> Result<()>;
}

/// How a directory's row differs from the last scan's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    /// The directory had no row.
    NewFolder,
    /// Its row has changed, or is to be removed.
    Content,
}
