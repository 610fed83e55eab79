//! The watcher's loop: wait, record, and back off after a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::endpoint::Endpoint;
use super::inbox::Inbox;
use super::log::Log;
use super::process;
use super::summaries::SummaryScheduler;
use super::watches::Watches;
use super::worktrees::WorktreeMonitor;
use crate::engine::project::{self, BackupStatus, Engine, WatcherLock};
use crate::engine::record::{self, PathSet, RecordRequest};
use crate::engine::{maintenance, query};
use crate::model::ErrorReport;
use crate::model::wording::counted;
use crate::store::{self, Held};

/// The wait after a first failure to record. It doubles with each further one.
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);

const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(10);

const SHORTEST_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// While polling, the watcher rests this many times as long as a scan takes.
const POLL_INTERVAL_FACTOR: u32 = 10;

const BUDGET_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// The least time between two attempts to make room, since each reads the whole history.
const MAKE_ROOM_INTERVAL: Duration = Duration::from_secs(600);

/// Is called after each attempt to record, whether or not it found anything.
pub type OnRecord = Box<dyn Fn() + Send>;

/// Records a project for as long as it holds the watcher lock.
pub(super) struct Watcher {
    engine: Arc<Engine>,
    lock: WatcherLock,
    inbox: Arc<Inbox>,
    watches: Watches,
    log: Log,
    on_record: OnRecord,
    summaries: SummaryScheduler,
    /// The history's count of scans that found new directories, after this watcher's last scan.
    layout: Option<u64>,
    /// Where the store was after the last record.
    store_dir: Option<PathBuf>,
    /// The store's files, which are held open if it can have no backup.
    held: Option<Held>,
    next_budget_check: Instant,
}

impl Watcher {
    /// Takes the watcher lock and sets the first watches. Returns `None` if the project has a watcher.
    pub(super) fn claim(
        engine: Arc<Engine>,
        log: Log,
        on_record: OnRecord,
    ) -> Result<Option<Self>> {
        let Some(lock) = project::claim_watcher_lock(engine.location())? else { return Ok(None) };
        // Any stop file was meant for an earlier watcher.
        let _ = std::fs::remove_file(process::stop_file(engine.location()));
        let inbox = Arc::<Inbox>::default();
        let watches = Watches::start(engine.clone(), inbox.clone());
        let summaries = SummaryScheduler::start(engine.clone());
        Ok(Some(Self {
            engine,
            lock,
            inbox,
            watches,
            log,
            on_record,
            summaries,
            layout: None,
            store_dir: None,
            held: None,
            next_budget_check: Instant::now(),
        }))
    }

    /// Returns the inbox, through which the watcher can be stopped.
    pub(super) fn inbox(&self) -> Arc<Inbox> {
        self.inbox.clone()
    }

    /// Records until the watcher is stopped, or the project or its history is gone.
    pub(super) async fn run(mut self) -> Result<()> {
        let root = self.engine.root().display();
        self.log.line(format_args!("watching {root} as process {}", std::process::id()));
        match Endpoint::start(self.engine.clone()).await {
            Ok(url) => self.lock.publish(|info| info.endpoint = Some(url)),
            Err(error) => {
                self.log.line(format_args!("no hook endpoint: {}", ErrorReport::of(&error)));
            }
        }
        let mut worktrees = WorktreeMonitor::default();
        let mut request = RecordRequest::catch_up();
        let mut retry_delay = FIRST_RETRY_DELAY;
        loop {
            let is_last =
                self.inbox.is_stopping() || process::stop_file(self.engine.location()).exists();
            if is_last {
                // File system events may still be on their way, so everything is looked at.
                let is_catch_up = request.is_catch_up;
                request = RecordRequest { is_catch_up, ..RecordRequest::everything() };
            }
            let stopwatch = Instant::now();
            let scan_time = self.engine.now();
            self.hold_store_files();
            let result = self.record(request);
            if !self.follow_store() {
                self.log.line("stopped: the project or its history is gone");
                store::expire_spares(&self.engine.location().store_dirs);
                return Ok(());
            }
            self.publish(&result);
            if is_last {
                self.log.line("stopped");
                result?;
                return record::watched_until(&self.engine, scan_time);
            }
            self.watches.watch_git();
            worktrees.start_new_watchers(&self.engine, &self.log);

            if result.is_err() {
                self.inbox.sleep_unless_stopped(retry_delay).await;
                retry_delay = (retry_delay * 2).min(LONGEST_RETRY_DELAY);
                request = RecordRequest::catch_up();
            } else if self.is_polling() {
                let interval = stopwatch.elapsed() * POLL_INTERVAL_FACTOR;
                self.inbox.sleep_unless_stopped(interval.max(SHORTEST_POLL_INTERVAL)).await;
                request = RecordRequest::everything();
            } else {
                retry_delay = FIRST_RETRY_DELAY;
                // An empty request still records the throttled files whose wait is over.
                let due = self.watches.throttle.next_due();
                let wait = due.map_or(Duration::MAX, |due| due - Instant::now());
                request = tokio::time::timeout(wait, self.inbox.next()).await.unwrap_or_default();
            }
        }
    }

