//! The watcher's loop: wait, record, and back off after a failure.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::endpoint::Endpoint;
use super::inbox::Inbox;
use super::watches::Watches;
use super::worktrees::Adopter;
use super::{Log, OnRecord, daemon};
use crate::engine::{Engine, Look, Recorded, WatcherRole};
use crate::model::Time;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const SHORTEST_POLL: Duration = Duration::from_secs(1);
/// While polling, rest this many times as long as a scan takes.
const POLL_REST: u32 = 10;

pub(super) struct Watcher {
    engine: Arc<Engine>,
    role: WatcherRole,
    inbox: Arc<Inbox>,
    watches: Arc<Watches>,
    log: Log,
    on_record: OnRecord,
    /// The history's count of new folders after our last scan.
    layout: Option<u64>,
}

impl Watcher {
    /// `None` if the project has a watcher already.
    pub fn claim(engine: Arc<Engine>, log: Log, on_record: OnRecord) -> Result<Option<Self>> {
        let Some(role) = engine.location().claim_watcher_role()? else { return Ok(None) };
        // Meant for an earlier watcher.
        let _ = std::fs::remove_file(daemon::stop_file(engine.location()));
        let inbox = Arc::<Inbox>::default();
        let watches = Arc::new(Watches::start(engine.clone(), inbox.clone()));
        Ok(Some(Self { engine, role, inbox, watches, log, on_record, layout: None }))
    }

    pub fn inbox(&self) -> Arc<Inbox> {
        self.inbox.clone()
    }

    pub async fn run(mut self) -> Result<()> {
        self.log.line(format_args!(
            "watching {} as process {}",
            self.engine.root().display(),
            std::process::id()
        ));
        match Endpoint::start(self.engine.clone()).await {
            Ok(url) => self.role.publish(|info| info.endpoint = Some(url)),
            Err(error) => self.log.line(format_args!("no hook endpoint: {error:#}")),
        }
        let mut adopter = Adopter::default();
        let (mut look, mut retry) = (Look::catch_up(), FIRST_RETRY);
        loop {
            let is_last =
                self.inbox.is_stopping() || daemon::stop_file(self.engine.location()).exists();
            if is_last {
                // Events may still be on their way.
                look = Look { is_catch_up: look.is_catch_up, ..Look::everything() };
            }
            let (began, time) = (Instant::now(), Time::now());
            let result = self.record(look).await;
            if !self.engine.location().dir.exists() {
                self.log.line("stopped: the history's folder is gone");
                return Ok(());
            }
            self.publish(&result);
            if is_last {
                self.log.line("stopped");
                return result.and_then(|()| self.engine.watched_until(time));
            }
            self.watches.watch_git();
            adopter.look(&self.engine, &self.log);
            look = if result.is_err() {
                self.inbox.rest(retry).await;
                retry = (retry * 2).min(LONGEST_RETRY);
                Look::catch_up()
            } else if self.role.info().polling.is_some() {
                self.inbox.rest(SHORTEST_POLL.max(began.elapsed() * POLL_REST)).await;
                Look::everything()
            } else {
                retry = FIRST_RETRY;
                self.inbox.next().await
            };
        }
    }

    async fn record(&mut self, look: Look) -> Result<()> {
        let (engine, watches) = (self.engine.clone(), self.watches.clone());
        let record = move || {
            watches.prepare(&look);
            engine.record(&look, &*watches)
        };
        let Recorded { state, files, layout: (before, after) } =
            tokio::task::spawn_blocking(record).await??;
        // Another process found folders that may have no watch yet.
        if self.layout.replace(after).is_some_and(|known| known != before) {
            self.inbox.add_urgent(|look| *look = Look::everything());
        }
        if let Some(state) = state {
            self.log.line(format_args!("saved {state}: {}", crate::text::counted(files, "file")));
        }
        Ok(())
    }

    /// Tells the log and other processes how the last attempt went.
    fn publish(&mut self, result: &Result<()>) {
        let (polling, failure) =
            (self.watches.failure(), result.as_ref().err().map(|error| format!("{error:#}")));
        let known = self.role.info();
        if let Some(reason) = polling.as_ref().filter(|_| polling != known.polling) {
            self.log.line(format_args!("polling for changes, because {reason}"));
        }
        match &failure {
            _ if failure == known.failure => {}
            Some(failure) => {
                self.log.line(format_args!("cannot record, and will keep trying: {failure}"))
            }
            None => self.log.line("recording again"),
        }
        self.role
            .publish(|info| (info.ready, info.polling, info.failure) = (true, polling, failure));
        (self.on_record)();
    }
}
