//! Opening the redb database, and following it when its file is replaced.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase};

use super::dirs::StoreDirs;
use super::format;
use super::layout::DATABASE;
use crate::model::{Error, ErrorKind, Hint};
use crate::platform::FileId;

const READ_CACHE_BYTES: usize = 8 << 20;
/// The cache for writing is small, since a commit writes in the order of its keys.
const WRITE_CACHE_BYTES: usize = 2 << 20;

/// The database of a store, which its snapshots and writers share.
pub(super) struct SharedDatabase {
    pub dirs: Arc<StoreDirs>,
    handles: Mutex<Arc<Handles>>,
}

impl SharedDatabase {
    /// Opens the database. It fails unless the store has this whydid's format.
    pub fn open(dirs: &StoreDirs) -> Result<Self> {
        let handles = Handles::open_checked(dirs.current())?;
        Ok(Self { dirs: Arc::new(dirs.clone()), handles: Mutex::new(Arc::new(handles)) })
    }

    /// Returns the handles on the database. If another file has taken its place, as after a reset,
    /// that file is opened first.
    pub fn handles(&self) -> Result<Arc<Handles>> {
        let mut handles = self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        // The project's own directory is asked first, which most often settles it with one stat.
        let is_replaced = handles.is_database_in(&self.dirs.own) != Some(true)
            && handles.is_database_in(self.dirs.current()) == Some(false);
        if is_replaced {
            *handles = Arc::new(Handles::open_checked(self.dirs.current())?);
        }
        Ok(handles.clone())
    }

    /// Runs `write` on the writing handle. If that fails the handle is discarded, since after an I/O
    /// error redb refuses all further work on it.
    pub fn with_writable<T>(&self, write: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let handles = self.handles()?;
        let mut slot = handles.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let mut database = match slot.take() {
            Some(database) => database,
            None => {
                let path = self.dirs.current().join(DATABASE);
                redb_builder().set_cache_size(WRITE_CACHE_BYTES).open(path)?
            }
        };
        let result = write(&mut database)?;
        *slot = Some(database);
        Ok(result)
    }
}

/// Holds redb's handles on one database file.
pub(super) struct Handles {
    file: FileId,
    pub reader: ReadOnlyDatabase,
    /// This is opened at the first commit, since that costs several syncs which most commands never need.
    writer: Mutex<Option<Database>>,
}

impl Handles {
    /// Opens the database at `path`, whatever its format.
    pub fn open(path: &Path) -> Result<Self> {
        let file = FileId::of(path).with_context(|| format!("cannot open {}", path.display()))?;
        let reader = match redb_builder().open_read_only(path) {
            // The last writer was killed. Only a writing handle can repair what it left.
            Err(DatabaseError::RepairAborted) => {
                redb_builder().open(path).and_then(|_repaired| redb_builder().open_read_only(path))
            }
            result => result,
        };
        let reader = reader.map_err(|error| open_error(&error, path.parent().unwrap_or(path)))?;
        Ok(Self { file, reader, writer: Mutex::new(None) })
    }

    /// Opens the database in `dir`, if that store is safe to open and has this whydid's format.
    fn open_checked(dir: &Path) -> Result<Self> {
        format::refuse_symlinks(dir)?;
        format::check(dir)?;
        Self::open(&dir.join(DATABASE))
    }

    /// Returns whether the database in `dir` is the open one, or `None` if `dir` shows none.
    fn is_database_in(&self, dir: &Path) -> Option<bool> {
        Some(FileId::of(&dir.join(DATABASE)).ok()?.is_same_file(&self.file))
    }
}

/// Returns the settings with which every database is opened.
pub(super) fn redb_builder() -> redb::Builder {
    let mut builder = redb::Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(READ_CACHE_BYTES);
    builder
}

/// Explains why the database in `dir` cannot be opened.
fn open_error(cause: &DatabaseError, dir: &Path) -> Error {
    let message = format!("cannot open the history in {}: {cause}", dir.display());
    if matches!(cause, DatabaseError::LockProtocolMismatch) {
        let effect = "stops the other version of whydid that is using it; then try again";
        return Error::new(ErrorKind::Busy, message).hint(Hint::run("whydid daemon stop", effect));
    }
    Error::new(ErrorKind::Failed, message)
        .hint(Hint::run("whydid reset", "sets it aside and starts afresh, if it is damaged"))
}
