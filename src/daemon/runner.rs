//! Runs the watcher, on the calling thread or on one of its own.

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;

use super::inbox::Inbox;
use super::log::Log;
use super::watcher::{OnRecord, Watcher};
use crate::engine::project::{self, Engine};
use crate::model::{Error, ErrorKind, Hint};
use crate::platform;

/// Watches until a signal or `whydid daemon stop` ends it. Fails if the project has a watcher.
pub fn run(engine: Arc<Engine>, log: Log) -> Result<()> {
    let Some(watcher) = Watcher::claim(engine.clone(), log, Box::new(|| ()))? else {
        let pid = project::watcher_info(engine.location()).unwrap_or_default().pid;
        let message = format!("process {pid} is watching this project already");
        let hint = Hint::run("whydid daemon stop", "stops it");
        return Err(Error::new(ErrorKind::Busy, message).hint(hint).into());
    };
    runtime()?.block_on(async {
        let inbox = watcher.inbox();
        tokio::spawn(async move {
            if platform::shutdown_signal().await.is_ok() {
                inbox.stop();
            }
        });
        watcher.run().await
    })
}

/// Runs a watcher on a thread of this process. Dropping it records what is pending and releases the
/// watcher lock.
pub struct Background {
    inbox: Arc<Inbox>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Background {
    /// Starts the watcher. Returns `None` if the project has one already.
    pub fn start(engine: Arc<Engine>, on_record: OnRecord) -> Result<Option<Self>> {
        let log = Log::of(engine.location());
        let Some(watcher) = Watcher::claim(engine, log, on_record)? else { return Ok(None) };
        let inbox = watcher.inbox();
        let thread = std::thread::spawn(move || runtime()?.block_on(watcher.run()));
        Ok(Some(Self { inbox, thread: Some(thread) }))
    }

    /// Returns whether the watcher still runs. It can be stopped from outside, as by
    /// `whydid daemon stop`.
    pub fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.inbox.stop();
        if let Some(thread) = self.thread.take() {
            // The watcher's failures are in the log.
            let _ = thread.join();
        }
    }
}

/// Returns a runtime whose one worker serves the endpoint, timers and signals, so that the watcher's
/// own thread is free to block.
fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?)
}
