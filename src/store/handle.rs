//! Creating and opening a store, and getting a snapshot or a writer from it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::database::{SharedDatabase, redb_builder};
use super::dirs::StoreDirs;
use super::layout::{self, DATABASE, FIRST_DRAFT, PACKS_DIR};
use super::lock::{self, Lock};
use super::migrate::migrate;
use super::migrations::MIGRATIONS;
use super::snapshot::Snapshot;
use super::writer::Writer;
use super::{budget, format, journal};
use crate::model::Clock;
use crate::platform::{self, Dir};

/// One project's history, opened by this process.
pub struct Store {
    /// The clock that this store's snapshots tell the time by.
    pub clock: Clock,
    pub(super) database: SharedDatabase,
}

impl Store {
    /// Opens the store, creating it first if need be.
    pub fn create(dirs: &StoreDirs) -> Result<Self> {
        let dir = dirs.current();
        set_up(dirs, dir).with_context(|| format!("cannot set up {}", dir.display()))?;
        Self::open(dirs)
    }

    /// Returns whether `dir` holds a store. If that cannot be told the answer is yes, so that opening
    /// it reports the cause.
    pub fn exists(dir: &Path) -> bool {
        layout::has_database(dir)
    }

    /// Opens the store, after migrating it if it has an older format.
    pub fn open(dirs: &StoreDirs) -> Result<Self> {
        migrate(dirs, MIGRATIONS)?;
        Ok(Self { clock: Clock::system(), database: SharedDatabase::open(dirs)? })
    }

    /// Returns the directory that holds the store now.
    pub fn dir(&self) -> &Path {
        self.dirs().current()
    }

    /// Returns a snapshot of the history. Drop it soon: while it lives, the database cannot reuse the
    /// space that it sees.
    pub fn read(&self) -> Result<Snapshot> {
        Snapshot::of(&self.database, self.clock.clone())
    }

    /// Takes the lock, waiting a bounded time for it, and returns the writer that holds it.
    pub fn write(&self) -> Result<Writer<'_>> {
        let mut writer = Writer::new(&self.database, &self.clock, self.lock()?)?;
        journal::adopt_journal_file(&mut writer)?;
        Ok(writer)
    }

    /// Runs `action` while nobody writes, even on a store that cannot be opened.
    ///
    /// It fails if another process keeps the lock. If the store is too broken to be locked, `action`
    /// runs all the same.
    pub fn while_locked<T>(dirs: &StoreDirs, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let _lock = match Lock::acquire(dirs) {
            Err(error) if lock::is_timeout(&error) => return Err(error),
            result => result.ok(),
        };
        action()
    }

    /// Does what [`Self::while_locked`] does, for an `action` that moves or deletes the store's
    /// directory.
    pub fn while_removing<T>(dirs: &StoreDirs, action: impl FnOnce() -> Result<T>) -> Result<T> {
        if cfg!(windows) {
            // Windows refuses that while any file in the directory is open, the lock included. So the
            // lock is released first, and that refusal guards the store just as well.
            Self::while_locked(dirs, || Ok(()))?;
            return action();
        }
        Self::while_locked(dirs, action)
    }

    /// Returns the bytes that the store takes on disk.
    pub fn disk_usage(&self) -> u64 {
        budget::disk_usage(self.dirs())
    }

    /// Returns the part of [`Self::disk_usage`] that the packs take.
    pub fn pack_usage(&self) -> u64 {
        budget::pack_usage(self.dirs())
    }

    /// Returns whether `bytes` more would take the store past `limit`, or leave its disk nearly full.
    pub fn lacks_room(&self, bytes: u64, limit: u64) -> bool {
        budget::lacks_room(self.dirs(), bytes, limit)
    }

    pub(super) fn dirs(&self) -> &StoreDirs {
        &self.database.dirs
    }

    /// Takes the lock without making a writer.
    pub(super) fn lock(&self) -> Result<Lock> {
        let lock = Lock::acquire(self.dirs())?;
        // A newer whydid may have migrated the history since this process opened it.
        format::check_unchanged(self.dirs())?;
        Ok(lock)
    }
}

/// Makes `dir` a private directory that git ignores, with an empty store in it unless it has one.
fn set_up(dirs: &StoreDirs, dir: &Path) -> Result<()> {
    platform::create_private_dir(dir)?;
    format::refuse_foreign(dir)?;
    format::refuse_symlinks(dir)?;
    platform::make_dir_private(dir)?;
    platform::replace_private_file(&dir.join(".gitignore"), b"*\n")?;
    let _lock = Lock::acquire_for_new_store(dirs)?;
    if dir.join(DATABASE).try_exists()? {
        return Ok(());
    }
    platform::create_private_dir(&dir.join(PACKS_DIR))?;
    // The database gets its name last, so that a store is either whole or not there.
    let draft = dir.join(FIRST_DRAFT);
    platform::private_file().write(true).create(true).truncate(true).open(&draft)?;
    redb_builder().create(&draft)?.close()?;
    format::write_id_and_version(dir)?;
    fs::rename(draft, dir.join(DATABASE))?;
    Ok(Dir::open(dir)?.sync()?)
}
