//! Electing the one watcher, and telling other processes how it is.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::platform::{self, Build, Identity};

const LOCK: &str = "watcher.lock";

const INFO: &str = "watcher.json";

/// The note is overwritten in place, so that a failure can be published even on a full disk.
const INFO_BYTES: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WatcherInfo {
    /// Zero for an instant, while it starts or ends.
    pub pid: u32,
    pub build: Build,
    /// It has caught up and is watching.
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
    /// Whether it would notice a spooled request at once.
    pub fn is_listening(&self) -> bool {
        self.ready && self.polling.is_none() && self.failure.is_none()
    }

    /// Returns whether it runs a build that this process's own has superseded.
    pub fn is_outdated(&self) -> bool {
        self.pid != 0 && Build::own().supersedes(&self.build)
    }
}

/// Held by the project's one watcher. The OS takes it back when that process dies.
pub struct WatcherLock {
    lock: File,
    note: File,
    info: WatcherInfo,
}

/// The live watcher, if there is one.
pub fn watcher_info(location: &Location) -> Option<WatcherInfo> {
    let lock = platform::private_file().read(true).open(location.dir().join(LOCK)).ok()?;
    if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        let _ = lock.unlock();
        return None;
    }
    let note = platform::read_private_file(&location.dir().join(INFO)).unwrap_or_default();
    Some(serde_json::from_slice(&note).unwrap_or_default())
}

/// `None` if there is a watcher already.
pub fn claim_watcher_lock(location: &Location) -> Result<Option<WatcherLock>> {
    let claim = || -> io::Result<_> {
        let open = |name| {
            platform::private_file().write(true).create(true).open(location.dir().join(name))
        };
        let lock = open(LOCK)?;
        // A process that is only asking holds the lock for an instant.
        for _ in 0..20 {
            match lock.try_lock() {
                Ok(()) => {
                    let mut role =
                        WatcherLock { lock, note: open(INFO)?, info: WatcherInfo::default() };
                    role.publish(|info| {
                        info.pid = std::process::id();
                        info.build = Build::own().clone();
                    });
                    return Ok(Some(role));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    };
    claim().with_context(|| format!("cannot write to {}", location.dir().display()))
}

impl WatcherLock {
    /// Takes the role again if the store has moved into other files. False if another process has.
    pub fn follow(&mut self, location: &Location) -> Result<bool> {
        let held = Identity::of_file(&self.lock)?;
        let folders = [&location.folders.own, &location.folders.spare];
        if folders.iter().any(|dir| Identity::of(&dir.join(LOCK)).is_ok_and(|at| at.is(&held))) {
            return Ok(true);
        }
        let Some(mut role) = claim_watcher_lock(location)? else { return Ok(false) };
        role.publish(|info| *info = self.info.clone());
        // The old note may be the same file as the new, and must not be cleared.
        self.info = WatcherInfo::default();
        *self = role;
        Ok(true)
    }

    pub fn info(&self) -> &WatcherInfo {
        &self.info
    }

    pub fn publish(&mut self, update: impl FnOnce(&mut WatcherInfo)) {
        let before = self.info.clone();
        update(&mut self.info);
        if self.info != before {
            let mut note = serde_json::to_vec(&self.info).unwrap_or_default();
            note.resize(note.len().max(INFO_BYTES), b' ');
            // A stale note only makes commands scan for themselves.
            let _ = self.note.rewind().and_then(|()| self.note.write_all(&note));
            let _ = self.note.set_len(note.len() as u64);
        }
    }
}

impl Drop for WatcherLock {
    fn drop(&mut self) {
        self.publish(|info| *info = WatcherInfo::default());
        // Closing is not enough while a child that another thread is starting shares the file.
        let _ = self.lock.unlock();
    }
}
