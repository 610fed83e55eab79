//! Recognising the files that SQLite keeps beside a database.

use super::format;

/// The suffix of a database's write-ahead log.
pub const WAL_SUFFIX: &[u8] = b"-wal";
/// The suffix of a database's rollback journal.
pub(super) const JOURNAL_SUFFIX: &[u8] = b"-journal";
const SHARED_MEMORY_SUFFIX: &[u8] = b"-shm";
/// What SQLite adds to a database's name to name its side files.
pub const SIDE_FILE_SUFFIXES: [&[u8]; 3] = [WAL_SUFFIX, JOURNAL_SUFFIX, SHARED_MEMORY_SUFFIX];
const DATABASE_EXTENSIONS: [&[u8]; 5] = [b".db", b".db3", b".s3db", b".sqlite", b".sqlite3"];

/// Returns the name of the database whose side file this would be, going by the name alone.
pub fn database_of(name: &[u8]) -> Option<&[u8]> {
    let database = SIDE_FILE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(*suffix))?;
    (!database.is_empty()).then_some(database)
}

/// Returns whether `name` is a database's side file, and not just named like one. `read_header` gives
/// the first bytes of a file in the same directory, or none if there is no such file.
pub fn is_side_file(name: &[u8], read_header: impl Fn(&[u8]) -> Vec<u8>) -> bool {
    let Some(database) = database_of(name) else { return false };
    DATABASE_EXTENSIONS.iter().any(|extension| database.ends_with(extension))
        || format::is_database(&read_header(database))
        || format::is_log(&read_header(name))
}
