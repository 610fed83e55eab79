//! Choosing how to write a database without harming it, or a program that has it open.
//!
//! A new file in a database's place would meet the old one's log, and the old one's users would go
//! on with a file that nobody else sees. Nobody can be sure that there are none, so one database
//! becomes another through SQLite, in one transaction. Only where that cannot be done, as for a
//! deletion, is the file itself replaced, and then only if nobody is seen to have it open.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, MAIN_DB};

use super::file::{DatabaseFile, LOCK_TIMEOUT};
use super::format::{self, HEADER_BYTES, is_database, is_paged};
use super::in_place::DatabaseWriter;
use super::read::read_header;
use super::side_files::{SIDE_FILE_SUFFIXES, WAL_SUFFIX};
use crate::model::Step;
use crate::platform::{Dir, FileId, OpenFiles};

/// Why a database must be left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteBlocker {
    #[error("another program has kept this database locked for {} s", LOCK_TIMEOUT.as_secs())]
    Locked,
    #[error("another program has this database open")]
    InUse,
    #[error("this database's log holds rows, and SQLite cannot open it to write")]
    Unopenable,
}

impl WriteBlocker {
    /// Returns what the user can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Locked | Self::InUse => "stop that program",
            Self::Unopenable => "make it writable, or move it away with its side files",
        }
    }
}

/// How one step may be taken.
pub enum WriteStrategy {
    /// Swap the file like any other, with other programs locked out meanwhile if that is needed.
    Swap(Option<LockedDatabase>),
    /// Swap the file like any other, once these side files of a database that is gone are cleared away.
    SwapAfterClearing(Vec<PathBuf>),
    /// Write the database through SQLite.
    InPlace(Box<DatabaseWriter>),
    /// Do not take the step.
    Skip(WriteBlocker),
}

/// A database that is to be replaced as a file. Other programs are locked out until this is dropped.
pub struct LockedDatabase {
    _lock: Connection,
    file: File,
    database: DatabaseFile,
}

impl LockedDatabase {
    /// Returns the database's content, which nobody can change.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.database.read(&self.file)
    }
}

/// Chooses how to take a step whose file may be a database. `wanted` is the step's new content.
pub fn choose_write_strategy(
    root: &Path,
    step: &Step,
    wanted: Vec<u8>,
    open_files: &OpenFiles,
) -> Result<WriteStrategy> {
    let Ok(dir) = Dir::open(root)?.descend(&step.path.parent().unwrap_or_default()) else {
        return Ok(WriteStrategy::Swap(None));
    };
    let database = DatabaseFile { dir, path: step.path.clone(), on_disk: step.path.on_disk(root) };
    let stat = database.dir.stat(step.path.name()).ok();
    let is_file = stat.is_some_and(|stat| stat.kind.is_regular_file());
    let header = if is_file { read_header(&database.dir, step.path.name()) } else { Vec::new() };
    if is_database(&header) {
        return strategy_for_sqlite(database, &header, wanted, open_files);
    }

    // Another kind of database, such as DuckDB's, cannot be written safely while it is open.
    if stat.is_some_and(|stat| may_be_any_database(stat.size, &header))
        && open_files.is_open_for_writing(&database.on_disk)
    {
        return Ok(WriteStrategy::Skip(WriteBlocker::InUse));
    }
    let mut stale_side_files = Vec::new();
    if is_database(&wanted) {
        stale_side_files.extend(SIDE_FILE_SUFFIXES.map(|suffix| database.side_file(suffix)));
        stale_side_files.retain(|file| file.symlink_metadata().is_ok());
    }
    if stale_side_files.iter().any(|file| open_files.is_open_for_writing(file)) {
        return Ok(WriteStrategy::Skip(WriteBlocker::InUse));
    }
    Ok(WriteStrategy::SwapAfterClearing(stale_side_files))
}

