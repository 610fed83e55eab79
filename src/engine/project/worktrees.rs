//! Finds a project's linked git worktrees, each of which gets a history of its own.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::location::Location;
use crate::model::{Time, UserDirs};
use crate::platform;
use crate::worktree::{Checkout, Repository, git};

/// Describes the same project in another checkout of its repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    /// Where its history is, or will be.
    pub location: Location,
    /// The project that it is a worktree of.
    pub parent: Location,
    pub checkout: Checkout,
}

impl Worktree {
    /// Returns the worktree that holds `dir`, if it is a whydid project's and has yet to get its
    /// history.
    pub fn find_new(dir: &Path, user: &UserDirs) -> Option<Self> {
        let repository = Repository::discover(dir)?;
        let main_root = repository.main_root()?;
        let relative_dir = dir.strip_prefix(&repository.work_root).ok()?;
        let parent = relative_dir
            .ancestors()
            .filter_map(|ancestor| Location::at(&main_root.join(ancestor), user).ok())
            .find(Location::has_history)?;
        parent.check_owner(user).ok()?;
        let dir = dunce::canonicalize(dir).ok()?;
        linked_worktrees(&parent).into_iter().find(|worktree| {
            dir.starts_with(&worktree.location.root)
                && worktree.is_new()
                && worktree.checkout.is_ready
        })
    }

    /// Returns whether the worktree has a store of its own.
    pub fn has_history(&self) -> bool {
        self.location.has_history()
    }

    /// Returns whether the worktree has never had a history. One that the user removes thus stays
    /// removed.
    pub fn is_new(&self) -> bool {
        let adopted = self.marker_file().metadata().and_then(|marker| marker.modified());
        // An older marker is another worktree's: git reuses the name of any that is gone.
        !adopted.is_ok_and(|adopted| Time::from(adopted) >= self.checkout.created)
    }

    /// Notes in the parent project that the worktree has had a history.
    pub(in crate::engine) fn mark_adopted(&self) -> Result<()> {
        platform::create_private_dir(&self.markers_dir())?;
        Ok(platform::replace_private_file(&self.marker_file(), b"")?)
    }

    fn markers_dir(&self) -> PathBuf {
        self.parent.dir().join("worktrees")
    }

    fn marker_file(&self) -> PathBuf {
        self.markers_dir().join(&self.checkout.name)
    }
}

/// Returns the other checkouts of this project's repository that `git worktree add` made.
pub fn linked_worktrees(location: &Location) -> Vec<Worktree> {
    let Some(repository) = Repository::discover(&location.root) else { return Vec::new() };
    let relative_root = location.root.strip_prefix(&repository.work_root).unwrap_or(Path::new(""));
    let mut worktrees = Vec::new();
    for checkout in git::linked_checkouts(&repository) {
        if let Ok(linked) = location.beside(&checkout.root.join(relative_root))
            && linked != *location
        {
            worktrees.push(Worktree { location: linked, parent: location.clone(), checkout });
        }
    }
    worktrees
}

/// Returns the same project in the repository's main checkout, if this is a linked worktree of one.
pub fn parent_project(location: &Location) -> Option<Location> {
    let repository = Repository::discover(&location.root)?;
    let relative_root = location.root.strip_prefix(&repository.work_root).ok()?;
    let parent = location.beside(&repository.main_root()?.join(relative_root)).ok()?;
    parent.has_history().then_some(parent)
}

/// Returns the directories whose agent sessions can work in this project: its own, and its parent
/// project's, since a session's subagent may be given a worktree.
pub fn session_roots(location: &Location) -> Vec<PathBuf> {
    let mut roots = vec![location.root.clone()];
    if let Some(parent) = parent_project(location) {
        roots.push(parent.root);
    }
    roots
}

/// Names one of git's own directories.
#[derive(PartialEq, Eq, Hash)]
pub struct GitDir {
    pub path: PathBuf,
    /// Tells the directory from an earlier one at its path: git removes them and makes them again.
    created: Option<SystemTime>,
}

/// Returns the existing directories in which git logs HEAD's moves and sets up worktrees.
pub fn git_dirs(location: &Location) -> Vec<GitDir> {
    let Some(repository) = Repository::discover(&location.root) else { return Vec::new() };
    let mut paths = Vec::new();
    if let Some(logs_dir) = repository.reflog_path().parent() {
        paths.push(logs_dir.to_owned());
    }
    let worktrees_dir = repository.worktrees_dir();
    for entry in worktrees_dir.read_dir().into_iter().flatten().flatten() {
        let is_unfinished = !entry.path().join("index").exists();
        if is_unfinished {
            paths.push(entry.path());
        }
    }
    paths.push(worktrees_dir);

    let mut dirs = Vec::new();
    for path in paths {
        if let Ok(metadata) = path.metadata() {
            dirs.push(GitDir { path, created: metadata.created().ok() });
        }
    }
    dirs
}
