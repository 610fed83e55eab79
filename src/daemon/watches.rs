//! Sets the system's watches on the project, the spool, the agents' logs and git's directories.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use notify::{ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::event_router::{EventRouter, WATCHES_EACH_DIR};
use super::inbox::Inbox;
use super::throttle::Throttle;
use crate::engine::project::{self, Engine, GitDir, Spool};
use crate::engine::record::{PathSet, RecordRequest};
use crate::worktree::{ChangedFile, ScanObserver};
use crate::{agents, platform};

/// Holds the watches. As a scan's observer, it adds one for each directory that the scan enters.
pub(super) struct Watches {
    engine: Arc<Engine>,
    /// The system's watcher, or else the reason why there is none and whydid must poll.
    native: Mutex<Result<RecommendedWatcher, String>>,
    pub(super) throttle: Throttle,
    inbox: Arc<Inbox>,
    watched_git_dirs: Mutex<HashSet<GitDir>>,
}

impl Watches {
    /// Starts to send the system's events to `inbox`, unless the project must be polled.
    pub(super) fn start(engine: Arc<Engine>, inbox: Arc<Inbox>) -> Self {
        let native = start_native_watcher(&engine, &inbox);
        let watches = Self {
            engine,
            native: Mutex::new(native),
            throttle: Throttle::default(),
            inbox,
            watched_git_dirs: Mutex::default(),
        };
        if !WATCHES_EACH_DIR {
            watches.watch(watches.engine.root(), RecursiveMode::Recursive);
        }
        watches
    }

    /// Returns why the watcher must poll, if it must.
    pub(super) fn polling_reason(&self) -> Option<String> {
        self.native.lock().unwrap_or_else(PoisonError::into_inner).as_ref().err().cloned()
    }

    /// Sets the watches outside the project's tree that `request` may need. This is done each time,
    /// since those directories come and go.
    pub(super) fn prepare(&self, request: &RecordRequest) {
        if request.requests == PathSet::All {
            let spool = Spool::of(self.engine.location());
            // If the spool cannot be made, neither can a request.
            let _ = spool.create();
            self.watch_dir(spool.dir());
        }
        if request.transcripts == PathSet::All {
            self.watch_agent_logs();
        }
    }

    fn watch_agent_logs(&self) {
        let user = self.engine.user();
        let session_roots = project::session_roots(self.engine.location());
        for log in agents::logs() {
            // The parents come first, so that a directory made meanwhile is either seen or reported.
            for dir in log.parent_dirs(user) {
                self.watch_dir(&dir);
            }
            for dir in log.dirs(user, &session_roots) {
                self.watch(&dir, RecursiveMode::Recursive);
            }
        }
    }

    /// Watches the directories in which git finishes a move of HEAD or a new worktree, as they appear.
    pub(super) fn watch_git(&self) {
        let dirs: HashSet<_> = project::git_dirs(self.engine.location()).into_iter().collect();
        let mut watched = self.watched_git_dirs.lock().unwrap_or_else(PoisonError::into_inner);
        for dir in dirs.difference(&watched) {
            self.watch_dir(&dir.path);
            // Git may have finished just before the watch was set.
            self.inbox.add(|_| ());
        }
        *watched = dirs;
    }

    /// Watches one directory, unless the watch on the root covers it.
    fn watch_dir(&self, dir: &Path) {
        if WATCHES_EACH_DIR || !dir.starts_with(self.engine.root()) {
            self.watch(dir, RecursiveMode::NonRecursive);
        }
    }

    /// Sets a watch. If the system refuses, whydid polls from then on.
    fn watch(&self, dir: &Path, mode: RecursiveMode) {
        let mut native = self.native.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(watcher) = native.as_mut() else { return };
        // A directory that is gone or unreadable has nothing to report, so that failure is harmless.
        if let Err(error) = watcher.watch(dir, mode)
            && dir.read_dir().is_ok()
            && !matches!(error.kind, ErrorKind::PathNotFound)
        {
            *native = Err(describe_failure(&error));
        }
    }
}

impl ScanObserver for Watches {
    fn sets_watches(&self) -> bool {
        true
    }

    fn on_enter_dir(&self, dir: &Path) {
        self.watch_dir(dir);
    }

    fn should_defer(&self, file: &ChangedFile) -> bool {
        // A later scan would not find a new name in a directory that has not changed since.
        !file.is_new && self.throttle.is_waiting(file.dir, file.name)
    }
}

/// Returns the system's watcher, or the reason why the project must be polled.
fn start_native_watcher(engine: &Engine, inbox: &Arc<Inbox>) -> Result<RecommendedWatcher, String> {
    if engine.config().poll {
        return Err("the config says \"poll\"".into());
    }
    if platform::is_remote(engine.root()) {
        return Err("the project is on a network or shared drive".into());
    }
    let router = EventRouter::new(engine, inbox.clone());
    let config =
        notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
    RecommendedWatcher::new(move |event| router.route(event), config)
        .map_err(|error| describe_failure(&error))
}

fn describe_failure(error: &notify::Error) -> String {
    match error.kind {
        ErrorKind::MaxFilesWatch => {
            "the system's limit on watched folders is reached (fs.inotify.max_user_watches)".into()
        }
        _ => format!("watching is not possible here ({error})"),
    }
}
