//! The history on disk: redb tables, and contents in append-only packs.
//!
//! Every process opens the store itself. Reading takes a [`History`] snapshot and waits for nobody.
//! Writing takes a [`Writer`], which holds the one lock that guards both the store and the project's
//! files.

mod appender;
mod codec;
mod contents;
mod decoded;
mod format;
mod history;
mod key;
mod lock;
mod pack;
pub mod tables;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase};

pub use format::refuse_foreign;
pub use history::{History, Order};
pub use key::{Cell, Key, Table};
pub use writer::Writer;

use crate::platform;

const DATABASE: &str = "history.redb";
const CACHE_BYTES: usize = 8 << 20;

pub struct Store {
    dir: PathBuf,
    reader: ReadOnlyDatabase,
    /// Opened at the first commit: that costs several syncs, which most commands never need.
    writer: Mutex<Option<Database>>,
}

impl Store {
    /// Opens the store in `dir`, making it first if need be.
    pub fn create(dir: &Path) -> Result<Self> {
        let make = || -> Result<()> {
            platform::create_private_folder(dir)?;
            format::refuse_symlinks(dir)?;
            format::refuse_foreign(dir)?;
            platform::make_folder_private(dir)?;
            platform::replace_private_file(&dir.join(".gitignore"), b"*\n")?;
            let _lock = lock::Lock::acquire(dir)?;
            if !Self::exists(dir) {
                platform::create_private_folder(&pack::folder(dir))?;
                // Built under another name, so that a store is either whole or not there.
                let draft = dir.join("history.draft");
                platform::private_file().write(true).create(true).truncate(true).open(&draft)?;
                builder().create(&draft)?.close()?;
                format::write(dir)?;
                fs::rename(draft, dir.join(DATABASE))?;
                platform::Dir::open(dir)?.sync()?;
            }
            Ok(())
        };
        make().with_context(|| format!("cannot set up {}", dir.display()))?;
        Self::open(dir)
    }

    pub fn exists(dir: &Path) -> bool {
        dir.join(DATABASE).exists()
    }

    pub fn open(dir: &Path) -> Result<Self> {
        format::refuse_symlinks(dir)?;
        format::check(dir)?;
        let file = dir.join(DATABASE);
        let reader = match builder().open_read_only(&file) {
            // The last writer was killed. Only a writing handle can tidy up after it.
            Err(DatabaseError::RepairAborted) => {
                builder().open(&file).and_then(|_repaired| builder().open_read_only(&file))
            }
            result => result,
        };
        let reader = reader.map_err(|error| explain(error, dir))?;
        Ok(Self { dir: dir.to_owned(), reader, writer: Mutex::new(None) })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A snapshot. Drop it soon: while it lives, the database cannot reuse the space it sees.
    pub fn read(&self) -> Result<History> {
        Ok(History::new(&self.dir, self.reader.begin_read()?))
    }

    /// Waits a bounded time for the lock.
    pub fn write(&self) -> Result<Writer<'_>> {
        Writer::new(self, lock::Lock::acquire(&self.dir)?)
    }

    pub fn disk_use(&self) -> u64 {
        let entries = [self.dir.clone(), pack::folder(&self.dir)].map(fs::read_dir);
        let files = entries.into_iter().flatten().flatten().flatten();
        files.filter_map(|file| file.metadata().ok()).map(|file| platform::disk_use(&file)).sum()
    }

    /// Runs `write` on the writing handle, and discards a handle that failed: after an I/O error
    /// redb refuses all further work on it.
    fn with_database<T>(&self, write: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let mut slot = self.writer.lock().unwrap_or_else(|poison| poison.into_inner());
        let mut database = match slot.take() {
            Some(database) => database,
            None => builder().open(self.dir.join(DATABASE))?,
        };
        let result = write(&mut database)?;
        *slot = Some(database);
        Ok(result)
    }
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
