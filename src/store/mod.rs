//! The history on disk: redb tables, and contents in append-only packs.
//!
//! Every process opens the store itself. Reading takes a [`Snapshot`] snapshot and waits for nobody.
//! Writing takes a [`Writer`], which holds the one lock that guards both the store and the project's
//! files.

mod appender;
mod audit;
mod blob_read;
mod blob_write;
mod budget;
mod codec;
mod decoded;
mod folders;
mod format;
mod fresh_copy;
mod journal;
mod key;
mod lock;
mod migration;
mod pack;
mod repack;
pub mod rows;
mod salvage;
mod snapshot;
mod source;
mod spare;
pub mod tables;
mod writer;

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase};

pub use audit::audit;
pub use blob_read::{blob_size, pieces_of, read_blob, read_blob_unchecked};
pub use blob_write::{is_forgotten, is_intact, put_blob, put_blob_stream};
pub use budget::{cost_of, lacks_room, limit_size};
pub use folders::{Folders, Standing, unless_missing};
pub use format::refuse_foreign;
pub use fresh_copy::{renew_database, tables_holding};
pub use journal::read_journal;
pub use key::{Cell, Encoded, Key, Table};
pub use repack::{
    compact, has_lost_pack_end, has_whole_packs, reindex, repack, retain_blobs, settle_packs,
    stored_size, unless_damaged,
};
pub use rows::{Displaced, FolderFacts, Heard, ReflogProgress, ReplacedEntry};
pub use salvage::{
    DAMAGE_HINT, check_database, is_database_damage, is_database_panic, salvage_database,
};
pub use snapshot::{Order, Snapshot};
pub use spare::{
    Held, SPARE_LIFE, claim_spare, drop_spare, expire_spares, lost_at, mend_from_spare, orphans,
    put_back_from_spare, update_spare,
};
pub use writer::Writer;

use crate::model::Clock;
use crate::platform::{self, Identity};

pub const DATABASE: &str = "history.redb";

const CACHE_BYTES: usize = 8 << 20;

/// A commit writes in the order of its keys, and so has little use for a cache.
const WRITING_CACHE_BYTES: usize = 2 << 20;

pub struct Store {
    /// The clock that this store's snapshots tell the time by.
    pub clock: Clock,
    folders: Arc<Folders>,
    handles: Mutex<Arc<Handles>>,
}

/// One database file, opened.
struct Handles {
    file: Identity,
    reader: ReadOnlyDatabase,
    /// Opened at the first commit: that costs several syncs, which most commands never need.
    writer: Mutex<Option<Database>>,
}

impl Store {
    /// Opens the store, making it first if need be.
    pub fn create(folders: &Folders) -> Result<Self> {
        let dir = folders.current();
        let make = || -> Result<()> {
            platform::create_private_folder(dir)?;
            format::refuse_foreign(dir)?;
            format::refuse_symlinks(dir)?;
            platform::make_folder_private(dir)?;
            platform::replace_private_file(&dir.join(".gitignore"), b"*\n")?;
            let _lock = lock::Lock::acquire(folders, true)?;
            if !dir.join(DATABASE).try_exists()? {
                platform::create_private_folder(&dir.join(pack::FOLDER))?;
                // Built under another name, so that a store is either whole or not there.
                let draft = dir.join("history.draft");
                platform::private_file().write(true).create(true).truncate(true).open(&draft)?;
                builder().create(&draft)?.close()?;
                // From the start, so that it is the user's own and the spare has it.
                format::write(dir)?;
                fs::rename(draft, dir.join(DATABASE))?;
                platform::Dir::open(dir)?.sync()?;
            }
            Ok(())
        };
        make().with_context(|| format!("cannot set up {}", dir.display()))?;
        Self::open(folders)
    }

    /// True also if that cannot be told, so that opening it gives the cause.
    pub fn exists(dir: &Path) -> bool {
        use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        let is_absent = |kind| matches!(kind, NotFound | NotADirectory);
        match fs::metadata(dir.join(DATABASE)) {
            Err(error) if error.kind() == PermissionDenied => dir.exists(),
            found => !found.is_err_and(|error| is_absent(error.kind())),
        }
    }

    /// Opens the store, after migrating it if it has an older format.
    pub fn open(folders: &Folders) -> Result<Self> {
        migration::migrate(folders, migration::MIGRATIONS)?;
        let handles = Mutex::new(Arc::new(Handles::open(folders.current())?));
        Ok(Self { clock: Clock::system(), folders: Arc::new(folders.clone()), handles })
    }

