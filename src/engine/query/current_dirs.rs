//! Reads the directories of the project as the last scan saw them.

use anyhow::Result;

use crate::model::{Folder, ProjectPath};
use crate::store::{Order, Snapshot, tables};

/// Returns every directory that the last scan entered, with what it saw there, ordered by path.
pub fn current_dirs(snapshot: &Snapshot) -> Result<Vec<(ProjectPath, Folder)>> {
    snapshot.rows(tables::FOLDERS, .., Order::Ascending)?.collect()
}
