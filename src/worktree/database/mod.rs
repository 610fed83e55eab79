//! SQLite databases, which are one thing with their side files.
//!
//! A database is recorded with its log folded in, and its side files are never recorded or written.

mod format;
mod read;
mod write;

use std::io::Read;

pub use format::{fold_wal, has_same_rows, is_database};
pub(super) use read::snapshot;
pub use write::{Approach, ClosedDatabase, Hindrance, OpenDatabase, approach, would_be_left};

use crate::platform::Dir;

pub const WAL: &[u8] = b"-wal";
const JOURNAL: &[u8] = b"-journal";
const SHARED_MEMORY: &[u8] = b"-shm";
/// What SQLite adds to a database's name to name its side files.
pub const SIDE_ENDINGS: [&[u8]; 3] = [WAL, JOURNAL, SHARED_MEMORY];
const EXTENSIONS: [&[u8]; 5] = [b".db", b".db3", b".s3db", b".sqlite", b".sqlite3"];

/// Returns the name of the database whose side file this would be, going by the name alone.
pub fn database_of(name: &[u8]) -> Option<&[u8]> {
    let database = SIDE_ENDINGS.iter().find_map(|ending| name.strip_suffix(*ending))?;
    (!database.is_empty()).then_some(database)
}

/// Returns whether a file of this size can be made of a database's pages, SQLite's or another's.
pub fn is_paged(size: u64) -> bool {
    size > 0 && size.is_multiple_of(format::SMALLEST_PAGE as u64)
}

/// Returns whether `name` is a database's side file, and not just named like one. `start_of` gives
/// the first bytes of a file in the same folder, or none if there is no such file.
pub fn is_side_file(name: &[u8], start_of: impl Fn(&[u8]) -> Vec<u8>) -> bool {
    let Some(database) = database_of(name) else { return false };
    EXTENSIONS.iter().any(|extension| database.ends_with(extension))
        || is_database(&start_of(database))
        || format::is_log(&start_of(name))
}

/// Returns whether a file has a write-ahead log with anything in it.
pub(super) fn has_log(dir: &Dir, name: &[u8]) -> bool {
    format::is_log(&start_of(dir, &[name, WAL].concat()))
}

/// Returns as much of a file as tells what it is, or nothing if it cannot be read.
pub(super) fn start_of(dir: &Dir, name: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    if let Ok(file) = dir.open_file(name) {
        let _ = file.take(format::HEADER as u64).read_to_end(&mut start);
    }
    start
}