    fn is_polling(&self) -> bool {
        self.lock.info().polling.is_some()
    }

    /// Makes one pass of recording, with the watches and the throttle kept in step.
    fn record(&mut self, mut request: RecordRequest) -> Result<()> {
        // Whoever asks for a record gets a whole one.
        let is_asked_for = request.requests != PathSet::default() && !self.is_polling();
        if is_asked_for || self.inbox.is_stopping() {
            self.watches.throttle.release_all(&mut request.scope);
        } else {
            self.watches.throttle.release_due(&mut request.scope);
        }
        self.watches.prepare(&request);
        // redb panics at a damaged page, and the watcher must live to say so.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            record::record_disk(&self.engine, &request, &self.watches)
        }));
        let recorded = outcome
            .unwrap_or_else(|_| Err(anyhow!("it panicked; `whydid verify` checks the history")))?;

        if self.layout.is_some_and(|known| known != recorded.layout_before) {
            // Another process found directories that may have no watch yet.
            self.inbox.add_urgent(|request| *request = RecordRequest::everything());
        }
        self.layout = Some(recorded.layout_after);
        self.watches.throttle.charge(recorded.costs);
        if let Some(state) = recorded.state {
            self.check_budget();
            self.log.line(format_args!("saved {state}: {}", counted(recorded.files, "file")));
        }
        Ok(())
    }

    /// Refreshes the open files of a store that can have no backup.
    fn hold_store_files(&mut self) {
        if let Some(held) = &mut self.held
            && let Err(error) = project::hold_store_files(&self.engine, held)
        {
            let report = ErrorReport::of(&error);
            self.log.line(format_args!("cannot keep a spare of the history: {report}"));
        }
    }

    /// Goes with the store into its backup and back. Returns whether there is still something for
    /// this process to watch.
    fn follow_store(&mut self) -> bool {
        self.hold_store_files();
        let location = self.engine.location().clone();
        if !location.root.exists() || !location.has_history() {
            return false;
        }
        let store_dir = location.dir();
        if self.store_dir.as_deref() != Some(store_dir) {
            if self.store_dir.is_some() {
                self.log.line(format_args!("the history is now in {}", store_dir.display()));
                self.inbox.add_urgent(|request| *request = RecordRequest::everything());
            }
            self.store_dir = Some(store_dir.to_owned());
            self.held = match project::update_backup(&self.engine) {
                BackupStatus::WhileWatched(_) => Some(Held::default()),
                _ => None,
            };
            self.hold_store_files();
            store::expire_spares(&location.store_dirs);
        }
        self.lock.follow_store(&location).unwrap_or(true)
    }

    /// Thins the history in the background when it nears its budget.
    fn check_budget(&mut self) {
        if Instant::now() < self.next_budget_check {
            return;
        }
        self.next_budget_check = Instant::now() + BUDGET_CHECK_INTERVAL;
        if query::needs_room(&self.engine) {
            self.next_budget_check += MAKE_ROOM_INTERVAL;
            let engine = self.engine.clone();
            let log = self.log.clone();
            let inbox = self.inbox.clone();
            std::thread::spawn(move || make_room(&engine, &log, &inbox));
        }
    }

    /// Tells the log and other processes how the last attempt to record went.
    fn publish(&mut self, result: &Result<()>) {
        let polling = self.watches.polling_reason();
        let failure = result.as_ref().err().map(|error| ErrorReport::of(error).to_string());
        let slowed = self.watches.throttle.waiting_names();

        let published = self.lock.info();
        if polling != published.polling
            && let Some(reason) = &polling
        {
            self.log.line(format_args!("polling for changes, because {reason}"));
        }
        if failure != published.failure {
            match &failure {
                Some(failure) => {
                    self.log.line(format_args!("cannot record, and will keep trying: {failure}"));
                }
                None => self.log.line("recording again"),
            }
        }
        for path in slowed.iter().filter(|path| !published.slowed.contains(path)) {
            self.log.line(format_args!("{path} keeps changing, so it is recorded less often"));
        }

        self.lock.publish(|info| {
            info.ready = true;
            info.polling = polling;
            info.failure = failure;
            info.slowed = slowed;
        });
        (self.on_record)();
        self.summaries.notify();
    }
}

fn make_room(engine: &Engine, log: &Log, inbox: &Inbox) {
    match maintenance::make_room(engine) {
        Ok(states) => log.line(format_args!("short of room: thinned out {states} states")),
        Err(error) => log.line(format_args!("cannot make room: {}", ErrorReport::of(&error))),
    }
    // Files that were refused may fit now.
    inbox.add(|request| *request = RecordRequest::everything());
}
