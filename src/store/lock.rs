//! The one lock around "scan, write files, commit". The OS releases it when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::dirs::StoreDirs;
use super::layout;
use crate::model::{Error, ErrorKind, Hint, Time};
use crate::platform::{self, FileId, Stat};

const TIMEOUT: Duration = Duration::from_secs(60);
const MIN_PAUSE: Duration = Duration::from_micros(100);
const MAX_PAUSE: Duration = Duration::from_millis(20);

const LOCK_FILE: &str = "lock";
/// The file that holds the id of the process that has the lock, or spaces if none has. It is apart
/// from the lock file, which Windows lets nobody else read.
const HOLDER_FILE: &str = "lock-holder";
/// The width of the id in the holder file. It is fixed so that the file is overwritten in place, and
/// needs no new space on a full disk.
const HOLDER_WIDTH: usize = 10;

/// Holds the store's lock until it is dropped.
pub(super) struct Lock {
    file: File,
    holder_file: File,
    /// Whether the last holder died holding the lock.
    pub was_abandoned: bool,
    /// What the filesystem's own clock read once the lock was held.
    pub acquired_at: Time,
}

impl Lock {
    /// Waits up to [`TIMEOUT`] for the lock of a store. Nothing is created in a directory that has lost
    /// its database.
    pub fn acquire(dirs: &StoreDirs) -> Result<Self> {
        Self::wait_for(&LockFiles { dirs, is_new_store: false })
    }

    /// Waits up to [`TIMEOUT`] for the lock of a store that may have no database yet.
    pub fn acquire_for_new_store(dirs: &StoreDirs) -> Result<Self> {
        Self::wait_for(&LockFiles { dirs, is_new_store: true })
    }

    fn wait_for(files: &LockFiles) -> Result<Self> {
        let failure = || format!("cannot write to {}", files.dirs.current().display());
        let mut file = files.open(LOCK_FILE).with_context(failure)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) if files.is_lock_file(&file).with_context(failure)? => break,
                // The store was replaced while this process waited, so it is the new one's lock that counts.
                Ok(()) => file = files.open(LOCK_FILE).with_context(failure)?,
                Err(TryLockError::Error(error)) => return Err(error).with_context(failure),
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep((started.elapsed() / 8).clamp(MIN_PAUSE, MAX_PAUSE));
                }
            }
            if started.elapsed() > TIMEOUT {
                return Err(timeout_error(files.dirs).into());
            }
        }
        Self::become_holder(files, file).with_context(failure)
    }

    /// Writes this process's id into the holder file, once it has locked `file`.
    fn become_holder(files: &LockFiles, file: File) -> io::Result<Self> {
        let mut holder_file = files.open(HOLDER_FILE)?;
        let mut first_byte = [b' '];
        let was_abandoned = holder_file.read(&mut first_byte)? == 1 && first_byte != [b' '];
        holder_file.rewind()?;
        holder_file.write_all(format!("{:<HOLDER_WIDTH$}\n", std::process::id()).as_bytes())?;
        let acquired_at = Stat::of_file(&holder_file)?.changed;
        Ok(Self { file, holder_file, was_abandoned, acquired_at })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.holder_file.rewind().is_ok() {
            let _ = self.holder_file.write_all(&[b' '; HOLDER_WIDTH]);
        }
        // Closing is not enough while a child that another thread is starting shares the file.
        let _ = self.file.unlock();
    }
}

/// Opens the lock file and the holder file of one store.
struct LockFiles<'a> {
    dirs: &'a StoreDirs,
    /// Whether the files may be created even though there is no database.
    is_new_store: bool,
}

impl LockFiles<'_> {
    fn open(&self, name: &str) -> io::Result<File> {
        let mut options = platform::private_file();
        match self.dirs.open(Path::new(name), options.read(true).write(true)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.may_create() => {
                options.create(true).open(self.dirs.current().join(name))
            }
            result => result,
        }
    }

    fn may_create(&self) -> bool {
        self.is_new_store || layout::has_database(self.dirs.current())
    }

    /// Returns whether `file` is still the store's lock file.
    fn is_lock_file(&self, file: &File) -> io::Result<bool> {
        Ok(FileId::of_file(file)?.is_same_file(&FileId::of_file(&self.open(LOCK_FILE)?)?))
    }
}

fn timeout_error(dirs: &StoreDirs) -> Error {
    let holder = fs::read_to_string(dirs.current().join(HOLDER_FILE)).unwrap_or_default();
    let message = format!(
        "the history has been locked for {} s by process {}",
        TIMEOUT.as_secs(),
        holder.trim()
    );
    Error::new(ErrorKind::Busy, message)
        .hint(Hint::advice("let that process finish, or end it if it is stuck"))
}

/// Returns whether an error from [`Lock::acquire`] says that another process kept the lock.
pub(super) fn is_timeout(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.kind == ErrorKind::Busy)
}
