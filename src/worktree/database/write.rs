//! Writing a database without harming it, or a program that has it open.
//!
//! A new file in a database's place would meet the old one's log, and the old one's users would go
//! on writing where nobody reads. So a database is replaced as a file only when it is known to be
//! closed. Otherwise its pages are replaced through SQLite, in one transaction.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::format::{self, HEADER};
use super::{JOURNAL, SIDE_ENDINGS, WAL, is_database, is_paged, snapshot, start_of};
use crate::model::{FileKind, LARGEST_FILE, ProjectPath, Step};
use crate::platform::{self, Dir, Identity, NodeKind, OpenFiles};

const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// SQLite's own waits grow to 100 ms, and would miss the gaps between a busy writer's transactions.
const LOCK_WAIT: Duration = Duration::from_millis(3);

/// Why a database must be left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hindrance {
    #[error("another program has kept this database locked for {} s", LOCK_PATIENCE.as_secs())]
    Locked,
    #[error("another program has this database open")]
    InUse,
    #[error("this database's log holds rows, and SQLite cannot open it to write")]
    Unopenable,
}

impl Hindrance {
    /// Returns what the user can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Locked | Self::InUse => "stop that program",
            Self::Unopenable => "make it writable, or move it away with its side files",
        }
    }
}

/// How one step may be taken.
pub enum Approach {
    /// As for any file. The connection, if any, keeps other programs out until it is dropped.
    Swap(Option<Connection>),
    /// As for any file, once these side files of a database that is gone are out of the way.
    SwapWithout(Vec<PathBuf>),
    InPlace(Box<OpenDatabase>),
    Leave(Hindrance),
}

/// Finds out how to take a step whose file may be a database. `wanted` is the step's new content.
pub fn approach(
    root: &Path,
    step: &Step,
    wanted: Vec<u8>,
    open_files: &OpenFiles,
) -> Result<Approach> {
    let Ok(dir) = Dir::open(root)?.descend(&step.path.parent().unwrap_or_default()) else {
        return Ok(Approach::Swap(None));
    };
    let place = Place { dir, path: step.path.clone(), on_disk: step.path.on_disk(root) };
    let stat = place.dir.stat(step.path.name()).ok();
    let is_file =
        stat.is_some_and(|stat| matches!(stat.kind, NodeKind::File(FileKind::File { .. })));
    let header = if is_file { start_of(&place.dir, step.path.name()) } else { Vec::new() };
    if is_database(&header) {
        return place.approach_database(&header, wanted, open_files);
    }

    // Another kind of database, such as DuckDB's, has no way in from outside.
    let is_other_database = stat.is_some_and(|stat| is_paged(stat.size)) && header.contains(&0);
    if is_other_database && open_files.is_open_for_writing(&place.on_disk) {
        return Ok(Approach::Leave(Hindrance::InUse));
    }
    let mut stale = SIDE_ENDINGS.map(|ending| place.side_file(ending)).to_vec();
    stale.retain(|file| is_database(&wanted) && file.symlink_metadata().is_ok());
    if stale.iter().any(|file| open_files.is_open_for_writing(file)) {
        return Ok(Approach::Leave(Hindrance::InUse));
    }
    Ok(Approach::SwapWithout(stale))
}

/// Where a database is.
struct Place {
    dir: Dir,
    path: ProjectPath,
    on_disk: PathBuf,
}

impl Place {
    fn approach_database(
        self,
        header: &[u8],
        wanted: Vec<u8>,
        open_files: &OpenFiles,
    ) -> Result<Approach> {
        let uses_wal = format::is_in_wal_mode(header) || self.side_file(WAL).exists();
        let has_one_name = Identity::of(&self.on_disk)?.links == 1;
        // An idle connection shows only as an open file. Even a closed database in WAL mode is not
        // replaced if that can be helped: whoever opens it just then would start a log for the old file.
        let is_open = || open_files.is_open_for_writing(&self.on_disk);
        let Ok(file) = OpenOptions::new().read(true).write(true).open(&self.on_disk) else {
            return Ok(if is_open() { Approach::Leave(Hindrance::InUse) } else { self.unopened() });
        };
        let can_copy =
            is_database(&wanted) && (!uses_wal || format::have_same_page_size(header, &wanted));
        if can_copy
            && (uses_wal && has_one_name || is_open())
            && let Ok(source) = load(&wanted)
        {
            let connection = self.connect()?;
            let failure = read_header(&connection).err().map(|error| error.sqlite_error_code());
            if failure.is_none_or(|code| code == Some(ErrorCode::DatabaseBusy)) {
                let open = OpenDatabase { connection, source, wanted, file, place: self };
                return Ok(Approach::InPlace(Box::new(open)));
            }
        }
        drop(file);
        if is_open() {
            return Ok(Approach::Leave(Hindrance::InUse));
        }

        let connection = self.connect()?;
        connection.busy_timeout(LOCK_PATIENCE)?;
        match connection.execute_batch("BEGIN EXCLUSIVE").map_err(|error| error.sqlite_error_code())
        {
            Ok(()) => {}
            Err(Some(ErrorCode::DatabaseBusy)) => return Ok(Approach::Leave(Hindrance::Locked)),
            Err(_) => return Ok(self.unopened()),
        }
        // Windows replaces no file that anyone has open, so it needs no lock and allows none.
        if !uses_wal && cfg!(unix) {
            return Ok(Approach::Swap(Some(connection)));
        }
        // The last connection to close folds the log in, and removes it.
        drop(connection);
        if self.side_file(WAL).exists() {
            return Ok(Approach::Leave(Hindrance::InUse));
        }
        Ok(Approach::Swap(None))
    }

