//! What follows a finished change: its AI summary.
//!
//! Summaries are written by a process of their own, so that nothing ever waits for a model, and a
//! request that has been paid for is not lost when the watcher or the TUI ends.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use anyhow::{Context, Result};

use super::log::Log;
use crate::ai::{self, Explainer, WhenBusy};
use crate::config;
use crate::engine::project::{self, Engine};
use crate::model::Time;
use crate::platform::Detached;

/// Records come many times a second while an agent works; there is no need to look as often.
const REST: Duration = Duration::from_millis(500);

/// The watcher's thread for this work. It ends when this is dropped.
pub struct Follower(SyncSender<()>);

impl Follower {
    pub fn start(engine: Arc<Engine>) -> Self {
        let log = Log::new(engine.location(), false);
        if let Err(error) = config::keep_watcher_off(&Explainer::new(&engine)) {
            log.line(format_args!("{error:#}"));
        }
        let (sender, news) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let (mut summarizer, mut last_failure) = (None::<Detached>, None);
            let mut next = news.recv().map_err(RecvTimeoutError::from);
            while next != Err(RecvTimeoutError::Disconnected) {
                summarizer.take_if(|process| process.has_ended());
                let outcome = follow_up(&engine, &log, &mut summarizer, WhenBusy::Leave);
                let failure = outcome.as_ref().err().map(|error| format!("{error:#}"));
                failure
                    .iter()
                    .filter(|_| failure != last_failure)
                    .for_each(|failure| log.line(failure));
                last_failure = failure;
                std::thread::sleep(REST);
                let due = outcome.ok().flatten().map(|time| time.since(Time::now()));
                next = match summarizer.as_ref().map(|_| REST).or(due) {
                    Some(wait) => news.recv_timeout(wait),
                    None => news.recv().map_err(RecvTimeoutError::from),
                };
                // News may have been waiting since before the watcher ended.
                if news.try_recv() == Err(mpsc::TryRecvError::Disconnected) {
                    break;
                }
            }
        });
        Self(sender)
    }

    /// Never waits.
    pub fn notify(&self) {
        // A full channel already holds the news.
        let _ = self.0.try_send(());
    }
}

/// For a command that has recorded something with no watcher running. Failures go to the log.
pub fn after_recording(engine: &Engine) {
    if project::watcher_info(engine.location()).is_none() {
        follow_up_once(engine, WhenBusy::Leave);
    }
}

/// For a hook whose session has a gateway, a proxy or a key of its own. Those are stored nowhere, so
/// only a process that the hook starts can take the session's route.
pub fn for_session(engine: &Engine) {
    follow_up_once(engine, WhenBusy::Wait);
}

fn follow_up_once(engine: &Engine, busy: WhenBusy) {
    let log = Log::new(engine.location(), false);
    if let Err(error) = follow_up(engine, &log, &mut None, busy) {
        log.line(format_args!("{error:#}"));
    }
}

/// Returns when to look again, if nothing is recorded before then.
fn follow_up(
    engine: &Engine,
    log: &Log,
    summarizer: &mut Option<Detached>,
    busy: WhenBusy,
) -> Result<Option<Time>> {
    let explainer = Explainer::new(engine);
    if summarizer.is_some() {
        return Ok(None);
    }
    let backlog = ai::summary_backlog(&explainer).context("no AI summaries")?;
    if !backlog.ready.is_empty() {
        let mut arguments = vec![
            "-C".as_ref(),
            engine.root().as_os_str(),
            "summarize".as_ref(),
            "--background".as_ref(),
        ];
        if busy == WhenBusy::Wait {
            arguments.push("--wait".as_ref());
        }
        let started =
            Detached::spawn(&crate::platform::own_program()?, &arguments, log.open().ok());
        *summarizer = Some(started.context("cannot start AI summaries")?);
    }
    Ok(backlog.look_again)
}

/// The summarising process.
pub fn run(engine: &Engine, busy: WhenBusy) -> Result<()> {
    let (explainer, log) = (Explainer::new(engine), Log::new(engine.location(), false));
    ai::work_off_backlog(&explainer, busy, |id, outcome| {
        match outcome {
            Ok(summary) => log.line(format_args!("{} summarised {id}", summary.by)),
            Err(error) => log.line(format_args!("no summary for {id}: {error:#}")),
        }
        Ok(())
    })
}
