//! Turning one database into another through SQLite, in one transaction.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use super::file::{DatabaseFile, LOCK_TIMEOUT};
use super::format::{self, HEADER_BYTES};
use super::side_files::WAL_SUFFIX;
use crate::model::FileKind;
use crate::platform::{self, OpenFiles};

/// A database that is to be written through SQLite.
pub struct DatabaseWriter {
    pub(super) connection: Connection,
    /// A connection to a copy of `wanted` in memory.
    pub(super) source: Connection,
    /// The bytes that the database is to have.
    pub(super) wanted: Vec<u8>,
    /// This is declared after the connection, and so closed after it, since closing it releases the
    /// connection's locks.
    pub(super) file: File,
    pub(super) database: DatabaseFile,
}

impl DatabaseWriter {
    /// Waits for the write lock. Returns `None` if another program keeps it for too long.
    pub fn lock(&mut self) -> Result<Option<WriteLock<'_>>> {
        let failure = || format!("cannot lock the database {}", self.database.path);
        let backup = Backup::new(&self.source, &mut self.connection).with_context(failure)?;
        let started = Instant::now();
        // Copying no page takes the lock all the same.
        while backup.step(0).with_context(failure)? != StepResult::More {
            if started.elapsed() > LOCK_TIMEOUT {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Some(WriteLock { backup, file: &self.file, database: &self.database }))
    }

    /// Closes a database that has been written, and gives it the mode in `kind`. If nobody else is
    /// connected it also gets back its old counters, and with them its very bytes.
    pub fn finish(self, kind: FileKind) {
        let Self { connection, wanted, file, database, .. } = self;
        drop(connection);
        // Failures are ignored from here on: the rows are right, and the result is recorded as it is.
        if let FileKind::File { mode } = kind {
            let _ = platform::set_mode(&file, mode);
        }
        drop(file);
        if !database.side_file(WAL_SUFFIX).exists() {
            let _ = restore_header(&database, &wanted);
        }
    }
}

/// Holds a database's write lock. Dropping it leaves the database as it was.
pub struct WriteLock<'a> {
    backup: Backup<'a, 'a>,
    file: &'a File,
    database: &'a DatabaseFile,
}

impl WriteLock<'_> {
    /// Returns the database's content, which nobody can change until the lock is released.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.database.read(self.file)
    }

    /// Replaces every page, commits, and releases the lock.
    pub fn write(self) -> Result<()> {
        const ALL_PAGES: i32 = -1;

        let failure = || format!("cannot write the database {}", self.database.path);
        let outcome = self.backup.step(ALL_PAGES).with_context(failure)?;
        ensure!(outcome == StepResult::Done, "{}: it is locked", failure());
        Ok(())
    }
}

/// Overwrites a database's header with that of `wanted`, if nothing else differs.
///
/// It does not if another connection may have pages in its cache, since old counters could make it
/// take those for current. In WAL mode such a connection keeps a shared lock, so an exclusive one
/// proves that there is none. Otherwise it shows only as an open file.
fn restore_header(database: &DatabaseFile, wanted: &[u8]) -> Result<()> {
    let may_be_open = || OpenFiles::default().may_be_open(&database.on_disk);
    // Windows cannot tell this process's handles from others', so there it is asked before the lock.
    if cfg!(windows) && may_be_open() {
        return Ok(());
    }
    let mut file = database.open()?;
    let connection = database.connect()?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")?;
    let mut current = Vec::new();
    file.read_to_end(&mut current)?;
    let is_only_connection = match database.side_file(WAL_SUFFIX).metadata() {
        Ok(wal) => wal.len() == 0,
        Err(_) => cfg!(windows) || !may_be_open(),
    };
    if is_only_connection && format::has_same_rows(&current, wanted) {
        file.rewind()?;
        file.write_all(&wanted[..HEADER_BYTES])?;
        file.sync_data()?;
    }
    Ok(())
}
