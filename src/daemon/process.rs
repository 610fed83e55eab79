//! Starts, replaces and stops the watcher as a background process, and remembers whether the user
//! wants one.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::log::Log;
use crate::config;
use crate::engine::project::{self, Engine, Location, Spool, WatcherInfo};
use crate::model::{Error, ErrorKind, Hint, UserDirs, digest};
use crate::platform::{self, Detached, LoginItem};

/// How long a watcher gets to start or to stop. That is enough to catch up with a very large tree.
const START_STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a command waits for an outdated watcher to end, before it goes on regardless.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(3);

/// The file in the spool whose appearance asks the watcher to stop. Unlike a signal, that works on
/// any system and from any sandbox.
pub(super) const STOP_FILE: &str = "stop";

/// Says whether the user wants a watcher to be started when there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Autostart {
    /// The user has never started or stopped one.
    Unset,
    /// The user last started one.
    On,
    /// The user last stopped one.
    Off,
}

/// Returns the project's autostart setting.
pub fn autostart(location: &Location) -> Autostart {
    let text = platform::read_private_file(&autostart_file(location)).unwrap_or_default();
    match text.trim_ascii() {
        b"running" => Autostart::On,
        b"stopped" => Autostart::Off,
        _ => Autostart::Unset,
    }
}

/// Gives one project the autostart setting of another, if that has any.
pub(super) fn copy_autostart(from: &Location, to: &Location) -> Result<()> {
    let Ok(text) = platform::read_private_file(&autostart_file(from)) else { return Ok(()) };
    write_autostart(to, &text)
}

fn write_autostart(location: &Location, text: &[u8]) -> Result<()> {
    platform::replace_private_file(&autostart_file(location), text)
        .with_context(|| format!("cannot write to {}", location.dir().display()))
}

fn autostart_file(location: &Location) -> PathBuf {
    location.dir().join("daemon")
}

pub(super) fn stop_file(location: &Location) -> PathBuf {
    Spool::of(location).dir().join(STOP_FILE)
}

/// Turns autostart on, starts a watcher unless there is one, and waits until it has caught up.
pub fn start(location: &Location) -> Result<WatcherInfo> {
    write_autostart(location, b"running\n")?;
    let mut child = None;
    if project::watcher_info(location).is_none_or(|watcher| watcher.is_outdated()) {
        child = Some(spawn(location)?);
    }
    let mut watcher = None;
    wait_until(START_STOP_TIMEOUT, || {
        let is_starting = child.as_mut().is_some_and(|child| !child.has_ended());
        watcher = project::watcher_info(location);
        match &watcher {
            None => !is_starting,
            Some(watcher) if watcher.is_outdated() && is_starting => false,
            Some(watcher) => watcher.ready,
        }
    });
    watcher.ok_or_else(|| {
        let hint = Hint::advice(format!("{} says why", Log::of(location).path().display()));
        Error::new(ErrorKind::Failed, "the watcher did not start").hint(hint).into()
    })
}

/// Starts a watcher without waiting for it, if the user wants one and there is none. Replaces one
/// that is outdated.
pub fn revive(location: &Location) -> Result<()> {
    let watcher = project::watcher_info(location);
    if watcher.is_some() {
        replace_if_outdated(location, watcher.as_ref(), HANDOVER_TIMEOUT)?;
    } else if autostart(location) == Autostart::On {
        spawn(location)?;
    }
    Ok(())
}

/// Works like [`revive`], but waits for the new watcher, for a command that reports on it.
pub fn revive_and_wait(location: &Location) -> Result<()> {
    let watcher = project::watcher_info(location);
    if replace_if_outdated(location, watcher.as_ref(), HANDOVER_TIMEOUT)? {
        wait_until(HANDOVER_TIMEOUT, || {
            project::watcher_info(location).is_some_and(|successor| successor.ready)
        });
    } else if watcher.is_none() && autostart(location) == Autostart::On {
        start(location)?;
    }
    Ok(())
}

/// Starts a successor if `watcher` is outdated, and gives the old one `timeout` to end. Returns
/// whether it started one. A user who has stopped the daemon gets no new one.
pub(super) fn replace_if_outdated(
    location: &Location,
    watcher: Option<&WatcherInfo>,
    timeout: Duration,
) -> Result<bool> {
    // With a stop file there, its end has been asked for already.
    if !watcher.is_some_and(WatcherInfo::is_outdated)
        || autostart(location) == Autostart::Off
        || stop_file(location).exists()
    {
        return Ok(false);
    }
    let mut successor = spawn(location)?;
    wait_until(timeout, || {
        project::watcher_info(location).is_none_or(|watcher| !watcher.is_outdated())
            || successor.has_ended()
    });
    Ok(true)
}

/// Asks an outdated watcher to stop, and waits until this process or another can take its place.
pub fn retire_outdated(engine: &Engine) -> Result<()> {
    let location = engine.location();
    let Some(watcher) = project::watcher_info(location).filter(WatcherInfo::is_outdated) else {
        return Ok(());
    };
    config::keep_watchers_ai_off(engine, engine.user(), &platform::environment_of(watcher.pid))?;
    ask_to_stop(location)?;
    // Whoever takes the watcher lock deletes the stop file.
    wait_until(START_STOP_TIMEOUT, || {
        project::watcher_info(location).is_none() || !stop_file(location).exists()
    });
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
    let args =
        ["-C".as_ref(), location.root.as_os_str(), "--serve".as_ref(), "--detached".as_ref()];
    // The process gets the log as its stderr, so that a panic is found there.
    let log = Log::of(location).open().ok();
    platform::own_program()
        .and_then(|program| Detached::spawn(&program, &args, log))
        .context("cannot start the watcher")
}

/// Returns the login item that starts this project's watcher, once it is enabled.
pub fn login_item<'a>(location: &Location, user: &'a UserDirs) -> LoginItem<'a> {
    let project = digest(&[location.root.as_os_str().as_encoded_bytes()]);
    LoginItem { name: format!("whydid-{project:016x}"), user }
}

/// Stops the watcher until the user starts it again. Returns the one that was running, if any.
pub fn stop(location: &Location) -> Result<Option<WatcherInfo>> {
    write_autostart(location, b"stopped\n")?;
    let Some(watcher) = project::watcher_info(location) else { return Ok(None) };
    ask_to_stop(location)?;
    let has_stopped = wait_until(START_STOP_TIMEOUT, || {
        // It is asked again, since a watcher that was only just starting clears the request.
        let _ = ask_to_stop(location);
        project::watcher_info(location).is_none()
    });
    let _ = fs::remove_file(stop_file(location));
    if !has_stopped {
        let advice = format!("end process {} yourself; the history is safe", watcher.pid);
        let error = Error::new(ErrorKind::Busy, "the watcher does not answer");
        return Err(error.hint(Hint::advice(advice)).into());
    }
    Ok(Some(watcher))
}

/// Polls `condition` for at most `timeout`, and returns whether it came true.
fn wait_until(timeout: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > timeout {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