    /// Returns the approach to a database that is read-only or damaged.
    fn unopened(&self) -> Approach {
        let has_log = [WAL, JOURNAL].iter().any(|ending| {
            format::is_log(&start_of(&self.dir, &[self.path.name(), *ending].concat()))
        });
        if has_log { Approach::Leave(Hindrance::Unopenable) } else { Approach::Swap(None) }
    }

    fn side_file(&self, ending: &[u8]) -> PathBuf {
        let mut name = self.on_disk.clone().into_os_string();
        name.push(&*String::from_utf8_lossy(ending));
        name.into()
    }

    fn connect(&self) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let connection = Connection::open_with_flags(&self.on_disk, flags)
            .with_context(|| format!("cannot open the database {}", self.path))?;
        connection.busy_timeout(LOCK_WAIT)?;
        Ok(connection)
    }
}

/// Opens a copy of a database in memory.
fn load(bytes: &[u8]) -> rusqlite::Result<Connection> {
    let header = format::header_without_wal_mode(bytes);
    let mut connection = Connection::open_in_memory()?;
    connection.deserialize_read_exact(
        MAIN_DB,
        header.chain(&bytes[HEADER..]),
        bytes.len(),
        true,
    )?;
    read_header(&connection)?;
    Ok(connection)
}

/// Fails if SQLite would refuse the database as a whole. Damage further in does not hinder a copy.
fn read_header(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_query_value(None, "schema_version", |_| Ok(()))
}

/// A database that is to be written through SQLite.
pub struct OpenDatabase {
    connection: Connection,
    source: Connection,
    wanted: Vec<u8>,
    /// Declared after the connection, and so closed after it: closing it drops the connection's locks.
    file: File,
    place: Place,
}

/// A database's write lock. Dropping it leaves the database as it was.
pub struct WriteLock<'a> {
    backup: Backup<'a, 'a>,
    file: &'a File,
    place: &'a Place,
}

impl OpenDatabase {
    /// Waits for the write lock. Returns `None` if another program keeps it for too long.
    pub fn lock(&mut self) -> Result<Option<WriteLock<'_>>> {
        let cannot = || format!("cannot lock the database {}", self.place.path);
        let backup = Backup::new(&self.source, &mut self.connection).with_context(cannot)?;
        let started = Instant::now();
        // Copying no page takes the lock all the same.
        while backup.step(0).with_context(cannot)? != StepResult::More {
            if started.elapsed() > LOCK_PATIENCE {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Some(WriteLock { backup, file: &self.file, place: &self.place }))
    }

    /// Closes a database that has been written, and gives it this mode. If nobody else is connected
    /// it also gets back its old counters, and with them its very bytes.
    pub fn finish(self, kind: FileKind) {
        let Self { connection, wanted, file, place, .. } = self;
        let used_wal = place.side_file(WAL).exists();
        drop(connection);
        // The rows are right whatever becomes of these, and the result is recorded as it is.
        if let FileKind::File { mode } = kind {
            let _ = platform::set_mode(&file, mode);
        }
        if used_wal && !place.side_file(WAL).exists() {
            let _ = put_header_back(&place, &file, &wanted);
        }
    }
}

/// Overwrites the header of a database in WAL mode. There every connection that has read a page
/// keeps a shared lock, so an exclusive one proves that no cache can be misled by the old counters.
fn put_header_back(place: &Place, mut file: &File, wanted: &[u8]) -> Result<()> {
    let connection = place.connect()?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")?;
    let mut present = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut present)?;
    let is_untouched =
        place.side_file(WAL).metadata()?.len() == 0 && format::has_same_rows(&present, wanted);
    if is_untouched {
        file.rewind()?;
        file.write_all(&wanted[..HEADER])?;
        file.sync_data()?;
    }
    Ok(())
}

impl WriteLock<'_> {
    /// Returns the database as it is now, which nobody can change until the lock is released.
    pub fn present(&self) -> Result<Vec<u8>> {
        let Place { dir, path, .. } = self.place;
        let copy = snapshot(dir, path.name(), self.file, LARGEST_FILE);
        Ok(copy.with_context(|| format!("cannot read the database {path}"))?.bytes)
    }

    /// Replaces every page, commits, and releases the lock.
    pub fn write(self) -> Result<()> {
        let cannot = || format!("cannot write the database {}", self.place.path);
        let outcome = self.backup.step(-1).with_context(cannot)?;
        ensure!(outcome == StepResult::Done, "{}: it is locked", cannot());
        Ok(())
    }
}
