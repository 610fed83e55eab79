//! Starts the AI summaries of finished changes.
//!
//! Summaries are written by a process of their own, so that nothing ever waits for a model, and a
//! request that has been paid for is not lost when the watcher or the TUI ends.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TryRecvError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::log::Log;
use crate::ai::{self, Explainer, WhenBusy};
use crate::config::{self, UserEnv};
use crate::engine::project::{self, Engine};
use crate::model::{ErrorReport, Time};
use crate::platform::{self, Detached};

/// The least time between two checks of the backlog. Records come many times a second while an agent
/// works, and there is no need to check as often.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Runs the watcher's thread that starts the summarising process whenever there is work for it. The
/// thread ends when this is dropped.
pub(super) struct SummaryScheduler {
    wake_ups: SyncSender<()>,
}

impl SummaryScheduler {
    pub(super) fn start(engine: Arc<Engine>) -> Self {
        let log = Log::of(engine.location());
        let env = UserEnv::of_this_process(engine.user().clone());
        if let Err(error) = config::keep_own_ai_off(&*engine, &env) {
            log.line(ErrorReport::of(&error));
        }
        let (sender, receiver) = mpsc::sync_channel(1);
        std::thread::spawn(move || run_scheduler(&engine, &log, &receiver));
        Self { wake_ups: sender }
    }

    /// Has the thread check the backlog. This never waits.
    pub(super) fn notify(&self) {
        // A full channel already holds a wake-up.
        let _ = self.wake_ups.try_send(());
    }
}

/// Checks the backlog at each wake-up and whenever a change is due to finish, until the sender is gone.
fn run_scheduler(engine: &Engine, log: &Log, wake_ups: &Receiver<()>) {
    if wake_ups.recv().is_err() {
        return;
    }
    let mut summarizer: Option<Detached> = None;
    let mut last_failure = None;
    loop {
        summarizer.take_if(|process| process.has_ended());
        let mut next_check = None;
        let mut failure = None;
        if summarizer.is_none() {
            match check_backlog(engine, log, WhenBusy::Leave) {
                Ok(checked) => {
                    summarizer = checked.summarizer;
                    next_check = checked.next_check;
                }
                Err(error) => failure = Some(ErrorReport::of(&error)),
            }
        }
        if failure != last_failure
            && let Some(failure) = &failure
        {
            log.line(failure);
        }
        last_failure = failure;

        std::thread::sleep(CHECK_INTERVAL);
        let timeout = if summarizer.is_some() {
            Some(CHECK_INTERVAL)
        } else {
            next_check.map(|time| time.since(engine.now()))
        };
        if !wait_for_wake_up(wake_ups, timeout) {
            return;
        }
    }
}

/// Waits for a wake-up or the timeout, and returns whether the watcher is still there.
fn wait_for_wake_up(wake_ups: &Receiver<()>, timeout: Option<Duration>) -> bool {
    let is_connected = match timeout {
        Some(timeout) => wake_ups.recv_timeout(timeout) != Err(RecvTimeoutError::Disconnected),
        None => wake_ups.recv().is_ok(),
    };
    // The wake-up may have been waiting since before the watcher ended.
    is_connected && wake_ups.try_recv() != Err(TryRecvError::Disconnected)
}

/// Starts any summaries that are due, unless a watcher is there to do so. It is for a command that
/// has just recorded something. Failures go to the log.
pub fn after_recording(engine: &Engine) {
    if project::watcher_info(engine.location()).is_none() {
        check_backlog_once(engine, WhenBusy::Leave);
    }
}

/// Starts any summaries that are due, for a hook whose session has a gateway, a proxy or a key of its
/// own. Those are stored nowhere, so only a process that the hook starts can take the session's route.
pub(super) fn start_with_session_route(engine: &Engine) {
    check_backlog_once(engine, WhenBusy::Wait);
}

fn check_backlog_once(engine: &Engine, when_busy: WhenBusy) {
    let log = Log::of(engine.location());
    if let Err(error) = check_backlog(engine, &log, when_busy) {
        log.line(ErrorReport::of(&error));
    }
}

/// Reports one check of the backlog.
struct BacklogCheck {
    /// The process that was started, if any change was ready for its summary.
    summarizer: Option<Detached>,
    /// When to check again, if nothing is recorded before then.
    next_check: Option<Time>,
}

/// Starts the summarising process if any change is ready for its summary.
fn check_backlog(engine: &Engine, log: &Log, when_busy: WhenBusy) -> Result<BacklogCheck> {
    let backlog = ai::summary_backlog(&Explainer::new(engine)).context("no AI summaries")?;
    let mut summarizer = None;
    if !backlog.ready.is_empty() {
        summarizer = Some(spawn_summarizer(engine, log, when_busy)?);
    }
    Ok(BacklogCheck { summarizer, next_check: backlog.look_again })
}

fn spawn_summarizer(engine: &Engine, log: &Log, when_busy: WhenBusy) -> Result<Detached> {
    let root = engine.root().as_os_str();
    let mut args = vec!["-C".as_ref(), root, "summarize".as_ref(), "--background".as_ref()];
    if when_busy == WhenBusy::Wait {
        args.push("--wait".as_ref());
    }
    Detached::spawn(&platform::own_program()?, &args, log.open().ok())
        .context("cannot start AI summaries")
}

/// Does the work of the summarising process, and logs each outcome.
pub fn run(engine: &Engine, when_busy: WhenBusy) -> Result<()> {
    let log = Log::of(engine.location());
    ai::work_off_backlog(&Explainer::new(engine), when_busy, |id, outcome| {
        match outcome {
            Ok(summary) => log.line(format_args!("{} summarised {id}", summary.by)),
            Err(error) => {
                log.line(format_args!("no summary for {id}: {}", ErrorReport::of(&error)))
            }
        }
        Ok(())
    })
}
