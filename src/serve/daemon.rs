//! The watcher as a background process, and the user's wish that there be one.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Log;
use crate::engine::{Location, Spool, WatcherInfo};
use crate::model::{UserDirs, digest};
use crate::platform::{self, Detached, LoginItem};

/// Long enough to catch up with a very large tree.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    /// The user has never started or stopped it.
    Unspoken,
    Running,
    Stopped,
}

fn wish_file(location: &Location) -> PathBuf {
    location.dir().join("daemon")
}

/// Its appearance asks the watcher to stop, on any system and from any sandbox.
pub(super) const STOP_FILE: &str = "stop";

pub(super) fn stop_file(location: &Location) -> PathBuf {
    Spool::of(location).folder().join(STOP_FILE)
}

pub fn wish(location: &Location) -> Wish {
    match platform::read_private_file(&wish_file(location)).unwrap_or_default().trim_ascii() {
        b"running" => Wish::Running,
        b"stopped" => Wish::Stopped,
        _ => Wish::Unspoken,
    }
}

fn set_wish(location: &Location, wish: &[u8]) -> Result<()> {
    platform::replace_private_file(&wish_file(location), wish)
        .with_context(|| format!("cannot write to {}", location.dir().display()))
}

pub(super) fn copy_wish(from: &Location, to: &Location) -> Result<()> {
    platform::read_private_file(&wish_file(from)).map_or(Ok(()), |wish| set_wish(to, &wish))
}

/// Starts a watcher unless there is one, and waits until it has caught up.
pub fn start(location: &Location) -> Result<WatcherInfo> {
    set_wish(location, b"running\n")?;
    let mut child = location.watcher().is_none().then(|| spawn(location)).transpose()?;
    let log = Log::new(location, false).path();
    let outcome = wait_for(|| {
        let has_ended = child.as_mut().is_none_or(Detached::has_ended);
        match location.watcher() {
            None if has_ended => Some(None),
            watcher => watcher.filter(|watcher| watcher.ready).map(Some),
        }
    });
    let watcher = outcome.unwrap_or_else(|| location.watcher());
    watcher.with_context(|| format!("the watcher did not start\nhint: {} says why", log.display()))
}

/// Starts a watcher without waiting for it, if the user wants one and there is none.
pub fn revive(location: &Location) -> Result<()> {
    if wish(location) == Wish::Running && location.watcher().is_none() {
        spawn(location)?;
    }
    Ok(())
}

/// As [`revive`], for a command that reports on the watcher.
pub fn revive_and_wait(location: &Location) -> Result<()> {
    if wish(location) == Wish::Running && location.watcher().is_none() {
        start(location)?;
    }
    Ok(())
}

/// Starts a watcher process and returns at once. If there is one already, the new one just ends.
pub fn spawn(location: &Location) -> Result<Detached> {
    let arguments =
        ["-C".as_ref(), location.root.as_os_str(), "--serve".as_ref(), "--detached".as_ref()];
    // So that a panic is found in the log.
    let log = Log::new(location, false).open().ok();
    let spawned =
        std::env::current_exe().and_then(|program| Detached::spawn(&program, &arguments, log));
    spawned.context("cannot start the watcher")
}

/// What starts this project's watcher at login, once it is enabled.
pub fn login_item<'a>(location: &Location, user: &'a UserDirs) -> LoginItem<'a> {
    let project = digest(&[location.root.as_os_str().as_encoded_bytes()]);
    LoginItem { name: format!("whydid-{project:016x}"), user }
}

/// Stops the watcher until the user starts it again. Returns the one that was running, if any.
pub fn stop(location: &Location) -> Result<Option<WatcherInfo>> {
    set_wish(location, b"stopped\n")?;
    let Some(watcher) = location.watcher() else { return Ok(None) };
    Spool::of(location).create()?;
    let ask = || platform::private_file().write(true).create(true).open(stop_file(location));
    ask()?;
    let stopped = wait_for(|| {
        // A watcher that was only just starting clears the request.
        let _ = ask();
        location.watcher().is_none().then_some(())
    });
    let _ = fs::remove_file(stop_file(location));
    if stopped.is_none() {
        bail!(
            "the watcher does not answer\nhint: end process {} yourself; the history is safe",
            watcher.pid
        );
    }
    Ok(Some(watcher))
}

fn wait_for<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = check();
        if found.is_some() || started.elapsed() > PATIENCE {
            return found;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
