//! The watcher and its background jobs, in the foreground, as a daemon, or inside the TUI.

mod endpoint;
pub mod hook;
mod inbox;
mod log;
pub mod process;
pub mod summaries;
mod throttle;
mod watcher;
mod watches;
pub mod worktrees;

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Result, bail};

pub use log::Log;

use self::inbox::Inbox;
use self::watcher::Watcher;
use crate::engine::project::{self, Engine};
use crate::platform;

/// Called after each attempt to record, whether or not it found anything.
pub type OnRecord = Box<dyn Fn() + Send>;

/// The worker serves the endpoint, timers and signals, so the watcher's own thread is free to block.
fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?)
}

/// Watches until it is told to stop.
pub fn run(engine: Arc<Engine>, log: Log) -> Result<()> {
    let Some(watcher) = Watcher::claim(engine.clone(), log, Box::new(|| ()))? else {
        let pid = project::watcher_info(engine.location()).unwrap_or_default().pid;
        bail!(
            "process {pid} is watching this project already\nhint: `whydid daemon stop` stops it"
        );
    };
    runtime()?.block_on(async {
        let inbox = watcher.inbox();
        tokio::spawn(async move {
            if platform::told_to_end().await.is_ok() {
                inbox.stop();
            }
        });
        watcher.run().await
    })
}

/// A watcher on a thread of this process. Dropping it records what is pending and gives up the role.
pub struct Background {
    inbox: Arc<Inbox>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Background {
    /// `None` if the project has a watcher already.
    pub fn start(engine: Arc<Engine>, on_record: OnRecord) -> Result<Option<Self>> {
        let log = Log::new(engine.location(), false);
        let Some(watcher) = Watcher::claim(engine, log, on_record)? else { return Ok(None) };
        let inbox = watcher.inbox();
        let thread = std::thread::spawn(move || runtime()?.block_on(watcher.run()));
        Ok(Some(Self { inbox, thread: Some(thread) }))
    }

    /// False once it has been stopped from outside, as by `whydid daemon stop`.
    pub fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.inbox.stop();
        // Its failures are in the log.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
