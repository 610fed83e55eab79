//! The watcher as a background process, and the user's wish that there be one.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::log::Log;
use crate::ai::Explainer;
use crate::config;
use crate::engine::project::{self, Engine, Location, Spool, WatcherInfo};
use crate::model::{UserDirs, digest};
use crate::platform::{self, Detached, LoginItem};

/// Long enough to catch up with a very large tree.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long a command waits for an outdated watcher to end, before it goes on regardless.
const HANDOVER: Duration = Duration::from_secs(3);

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
    let is_needed = project::watcher_info(location).is_none_or(|watcher| watcher.is_outdated());
    let mut child = is_needed.then(|| spawn(location)).transpose()?;
    let log = Log::new(location, false).path();
    let outcome = wait_for(PATIENCE, || {
        let has_ended = child.as_mut().is_none_or(Detached::has_ended);
        match project::watcher_info(location) {
            None if has_ended => Some(None),
            Some(watcher) if watcher.is_outdated() && !has_ended => None,
            watcher => watcher.filter(|watcher| watcher.ready).map(Some),
        }
    });
    let watcher = outcome.unwrap_or_else(|| project::watcher_info(location));
    watcher.with_context(|| format!("the watcher did not start\nhint: {} says why", log.display()))
}

/// Starts a watcher without waiting for it, if the user wants one and there is none. Replaces one
/// that is outdated.
pub fn revive(location: &Location) -> Result<()> {
    if replace_outdated(location, HANDOVER)? {
        return Ok(());
    }
    if wish(location) == Wish::Running && project::watcher_info(location).is_none() {
        spawn(location)?;
    }
    Ok(())
}

/// As [`revive`], for a command that reports on the watcher.
pub fn revive_and_wait(location: &Location) -> Result<()> {
    if replace_outdated(location, HANDOVER)? {
        wait_for(HANDOVER, || project::watcher_info(location).filter(|watcher| watcher.ready));
    } else if wish(location) == Wish::Running && project::watcher_info(location).is_none() {
        start(location)?;
    }
    Ok(())
}

/// Starts a successor to an outdated watcher, and gives the old one `patience` to end. Returns
/// whether there was one to replace. A user who has stopped the daemon gets no new one.
pub fn replace_outdated(location: &Location, patience: Duration) -> Result<bool> {
    let is_outdated =
        || project::watcher_info(location).is_some_and(|watcher| watcher.is_outdated());
    // With a stop file there, its end has been asked for already.
    if !is_outdated() || wish(location) == Wish::Stopped || stop_file(location).exists() {
        return Ok(false);
    }
    let mut successor = spawn(location)?;
    wait_for(patience, || (!is_outdated() || successor.has_ended()).then_some(()));
    Ok(true)
}

/// Asks an outdated watcher to stop, and waits until this process or another can take its place.
pub fn retire_outdated(engine: &Engine) -> Result<()> {
    let location = engine.location();
    let Some(watcher) = project::watcher_info(location).filter(WatcherInfo::is_outdated) else {
        return Ok(());
    };
    config::keep_off_after(&Explainer::new(engine), &platform::environment_of(watcher.pid))?;
    ask_to_stop(location)?;
    // Whoever takes the role deletes the stop file.
    let is_over = || project::watcher_info(location).is_none() || !stop_file(location).exists();
    wait_for(PATIENCE, || is_over().then_some(()));
    Ok(())
}

fn ask_to_stop(location: &Location) -> Result<()> {
    Spool::of(location).create()?;
    platform::private_file().write(true).create(true).open(stop_file(location))?;
    Ok(())
}

/// Starts a watcher process and returns at once. If there is one already that is not
/// outdated, the new one just ends.
pub fn spawn(location: &Location) -> Result<Detached> {
    let arguments =
        ["-C".as_ref(), location.root.as_os_str(), "--serve".as_ref(), "--detached".as_ref()];
    // So that a panic is found in the log.
    let log = Log::new(location, false).open().ok();
    let spawned =
        platform::own_program().and_then(|program| Detached::spawn(&program, &arguments, log));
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
    let Some(watcher) = project::watcher_info(location) else { return Ok(None) };
    ask_to_stop(location)?;
    let stopped = wait_for(PATIENCE, || {
        // A watcher that was only just starting clears the request.
        let _ = ask_to_stop(location);
        project::watcher_info(location).is_none().then_some(())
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

fn wait_for<T>(patience: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = check();
        if found.is_some() || started.elapsed() > patience {
            return found;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
