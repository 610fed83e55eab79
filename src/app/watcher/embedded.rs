//! Keeps a project watched while a long-running front end is open, and tells it when the history moves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use crate::app::handle::App;
use crate::daemon::process::{self, Autostart};
use crate::daemon::{Background, Log};
use crate::engine::project::{self, Engine};

/// Another process does not say when it records, so the history's revision is read this often.
const POLL: Duration = Duration::from_millis(100);

/// A watcher that has gone is replaced after this many polls, which leaves a daemon time to start.
const POLLS_BEFORE_TAKING_OVER: u32 = 20;

const RECORDING_STOPPED: &str = "The dashboard was the watcher, so recording has stopped. `whydid daemon start` keeps it going.";

/// A message to the supervising thread.
enum Command {
    /// Makes it look at the history now, without waiting for the next poll.
    Poll,
    Stop,
}

/// Runs the watcher in this process whenever no other process does. Dropping it gives up the role.
pub struct Supervisor {
    commands: Sender<Command>,
    is_watching_here: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

/// Says what is to record the project after a front end that was the watcher has closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    /// The daemon, which is started.
    Daemon,
    /// The daemon if the user has started it before, and otherwise nothing.
    DaemonIfWanted,
}

impl Supervisor {
    /// Starts supervising. `on_change` is called, on another thread, whenever the history or the
    /// watcher is not as it was.
    pub fn start(app: &App, on_change: impl Fn() + Send + 'static) -> Self {
        let (commands, inbox) = mpsc::channel();
        let is_watching_here = Arc::new(AtomicBool::new(false));
        let worker = Worker {
            engine: app.engine.clone(),
            commands: commands.clone(),
            is_watching_here: is_watching_here.clone(),
        };
        let thread = thread::spawn(move || worker.run(&inbox, on_change));
        Self { commands, is_watching_here, thread: Some(thread) }
    }

    /// Returns whether this process is the watcher.
    pub fn is_watching_here(&self) -> bool {
        self.is_watching_here.load(Ordering::SeqCst)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.commands.send(Command::Stop).ok();
        self.thread.take().map(JoinHandle::join);
    }
}

/// The supervising thread's own state.
struct Worker {
    engine: Arc<Engine>,
    commands: Sender<Command>,
    is_watching_here: Arc<AtomicBool>,
}

impl Worker {
    fn run(&self, inbox: &Receiver<Command>, on_change: impl Fn()) {
        let location = self.engine.location();
        let mut watcher = None;
        if project::watcher_info(location).is_none() {
            watcher = self.start_watcher();
        }
        let mut last_seen = None;
        let mut unwatched_polls = 0;
        loop {
            watcher = watcher.filter(Background::is_running);
            self.is_watching_here.store(watcher.is_some(), Ordering::SeqCst);
            let live = project::watcher_info(location);
            unwatched_polls = if live.is_some() { 0 } else { unwatched_polls + 1 };
            if unwatched_polls > POLLS_BEFORE_TAKING_OVER
                && process::autostart(location) != Autostart::Off
            {
                watcher = self.start_watcher();
                unwatched_polls = 0;
            }
            let revision = self.engine.snapshot().and_then(|snapshot| snapshot.revision()).ok();
            let seen = Some((revision, live, project::loss_warning(location)));
            if seen != last_seen {
                last_seen = seen;
                on_change();
            }
            if let Ok(Command::Stop) | Err(RecvTimeoutError::Disconnected) =
                inbox.recv_timeout(POLL)
            {
                return;
            }
        }
    }

    /// Revives the daemon if the user wants one, and otherwise starts a watcher in this process.
    fn start_watcher(&self) -> Option<Background> {
        let location = self.engine.location();
        if process::autostart(location) == Autostart::On && process::revive(location).is_ok() {
            return None;
        }
        let commands = self.commands.clone();
        let on_record = Box::new(move || drop(commands.send(Command::Poll)));
        // A failure needs no report here: the project's status shows that nothing is watching.
        Background::start(self.engine.clone(), on_record).ok().flatten()
    }
}

/// Revives the daemon, if the user wants one, while this process is suspended. Returns whether they do.
pub fn hand_over_while_suspended(app: &App) -> Result<bool> {
    let location = app.engine.location();
    process::revive(location)?;
    Ok(process::autostart(location) == Autostart::On)
}

/// Hands recording over once this process has ceased to be the watcher. Returns what to tell the user.
pub fn hand_over(app: &App, successor: Successor) -> Result<&'static str> {
    let location = app.engine.location();
    if successor == Successor::Daemon || process::autostart(location) == Autostart::On {
        process::start(location)?;
        return Ok("whydid goes on recording in the background. `whydid daemon stop` ends that.");
    }
    Log::of(location).line(RECORDING_STOPPED);
    Ok(RECORDING_STOPPED)
}
