//! Elects a project's one watcher, and publishes its status to other processes.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::platform::{self, Build, FileId};

const LOCK_FILE: &str = "watcher.lock";

const INFO_FILE: &str = "watcher.json";

/// The size to which the info file is padded. It is overwritten in place, so that a failure can be
/// published even on a full disk.
const INFO_BYTES: usize = 4096;

/// How often the lock is tried. A process that only asks whether there is a watcher holds it for an
/// instant.
const LOCK_ATTEMPTS: usize = 20;

/// Holds the status that a watcher publishes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WatcherInfo {
    /// The watcher's process id. It is zero for an instant, while the watcher starts or ends.
    pub pid: u32,
    pub build: Build,
    /// Whether it has caught up and is watching.
    pub ready: bool,
    /// Why it scans on a timer instead of being told of changes.
    pub polling: Option<String>,
    /// Why its last attempt to record failed.
    pub failure: Option<String>,
    /// Files that change so much that it records them less often.
    pub slowed: Vec<String>,
    /// The URL of its hook endpoint.
    pub endpoint: Option<String>,
}

impl WatcherInfo {
    /// Returns whether the watcher would notice a spooled request at once.
    pub fn is_listening(&self) -> bool {
        self.ready && self.polling.is_none() && self.failure.is_none()
    }

    /// Returns whether the watcher runs a build that this process's own has superseded.
    pub fn is_outdated(&self) -> bool {
        self.pid != 0 && Build::own().supersedes(&self.build)
    }
}

/// Returns the status of the project's live watcher, if there is one.
pub fn watcher_info(location: &Location) -> Option<WatcherInfo> {
    let lock = platform::private_file().read(true).open(location.dir().join(LOCK_FILE)).ok()?;
    if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        let _ = lock.unlock();
        return None;
    }
    let json = platform::read_private_file(&location.dir().join(INFO_FILE)).unwrap_or_default();
    Some(serde_json::from_slice(&json).unwrap_or_default())
}

/// Makes this process the project's watcher. Returns `None` if there is one already.
pub fn claim_watcher_lock(location: &Location) -> Result<Option<WatcherLock>> {
    try_claim(location).with_context(|| format!("cannot write to {}", location.dir().display()))
}

fn try_claim(location: &Location) -> io::Result<Option<WatcherLock>> {
    let lock_file = open_for_writing(location, LOCK_FILE)?;
    for _ in 0..LOCK_ATTEMPTS {
        match lock_file.try_lock() {
            Ok(()) => {
                let info_file = open_for_writing(location, INFO_FILE)?;
                let mut lock = WatcherLock { lock_file, info_file, info: WatcherInfo::default() };
                lock.publish(|info| {
                    info.pid = std::process::id();
                    info.build = Build::own().clone();
                });
                return Ok(Some(lock));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(None)
}

fn open_for_writing(location: &Location, name: &str) -> io::Result<File> {
    platform::private_file().write(true).create(true).open(location.dir().join(name))
}

/// Is held by the project's one watcher. The OS releases it when that process dies.
pub struct WatcherLock {
    lock_file: File,
    info_file: File,
    info: WatcherInfo,
}

impl WatcherLock {
    /// Claims the lock again if the store has moved into other files. Returns whether this process
    /// is still the watcher.
    pub fn follow_store(&mut self, location: &Location) -> Result<bool> {
        let held = FileId::of_file(&self.lock_file)?;
        for dir in [&location.store_dirs.own, &location.store_dirs.spare] {
            if FileId::of(&dir.join(LOCK_FILE)).is_ok_and(|file| file.is_same_file(&held)) {
                return Ok(true);
            }
        }
        let Some(mut new_lock) = claim_watcher_lock(location)? else { return Ok(false) };
        new_lock.publish(|info| *info = self.info.clone());
        // The old info file may be the same file as the new, so dropping must not clear it.
        self.info = WatcherInfo::default();
        *self = new_lock;
        Ok(true)
    }

    /// Returns the status as it was last published.
    pub fn info(&self) -> &WatcherInfo {
        &self.info
    }

    /// Edits the status, and writes it out if it has changed.
    pub fn publish(&mut self, update: impl FnOnce(&mut WatcherInfo)) {
        let before = self.info.clone();
        update(&mut self.info);
        if self.info != before {
            let mut json = serde_json::to_vec(&self.info).unwrap_or_default();
            json.resize(json.len().max(INFO_BYTES), b' ');
            // A stale status only makes commands scan for themselves.
            let _ = self.info_file.rewind().and_then(|()| self.info_file.write_all(&json));
            let _ = self.info_file.set_len(json.len() as u64);
        }
    }
}

impl Drop for WatcherLock {
    fn drop(&mut self) {
        self.publish(|info| *info = WatcherInfo::default());
        // Closing is not enough while a child that another thread is starting shares the file.
        let _ = self.lock_file.unlock();
    }
}
