//! Sorts file system events into the inbox. An event is only a hint of where to look.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inbox::Inbox;
use super::process;
use crate::agents;
use crate::agents::log::{Log, LogChange};
use crate::engine::project::{self, Engine, Location, Spool};
use crate::engine::record::{PathSet, RecordRequest};
use crate::model::ProjectPath;

/// Whether each recorded directory gets a watch of its own, so that ignored ones cost nothing. Linux
/// needs that, having no recursive watch. Elsewhere one watch on the root covers all.
pub(super) const WATCHES_EACH_DIR: bool = !cfg!(any(target_os = "macos", windows));

/// The names in git's own directory that change when HEAD moves, the index changes or a worktree is added.
const GIT_NAMES: [&str; 4] = ["index", "HEAD", "logs", "worktrees"];

/// Decides what each event asks the watcher to look at. It runs on notify's thread.
pub(super) struct EventRouter {
    location: Location,
    /// Each agent's log, with the directory that has all its transcripts below it.
    agent_logs: Vec<(&'static dyn Log, PathBuf)>,
    session_roots: Vec<PathBuf>,
    inbox: Arc<Inbox>,
}

impl EventRouter {
    pub(super) fn new(engine: &Engine, inbox: Arc<Inbox>) -> Self {
        Self {
            location: engine.location().clone(),
            agent_logs: agents::logs().map(|log| (log, log.root(engine.user()))).collect(),
            session_roots: project::session_roots(engine.location()),
            inbox,
        }
    }

    /// Adds what an event asks for to the inbox.
    pub(super) fn route(&self, event: notify::Result<notify::Event>) {
        match event {
            Ok(event) if !event.need_rescan() => {
                for path in event.paths {
                    self.route_path(&path);
                }
            }
            // Events were lost.
            _ => self.inbox.add_urgent(|request| *request = RecordRequest::everything()),
        }
    }

    fn route_path(&self, path: &Path) {
        let store_dirs = [&self.location.store_dirs.own, &self.location.store_dirs.spare];
        if let Some(relative) = store_dirs.iter().find_map(|dir| path.strip_prefix(dir).ok()) {
            self.route_store_path(path, relative);
        } else if let Some((log, root)) =
            self.agent_logs.iter().find(|(_, root)| path.starts_with(root))
        {
            self.route_log_change(path, log.classify(root, path, &self.session_roots));
        } else if let Some(path) = ProjectPath::below(&self.location.root, path) {
            self.inbox.add(|request| request.scope.add(&path));
        } else if self.agent_logs.iter().any(|(_, root)| root.starts_with(path)) {
            self.route_log_change(path, LogChange::Directory);
        } else if is_git_path(path) {
            // Git's own directory lies outside the project. Every scan checks it, even an empty one.
            self.inbox.add(|_| ());
        }
    }

    /// Routes an event in the store's directory, where only the spool matters.
    fn route_store_path(&self, path: &Path, relative: &Path) {
        if relative.as_os_str().is_empty() || relative == Path::new(Spool::DIR_NAME) {
            if WATCHES_EACH_DIR || !Spool::of(&self.location).dir().exists() {
                self.inbox.add(|request| *request = RecordRequest::everything());
            }
        } else if path.ends_with(process::STOP_FILE) && path.exists() {
            self.inbox.stop();
        } else if Spool::is_request(path) && path.exists() {
            self.inbox.add_urgent(|request| request.requests.add(path.to_owned()));
        }
    }

    /// Routes an event in an agent's log. It is urgent: a new record may end a turn, so what is
    /// pending is saved before the next turn adds to it.
    fn route_log_change(&self, path: &Path, change: LogChange) {
        match change {
            LogChange::Transcript => {
                self.inbox.add_urgent(|request| request.transcripts.add(path.to_owned()));
            }
            LogChange::Directory => {
                self.inbox.add_urgent(|request| request.transcripts = PathSet::All);
            }
            LogChange::Unrelated => {}
        }
    }
}

/// Returns whether a path, or the directory that holds it, has one of [`GIT_NAMES`].
fn is_git_path(path: &Path) -> bool {
    path.ancestors().take(2).any(|path| GIT_NAMES.iter().any(|name| path.ends_with(name)))
}