/// Returns whether a step would be left out because a program has its database open. Unlike
/// [`choose_write_strategy`], it takes no lock and changes nothing.
pub fn would_be_skipped(
    root: &Path,
    step: &Step,
    wanted: impl FnOnce() -> Vec<u8>,
    open_files: &OpenFiles,
) -> bool {
    let file = step.path.on_disk(root);
    let Ok(metadata) = file.symlink_metadata() else { return false };
    if !metadata.is_file() || !is_paged(metadata.len()) {
        return false;
    }
    let dir = Dir::open(file.parent().unwrap_or(root));
    let header = dir.map_or(Vec::new(), |dir| read_header(&dir, step.path.name()));
    if !may_be_any_database(metadata.len(), &header) {
        return false;
    }
    let can_write_in_place = is_database(&header) && is_database(&wanted());
    !can_write_in_place && open_files.is_open_for_writing(&file)
}

/// Returns whether a file may be a database of some kind: binary, and made of pages.
fn may_be_any_database(size: u64, header: &[u8]) -> bool {
    is_paged(size) && header.contains(&0)
}

/// Chooses how to give a SQLite database, which starts with `header`, the content `wanted`.
fn strategy_for_sqlite(
    database: DatabaseFile,
    header: &[u8],
    wanted: Vec<u8>,
    open_files: &OpenFiles,
) -> Result<WriteStrategy> {
    let uses_wal = format::is_in_wal_mode(header) || database.side_file(WAL_SUFFIX).exists();
    let has_one_name = FileId::of(&database.on_disk)?.links == 1;
    let is_in_use = || open_files.is_open_for_writing(&database.on_disk);
    if database.open().is_err() {
        if is_in_use() {
            return Ok(WriteStrategy::Skip(WriteBlocker::InUse));
        }
        return Ok(strategy_without_sqlite(&database));
    }

    let can_copy =
        is_database(&wanted) && (!uses_wal || format::have_same_page_size(header, &wanted));
    // Writing in place would also change a hard-linked copy, such as a backup.
    if can_copy
        && (has_one_name || is_in_use())
        && let Ok(source) = open_in_memory(&wanted)
    {
        let file = database.open()?;
        let connection = database.connect()?;
        let can_connect = match check_readable(&connection) {
            Ok(()) => true,
            Err(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy),
        };
        if can_connect {
            let open = DatabaseWriter { connection, source, wanted, file, database };
            return Ok(WriteStrategy::InPlace(Box::new(open)));
        }
    }
    if is_in_use() {
        return Ok(WriteStrategy::Skip(WriteBlocker::InUse));
    }

    // The file itself must be replaced, so other programs are locked out first.
    let file = database.open()?;
    let connection = database.connect()?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    if let Err(error) = connection.execute_batch("BEGIN EXCLUSIVE") {
        if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
            return Ok(WriteStrategy::Skip(WriteBlocker::Locked));
        }
        return Ok(strategy_without_sqlite(&database));
    }
    // Windows replaces no file that anyone has open, so it needs no lock and allows none.
    if !uses_wal && cfg!(unix) {
        return Ok(WriteStrategy::Swap(Some(LockedDatabase { _lock: connection, file, database })));
    }
    // The last connection to close folds the log in, and removes it.
    drop(connection);
    if database.side_file(WAL_SUFFIX).exists() {
        return Ok(WriteStrategy::Skip(WriteBlocker::InUse));
    }
    Ok(WriteStrategy::Swap(None))
}

/// Chooses how to replace a database that SQLite cannot write, being read-only or damaged.
fn strategy_without_sqlite(database: &DatabaseFile) -> WriteStrategy {
    if database.has_log() {
        WriteStrategy::Skip(WriteBlocker::Unopenable)
    } else {
        WriteStrategy::Swap(None)
    }
}

/// Opens a copy of a database in memory.
fn open_in_memory(bytes: &[u8]) -> rusqlite::Result<Connection> {
    const READ_ONLY: bool = true;

    let header = format::header_without_wal_mode(bytes);
    let content = header.chain(&bytes[HEADER_BYTES..]);
    let mut connection = Connection::open_in_memory()?;
    connection.deserialize_read_exact(MAIN_DB, content, bytes.len(), READ_ONLY)?;
    check_readable(&connection)?;
    Ok(connection)
}

/// Fails if SQLite would refuse the database as a whole. Damage further in does not hinder a copy.
fn check_readable(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_query_value(None, "schema_version", |_| Ok(()))
}
