//! Writing a database without harming it, or a program that has it open.
//!
//! A new file in a database's place would meet the old one's log, and the old one's users would go
//! on with a file that nobody else sees. Nobody can be sure that there are none, so one database
//! becomes another through SQLite, in one transaction. Only where that cannot be done, as for a
//! deletion, is the file itself replaced, and then only if nobody is seen to have it open.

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
    /// As for any file, with other programs kept out meanwhile if that is needed.
    Swap(Option<ClosedDatabase>),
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
    if stat.is_some_and(|stat| is_any_database(stat.size, &header))
        && open_files.is_open_for_writing(&place.on_disk)
    {
        return Ok(Approach::Leave(Hindrance::InUse));
    }
    let mut stale = SIDE_ENDINGS.map(|ending| place.side_file(ending)).to_vec();
    stale.retain(|file| is_database(&wanted) && file.symlink_metadata().is_ok());
    if stale.iter().any(|file| open_files.is_open_for_writing(file)) {
        return Ok(Approach::Leave(Hindrance::InUse));
    }
    Ok(Approach::SwapWithout(stale))
}

/// Returns whether a step would be left because a program has its database open. Unlike
/// [`approach`], it takes no lock and changes nothing.
pub fn would_be_left(
    root: &Path,
    step: &Step,
    wanted: impl FnOnce() -> Vec<u8>,
    open_files: &OpenFiles,
) -> bool {
    let file = step.path.on_disk(root);
    let size = file.symlink_metadata().map_or(0, |it| if it.is_file() { it.len() } else { 0 });
    if !is_paged(size) {
        return false;
    }
    let dir = Dir::open(file.parent().unwrap_or(root));
    let header = dir.map_or(Vec::new(), |dir| start_of(&dir, step.path.name()));
    is_any_database(size, &header)
        && !(is_database(&header) && is_database(&wanted()))
        && open_files.is_open_for_writing(&file)
}

/// Returns whether a file that starts so may be a database of some kind: binary, and made of pages.
fn is_any_database(size: u64, start: &[u8]) -> bool {
    is_paged(size) && start.contains(&0)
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
        let is_open = || open_files.is_open_for_writing(&self.on_disk);
        if self.open_file().is_err() {
            return Ok(if is_open() { Approach::Leave(Hindrance::InUse) } else { self.unopened() });
        }
        let can_copy =
            is_database(&wanted) && (!uses_wal || format::have_same_page_size(header, &wanted));
        // Writing in place would also change a hard-linked copy, such as a backup.
        if can_copy
            && (has_one_name || is_open())
            && let Ok(source) = load(&wanted)
        {
            let file = self.open_file()?;
            let connection = self.connect()?;
            let failure = read_header(&connection).err().map(|error| error.sqlite_error_code());
            if failure.is_none_or(|code| code == Some(ErrorCode::DatabaseBusy)) {
                let open = OpenDatabase { connection, source, wanted, file, place: self };
                return Ok(Approach::InPlace(Box::new(open)));
            }
        }
        if is_open() {
            return Ok(Approach::Leave(Hindrance::InUse));
        }

        let file = self.open_file()?;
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
            return Ok(Approach::Swap(Some(ClosedDatabase {
                _lock: connection,
                file,
                place: self,
            })));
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

    /// Opens the file itself. It must be closed only after any connection, whose locks go with it.
    fn open_file(&self) -> std::io::Result<File> {
        OpenOptions::new().read(true).write(true).open(&self.on_disk)
    }

    /// Returns the database as it is now.
    fn read(&self, file: &File) -> Result<Vec<u8>> {
        let copy = snapshot(&self.dir, self.path.name(), file, LARGEST_FILE);
        Ok(copy.with_context(|| format!("cannot read the database {}", self.path))?.bytes)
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

/// A database that is to be replaced as a file. Other programs are kept out until this is dropped.
pub struct ClosedDatabase {
    _lock: Connection,
    file: File,
    place: Place,
}

impl ClosedDatabase {
    /// Returns the database as it is now, which nobody can change.
    pub fn present(&self) -> Result<Vec<u8>> {
        self.place.read(&self.file)
    }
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
        drop(connection);
        // The rows are right whatever becomes of these, and the result is recorded as it is.
        if let FileKind::File { mode } = kind {
            let _ = platform::set_mode(&file, mode);
        }
        drop(file);
        if !place.side_file(WAL).exists() {
            let _ = put_header_back(&place, &wanted);
        }
    }
}

/// Overwrites a database's header, unless a connection may have pages in its cache: old counters
/// could make it take those for current. In WAL mode such a connection keeps a shared lock, so an
/// exclusive one proves that there is none. Otherwise it shows only as an open file.
fn put_header_back(place: &Place, wanted: &[u8]) -> Result<()> {
    let may_be_open = || OpenFiles::default().may_be_open(&place.on_disk);
    // Windows cannot tell this process's handles from others', so there it is asked before the lock.
    if cfg!(windows) && may_be_open() {
        return Ok(());
    }
    let mut file = place.open_file()?;
    let connection = place.connect()?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")?;
    let mut present = Vec::new();
    file.read_to_end(&mut present)?;
    let is_alone = match place.side_file(WAL).metadata() {
        Ok(log) => log.len() == 0,
        Err(_) => cfg!(windows) || !may_be_open(),
    };
    if is_alone && format::has_same_rows(&present, wanted) {
        file.rewind()?;
        file.write_all(&wanted[..HEADER])?;
        file.sync_data()?;
    }
    Ok(())
}

impl WriteLock<'_> {
    /// Returns the database as it is now, which nobody can change until the lock is released.
    pub fn present(&self) -> Result<Vec<u8>> {
        self.place.read(self.file)
    }

    /// Replaces every page, commits, and releases the lock.
    pub fn write(self) -> Result<()> {
        let cannot = || format!("cannot write the database {}", self.place.path);
        let outcome = self.backup.step(-1).with_context(cannot)?;
        ensure!(outcome == StepResult::Done, "{}: it is locked", cannot());
        Ok(())
    }
}
