//! Native file watching. Events are only hints of where to look.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use notify::{ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::inbox::Inbox;
use super::process;
use super::throttle::Throttle;
use crate::agents::transcript;
use crate::engine::project::{self, Engine, Location, Spool};
use crate::engine::record::{PathSet, RecordRequest};
use crate::model::ProjectPath;
use crate::platform;
use crate::worktree::Observer;

/// Linux has no recursive watch, so each recorded folder gets its own and ignored ones cost nothing.
/// Elsewhere one watch on the root covers all.
const WATCHES_EACH_FOLDER: bool = !cfg!(any(target_os = "macos", windows));

pub struct Watches {
    engine: Arc<Engine>,
    /// Or why there is none, and the watcher must poll.
    native: Mutex<Result<RecommendedWatcher, String>>,
    pub throttle: Throttle,
    inbox: Arc<Inbox>,
    git_folders: Mutex<HashSet<(PathBuf, Option<SystemTime>)>>,
}

impl Watches {
    pub fn start(engine: Arc<Engine>, inbox: Arc<Inbox>) -> Self {
        let native = if engine.config().poll {
            Err("the config says \"poll\"".into())
        } else if platform::is_remote(engine.root()) {
            Err("the project is on a network or shared drive".into())
        } else {
            let router = Router {
                location: engine.location().clone(),
                transcripts: transcript::projects_folder(engine.user()),
                session_roots: project::session_roots(engine.location()),
                inbox: inbox.clone(),
            };
            let config = notify::Config::default()
                .with_event_kinds(EventKindMask::CORE)
                .with_follow_symlinks(false);
            RecommendedWatcher::new(move |event| router.route(event), config)
                .map_err(|error| explain(&error))
        };
        let watches = Self {
            engine,
            native: Mutex::new(native),
            inbox,
            git_folders: Mutex::default(),
            throttle: Throttle::default(),
        };
        if !WATCHES_EACH_FOLDER {
            watches.watch(watches.engine.root(), RecursiveMode::Recursive);
        }
        watches
    }

    /// Why the watcher must poll, if it must.
    pub fn failure(&self) -> Option<String> {
        self.native.lock().unwrap_or_else(PoisonError::into_inner).as_ref().err().cloned()
    }

    /// Sets the watches outside the project's tree that `look` may need. The folders come and go.
    pub fn prepare(&self, look: &RecordRequest) {
        if look.requests == PathSet::All {
            let spool = Spool::of(self.engine.location());
            // If it cannot be made, neither can a request.
            let _ = spool.create();
            self.entering(spool.folder());
        }
        if look.transcripts == PathSet::All {
            let projects = transcript::projects_folder(self.engine.user());
            // From the outside in, so that a folder made meanwhile is either seen or reported.
            let folders: Vec<_> = projects.ancestors().take(3).collect();
            folders.into_iter().rev().for_each(|folder| self.entering(folder));
            for folder in transcript::folders(
                self.engine.user(),
                &project::session_roots(self.engine.location()),
            ) {
                self.watch(&folder, RecursiveMode::Recursive);
            }
        }
    }

    /// Watches the folders in which git finishes a move of HEAD or a new worktree, as they appear.
    pub fn watch_git(&self) {
        let folders: HashSet<_> =
            project::git_folders(self.engine.location()).into_iter().collect();
        let mut known = self.git_folders.lock().unwrap_or_else(PoisonError::into_inner);
        for (folder, _) in folders.difference(&known) {
            self.entering(folder);
            // Git may have finished just before.
            self.inbox.add(|_| ());
        }
        *known = folders;
    }

    fn watch(&self, folder: &Path, mode: RecursiveMode) {
        let mut native = self.native.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(watcher) = native.as_mut() else { return };
        match watcher.watch(folder, mode) {
            // A folder that is gone or closed to us has nothing to report.
            Err(error)
                if folder.read_dir().is_ok() && !matches!(error.kind, ErrorKind::PathNotFound) =>
            {
                *native = Err(explain(&error));
            }
            _ => {}
        }
    }
}

impl Observer for Watches {
    fn sets_watches(&self) -> bool {
        true
    }

    fn puts_off(&self, folder: &ProjectPath, name: &[u8], _size: u64, is_new: bool) -> bool {
        // A later scan would not find a new name in a folder that has not changed since.
        !is_new && self.throttle.puts_off(folder, name)
    }

    fn entering(&self, folder: &Path) {
        if WATCHES_EACH_FOLDER || !folder.starts_with(self.engine.root()) {
            self.watch(folder, RecursiveMode::NonRecursive);
        }
    }
}

fn explain(error: &notify::Error) -> String {
    match error.kind {
        ErrorKind::MaxFilesWatch => {
            "the system's limit on watched folders is reached (fs.inotify.max_user_watches)".into()
        }
        _ => format!("watching is not possible here ({error})"),
    }
}

/// Sorts events into the inbox, on notify's thread.
struct Router {
    location: Location,
    transcripts: PathBuf,
    session_roots: Vec<PathBuf>,
    inbox: Arc<Inbox>,
}

impl Router {
    fn route(&self, event: notify::Result<notify::Event>) {
        match event {
            Ok(event) if !event.need_rescan() => {
                event.paths.into_iter().for_each(|path| self.route_path(path))
            }
            // Events were lost.
            _ => self.inbox.add_urgent(|look| *look = RecordRequest::everything()),
        }
    }

    fn route_path(&self, path: PathBuf) {
        let folders = [&self.location.folders.own, &self.location.folders.spare];
        if let Some(inside) = folders.iter().find_map(|folder| path.strip_prefix(folder).ok()) {
            if inside.as_os_str().is_empty() || inside == Path::new(Spool::FOLDER) {
                if WATCHES_EACH_FOLDER || !Spool::of(&self.location).folder().exists() {
                    self.inbox.add(|look| *look = RecordRequest::everything());
                }
            } else if path.ends_with(process::STOP_FILE) && path.exists() {
                self.inbox.stop();
            } else if Spool::is_request(&path) && path.exists() {
                self.inbox.add_urgent(|look| look.requests.add(path));
            }
        } else if let Ok(inside) = path.strip_prefix(&self.transcripts) {
            let is_ours = |folder| {
                self.session_roots
                    .iter()
                    .any(|root| transcript::may_belong(Path::new(folder), root))
            };
            // A new record may end a turn, so what is pending is saved before the next turn adds to it.
            match path.extension() {
                _ if !inside.iter().next().is_none_or(is_ours) => {}
                Some(extension) if extension == "jsonl" => {
                    self.inbox.add_urgent(|look| look.transcripts.add(path))
                }
                _ if path.is_dir() => self.inbox.add_urgent(|look| look.transcripts = PathSet::All),
                _ => {}
            }
        } else if let Some(path) = ProjectPath::below(&self.location.root, &path) {
            self.inbox.add(|look| look.scope.add(&path));
        } else if self.transcripts.starts_with(&path) {
            self.inbox.add_urgent(|look| look.transcripts = PathSet::All);
        } else if ["index", "HEAD", "logs", "worktrees"].iter().any(|name| {
            path.ends_with(name) || path.parent().is_some_and(|folder| folder.ends_with(name))
        }) {
            // git's own folder lies outside the project. Every scan checks it.
            self.inbox.add(|_| ());
        }
    }
}
