//! The one lock around "scan, write files, commit". The OS releases it when its holder dies.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::model::Time;
use crate::platform::{self, Stat};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Lock {
    file: File,
    /// What the filesystem's own clock read once the lock was held.
    pub clock: Time,
}

impl Lock {
    pub fn acquire(dir: &Path) -> Result<Self> {
        let (path, holder) = (dir.join("lock"), dir.join("lock-holder"));
        let cannot = || format!("cannot write to {}", dir.display());
        let open = |path| platform::private_file().write(true).create(true).open(path);
        let file = open(&path).with_context(cannot)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
                Err(TryLockError::WouldBlock) if started.elapsed() > LONGEST_WAIT => bail!(
                    "the history has been locked for {} s by process {}\n\
                     hint: let that process finish, or end it if it is stuck",
                    LONGEST_WAIT.as_secs(),
                    fs::read_to_string(&holder).unwrap_or_default().trim()
                ),
                Err(TryLockError::WouldBlock) => std::thread::sleep(
                    (started.elapsed() / 8)
                        .clamp(Duration::from_micros(100), Duration::from_millis(20)),
                ),
            }
        }
        // Apart from the lock, which Windows lets nobody else read. Overwritten in place, so that
        // it needs no new space on a full disk.
        let sign = || {
            let mut note = open(&holder)?;
            std::io::Write::write_all(
                &mut note,
                format!("{:<10}\n", std::process::id()).as_bytes(),
            )?;
            Stat::of_file(&note)
        };
        Ok(Self { clock: sign().with_context(cannot)?.changed, file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread is starting shares the file.
        let _ = self.file.unlock();
    }
}
