//! The one lock around "scan, write files, commit". The OS releases it when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Store;
use super::folders::Folders;
use crate::model::Time;
use crate::platform::{self, Identity, Stat};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

const LOCK: &str = "lock";

const HOLDER: &str = "lock-holder";

pub(super) struct Lock {
    file: File,
    note: File,
    /// The last holder died holding it.
    pub was_abandoned: bool,
    /// What the filesystem's own clock read once the lock was held.
    pub clock: Time,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the history has been locked for {seconds} s by process {holder}\n\
     hint: let that process finish, or end it if it is stuck",
    seconds = LONGEST_WAIT.as_secs()
)]
pub(super) struct Busy {
    holder: String,
}

impl Lock {
    /// Unless the store `is_new`, nothing is made in a folder that has lost its database.
    pub fn acquire(folders: &Folders, is_new: bool) -> Result<Self> {
        let cannot = || format!("cannot write to {}", folders.current().display());
        let open = |name: &str| {
            let mut options = platform::private_file();
            match folders.open(Path::new(name), options.read(true).write(true)) {
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound
                        && (is_new || Store::exists(folders.current())) =>
                {
                    options.create(true).open(folders.current().join(name))
                }
                result => result,
            }
        };
        // The store may have been replaced while this process waited.
        let is_current = |file: &File| {
            io::Result::Ok(Identity::of_file(file)?.is(&Identity::of_file(&open(LOCK)?)?))
        };
        let (mut file, started) = (open(LOCK).with_context(cannot)?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) if is_current(&file).with_context(cannot)? => break,
                Ok(()) => file = open(LOCK).with_context(cannot)?,
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
                Err(TryLockError::WouldBlock) => std::thread::sleep(
                    (started.elapsed() / 8)
                        .clamp(Duration::from_micros(100), Duration::from_millis(20)),
                ),
            }
            if started.elapsed() > LONGEST_WAIT {
                let holder = fs::read_to_string(folders.current().join(HOLDER)).unwrap_or_default();
                bail!(Busy { holder: holder.trim().into() });
            }
        }
        // Apart from the lock, which Windows lets nobody else read. Overwritten in place, so that
        // it needs no new space on a full disk.
        let sign = || {
            let mut note = open(HOLDER)?;
            let mut first = [b' '];
            let was_abandoned = note.read(&mut first)? == 1 && first != [b' '];
            note.rewind()?;
            note.write_all(format!("{:<10}\n", std::process::id()).as_bytes())?;
            io::Result::Ok((Stat::of_file(&note)?.changed, was_abandoned, note))
        };
        let (clock, was_abandoned, note) = sign().with_context(cannot)?;
        Ok(Self { file, note, was_abandoned, clock })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.note.rewind().and_then(|()| self.note.write_all(b"          "));
        // Closing is not enough while a child that another thread is starting shares the file.
        let _ = self.file.unlock();
    }
}
