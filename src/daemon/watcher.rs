//! The watcher's loop: wait, record, and back off after a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::endpoint::Endpoint;
use super::inbox::Inbox;
use super::log::Log;
use super::summaries::Follower;
use super::watches::Watches;
use super::worktrees::Adopter;
use super::{OnRecord, process};
use crate::engine::project::{self, BackupStatus, Engine, WatcherLock};
use crate::engine::record::{self, PathSet, RecordRequest, Recorded};
use crate::engine::{maintenance, query};
use crate::model::Time;
use crate::store::{self, Held};

const FIRST_RETRY: Duration = Duration::from_millis(250);

const LONGEST_RETRY: Duration = Duration::from_secs(10);

const SHORTEST_POLL: Duration = Duration::from_secs(1);

/// While polling, rest this many times as long as a scan takes.
const POLL_REST: u32 = 10;

const BUDGET_CHECKS: Duration = Duration::from_secs(5);

/// Making room reads the whole history, so it is not tried again for this long.
const BUDGET_REST: Duration = Duration::from_secs(600);

pub struct Watcher {
    engine: Arc<Engine>,
    role: WatcherLock,
    inbox: Arc<Inbox>,
    watches: Watches,
    log: Log,
    on_record: OnRecord,
    follower: Follower,
    /// The history's count of new folders after our last scan.
    layout: Option<u64>,
    /// Where the store was at the last look.
    dir: PathBuf,
    /// The store's files, where it can have no spare.
    held: Option<Held>,
    next_budget_check: Instant,
}

impl Watcher {
    /// `None` if the project has a watcher already.
    pub fn claim(engine: Arc<Engine>, log: Log, on_record: OnRecord) -> Result<Option<Self>> {
        let Some(role) = project::claim_watcher_lock(engine.location())? else { return Ok(None) };
        // Meant for an earlier watcher.
        let _ = std::fs::remove_file(process::stop_file(engine.location()));
        let inbox = Arc::<Inbox>::default();
        let watches = Watches::start(engine.clone(), inbox.clone());
        let (dir, next_budget_check) = (PathBuf::new(), Instant::now());
        let follower = Follower::start(engine.clone());
        Ok(Some(Self {
            engine,
            role,
            inbox,
            watches,
            log,
            on_record,
            follower,
            layout: None,
            dir,
            held: None,
            next_budget_check,
        }))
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
        let (mut look, mut retry) = (RecordRequest::catch_up(), FIRST_RETRY);
        loop {
            let is_last =
                self.inbox.is_stopping() || process::stop_file(self.engine.location()).exists();
            if is_last {
                // Events may still be on their way.
                look =
                    RecordRequest { is_catch_up: look.is_catch_up, ..RecordRequest::everything() };
            }
            let (began, time) = (Instant::now(), Time::now());
            self.hold_store();
            let result = self.record(look);
            if !self.follow_store() {
                self.log.line("stopped: the project or its history is gone");
                store::expire_spares(&self.engine.location().folders);
                return Ok(());
            }
            self.publish(&result);
            if is_last {
                self.log.line("stopped");
                return result.and_then(|()| record::watched_until(&self.engine, time));
            }
            self.watches.watch_git();
            adopter.look(&self.engine, &self.log);
            look = if result.is_err() {
                self.inbox.rest(retry).await;
                retry = (retry * 2).min(LONGEST_RETRY);
                RecordRequest::catch_up()
            } else if self.role.info().polling.is_some() {
                self.inbox.rest(SHORTEST_POLL.max(began.elapsed() * POLL_REST)).await;
                RecordRequest::everything()
            } else {
                retry = FIRST_RETRY;
                let due = self.watches.throttle.next_due();
                let wait = due.map_or(Duration::MAX, |due| due - Instant::now());
                tokio::time::timeout(wait, self.inbox.next()).await.unwrap_or_default()
            };
        }
    }

    fn hold_store(&mut self) {
        if let Some(Err(error)) = self.held.as_mut().map(|held| project::hold(&self.engine, held)) {
            self.log.line(format_args!("cannot keep a spare of the history: {error:#}"));
        }
    }

    /// Goes with the store into its spare and back. False if there is nothing left to watch.
    fn follow_store(&mut self) -> bool {
        self.hold_store();
        let location = self.engine.location().clone();
        if !location.root.exists() || !location.has_history() {
            return false;
        }
        if self.dir != location.dir() {
            if !std::mem::replace(&mut self.dir, location.dir().into()).as_os_str().is_empty() {
                self.log.line(format_args!("the history is now in {}", self.dir.display()));
                self.inbox.add_urgent(|look| *look = RecordRequest::everything());
            }
            self.held =
                matches!(project::update_backup(&self.engine), BackupStatus::WhileWatched(_))
                    .then(Held::default);
            self.hold_store();
            store::expire_spares(&location.folders);
        }
        self.role.follow(&location).unwrap_or(true)
    }

    /// Thins the history in the background when it nears its budget.
    fn check_budget(&mut self) {
        if Instant::now() < self.next_budget_check {
            return;
        }
        self.next_budget_check = Instant::now() + BUDGET_CHECKS;
        if query::needs_room(&self.engine) {
            self.next_budget_check += BUDGET_REST;
            let (engine, log, inbox) = (self.engine.clone(), self.log.clone(), self.inbox.clone());
            std::thread::spawn(move || {
                match maintenance::make_room(&engine) {
                    Ok(states) => {
                        log.line(format_args!("short of room: thinned out {states} states"))
                    }
                    Err(error) => log.line(format_args!("cannot make room: {error:#}")),
                }
                // Files that were refused may fit now.
                inbox.add(|look| *look = RecordRequest::everything());
            });
        }
    }

    fn record(&mut self, mut look: RecordRequest) -> Result<()> {
        // Whoever asks for a record gets a whole one.
        let is_asked = look.requests != PathSet::default() && self.role.info().polling.is_none();
        self.watches.throttle.release(&mut look.scope, is_asked || self.inbox.is_stopping());
        self.watches.prepare(&look);
        // redb panics at a damaged page, and the watcher must live to say so.
        let record = AssertUnwindSafe(|| record::record_disk(&self.engine, &look, &self.watches));
        let Recorded { state, files, costs, layout: (before, after) } = catch_unwind(record)
            .map_err(|_| anyhow!("it panicked; `whydid verify` checks the history"))??;
        // Another process found folders that may have no watch yet.
        if self.layout.replace(after).is_some_and(|known| known != before) {
            self.inbox.add_urgent(|look| *look = RecordRequest::everything());
        }
        self.watches.throttle.charge(costs);
        if let Some(state) = state {
            self.check_budget();
            self.log.line(format_args!(
                "saved {state}: {}",
                crate::model::wording::counted(files, "file")
            ));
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
        let slowed = self.watches.throttle.slowed();
        for path in slowed.iter().filter(|path| !known.slowed.contains(path)) {
            self.log.line(format_args!("{path} keeps changing, so it is recorded less often"));
        }
        self.role.publish(|info| {
            (info.ready, info.polling, info.failure, info.slowed) = (true, polling, failure, slowed)
        });
        (self.on_record)();
        self.follower.notify();
    }
}