    pub fn dir(&self) -> &Path {
        self.folders.current()
    }

    /// Follows the history into another file, as after a reset.
    fn handles(&self) -> Result<Arc<Handles>> {
        let mut handles = self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        let is_open = |dir: &Path| Identity::of(&dir.join(DATABASE)).map(|at| at.is(&handles.file));
        if !is_open(&self.folders.own).unwrap_or(false) && !is_open(self.dir()).unwrap_or(true) {
            *handles = Arc::new(Handles::open(self.dir())?);
        }
        Ok(handles.clone())
    }

    /// A snapshot. Drop it soon: while it lives, the database cannot reuse the space it sees.
    pub fn read(&self) -> Result<Snapshot> {
        Snapshot::new(self.folders.clone(), self.handles()?, self.clock.clone())
    }

    /// Waits a bounded time for the lock.
    pub fn write(&self) -> Result<Writer<'_>> {
        Writer::new(self, self.lock()?)
    }

    fn lock(&self) -> Result<lock::Lock> {
        let lock = lock::Lock::acquire(&self.folders, false)?;
        // A newer whydid may have migrated the history since this process opened it.
        format::check_unchanged(&self.folders)?;
        Ok(lock)
    }

    /// Runs `action` while nobody writes, if the lock can be had at all. The store may be broken.
    pub fn while_locked<T>(folders: &Folders, action: impl FnOnce() -> Result<T>) -> Result<T> {
        match lock::Lock::acquire(folders, false) {
            Err(error) if error.is::<lock::Busy>() => Err(error),
            _lock => action(),
        }
    }

    /// As [`Self::while_locked`], for an `action` that moves or deletes the store's folder. Windows
    /// refuses that while any file in it is open, the lock included, which guards it just as well.
    pub fn while_removing<T>(folders: &Folders, action: impl FnOnce() -> Result<T>) -> Result<T> {
        match cfg!(windows) {
            true => Self::while_locked(folders, || Ok(())).and_then(|()| action()),
            false => Self::while_locked(folders, action),
        }
    }

    pub fn disk_use(&self) -> u64 {
        folder_use(self.dir()) + self.pack_use()
    }

    /// The part of [`Self::disk_use`] that files' contents take.
    pub fn pack_use(&self) -> u64 {
        folder_use(&self.dir().join(pack::FOLDER))
    }

    /// Runs `write` on the writing handle, and discards a handle that failed: after an I/O error
    /// redb refuses all further work on it.
    fn with_database<T>(&self, write: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let handles = self.handles()?;
        let mut slot = handles.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let mut database = match slot.take() {
            Some(database) => database,
            None => {
                builder().set_cache_size(WRITING_CACHE_BYTES).open(self.dir().join(DATABASE))?
            }
        };
        let result = write(&mut database)?;
        *slot = Some(database);
        Ok(result)
    }
}

impl Handles {
    fn open(dir: &Path) -> Result<Self> {
        format::refuse_symlinks(dir)?;
        format::check(dir)?;
        Self::of_file(&dir.join(DATABASE))
    }

    /// Opens a database, whatever its format.
    fn of_file(path: &Path) -> Result<Self> {
        let dir = path.parent().unwrap_or(path);
        let file = Identity::of(path).with_context(|| format!("cannot open {}", path.display()))?;
        let reader = match builder().open_read_only(path) {
            // The last writer was killed. Only a writing handle can tidy up after it.
            Err(DatabaseError::RepairAborted) => {
                builder().open(path).and_then(|_repaired| builder().open_read_only(path))
            }
            result => result,
        };
        let reader = reader.map_err(|error| explain(error, dir))?;
        Ok(Self { file, reader, writer: Mutex::new(None) })
    }
}

fn folder_use(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| platform::disk_use(&file)).sum()
}

fn builder() -> redb::Builder {
    let mut builder = redb::Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

fn explain(error: DatabaseError, dir: &Path) -> anyhow::Error {
    let next_step = match error {
        DatabaseError::LockProtocolMismatch => {
            "another version of whydid is using it; run `whydid daemon stop`, then try again"
        }
        _ => "if it is damaged, `whydid reset` sets it aside and starts afresh",
    };
    anyhow!("cannot open the history in {}: {error}\nhint: {next_step}", dir.display())
}

#[cfg(test)]
mod shapes;
