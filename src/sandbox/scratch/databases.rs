//! Keeps a SQLite database in the scratch copy from meeting another version's log.
//!
//! SQLite replays whatever log it finds beside a database, and so would mix the rows of two states.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::ProjectPath;

const SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

const HEADER: &[u8; 16] = b"SQLite format 3\0";

/// Returns the name of the database that a file of this name would be a side file of.
pub fn database_name(name: &[u8]) -> Option<&[u8]> {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix.as_bytes()))
}

/// Returns the paths that the side files of a database at `path` would have.
pub fn side_files(path: &ProjectPath) -> [ProjectPath; 3] {
    SUFFIXES
        .map(|suffix| ProjectPath::new([path.as_bytes(), suffix.as_bytes()].concat().as_slice()))
}

/// Tells whether there is a file at `path` that is no database, as `notes` is beside `notes-journal`.
pub fn is_other_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let has_read = path.is_file()
        && File::open(path)
            .and_then(|file| file.take(HEADER.len() as u64).read_to_end(&mut start))
            .is_ok();
    path.is_dir() || has_read && !start.is_empty() && start != HEADER
}
