//! Keeps a SQLite database in the scratch copy from meeting another version's log.
//!
//! SQLite replays whatever log it finds beside a database, and so would mix the rows of two states.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::model::ProjectPath;
use crate::worktree::database;

/// What every SQLite database starts with.
const MAGIC: &[u8] = b"SQLite format 3\0";

/// Returns the database that `path` would be a side file of, going by its name alone.
pub fn database_of(path: &ProjectPath) -> Option<ProjectPath> {
    database::database_of(path.as_bytes()).map(ProjectPath::new)
}

/// Returns the paths that the side files of a database at `path` would have.
pub fn side_files(path: &ProjectPath) -> [ProjectPath; 3] {
    database::SIDE_FILE_SUFFIXES
        .map(|ending| ProjectPath::new([path.as_bytes(), ending].concat().as_slice()))
}

/// Returns whether something that is no database is at `path`, as `notes` may be beside
/// `notes-journal`. An empty or unreadable file may be a database.
pub fn is_other_file(path: &Path) -> bool {
    if !path.is_file() {
        return path.is_dir();
    }
    read_magic(path).is_ok_and(|start| !start.is_empty() && start != MAGIC)
}

fn read_magic(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}
