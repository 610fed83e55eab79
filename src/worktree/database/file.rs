//! Opening one database of the project, as a file or through SQLite.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags};

use super::format;
use super::read::{copy_committed, read_header};
use super::side_files::{JOURNAL_SUFFIX, WAL_SUFFIX};
use crate::model::{LARGEST_FILE, ProjectPath};
use crate::platform::Dir;

/// How long to wait in all for a database's write lock.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// How long SQLite waits for a lock by itself. Its pauses grow to 100 ms, so over a longer time it
/// would miss the gaps between a busy writer's transactions.
const BUSY_TIMEOUT: Duration = Duration::from_millis(3);

/// Holds where a database is.
pub(super) struct DatabaseFile {
    /// The directory that holds the database.
    pub dir: Dir,
    pub path: ProjectPath,
    pub on_disk: PathBuf,
}

impl DatabaseFile {
    /// Returns the path of the side file with this suffix.
    pub fn side_file(&self, suffix: &[u8]) -> PathBuf {
        let mut name = self.on_disk.clone().into_os_string();
        name.push(&*String::from_utf8_lossy(suffix));
        name.into()
    }

    /// Returns whether the database has a write-ahead log or a rollback journal with anything in it.
    pub fn has_log(&self) -> bool {
        [WAL_SUFFIX, JOURNAL_SUFFIX].iter().any(|suffix| {
            format::is_log(&read_header(&self.dir, &[self.path.name(), *suffix].concat()))
        })
    }

    /// Opens the file itself, to read and write. It must be closed only after any connection, since
    /// closing it releases the connection's locks.
    pub fn open(&self) -> io::Result<File> {
        OpenOptions::new().read(true).write(true).open(&self.on_disk)
    }

    /// Returns the committed content of the database, which is open as `file`.
    pub fn read(&self, file: &File) -> Result<Vec<u8>> {
        let copy = copy_committed(&self.dir, self.path.name(), file, LARGEST_FILE)
            .with_context(|| format!("cannot read the database {}", self.path))?;
        Ok(copy.bytes)
    }

    /// Opens a connection that can write. It takes no lock yet.
    pub fn connect(&self) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let connection = Connection::open_with_flags(&self.on_disk, flags)
            .with_context(|| format!("cannot open the database {}", self.path))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection)
    }
}
