//! A project's linked git worktrees, each of which gets a history of its own.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::engine::Engine;
use super::location::Location;
use super::{backup, ownership, settings};
use crate::engine::record;
use crate::model::{Time, UserDirs};
use crate::platform;
use crate::store::Store;
use crate::worktree::{Checkout, Repository};

/// The same project in another checkout of its repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    /// Where its history is, or will be.
    pub location: Location,
    /// The project that it is a worktree of.
    pub parent: Location,
    pub checkout: Checkout,
}

/// The other checkouts of this project's repository that `git worktree add` made.
pub fn linked_worktrees(location: &Location) -> Vec<Worktree> {
    let Some(repository) = Repository::around(&location.root) else { return Vec::new() };
    let below = location.root.strip_prefix(&repository.work_root).unwrap_or(Path::new(""));
    let worktree = |checkout: Checkout| {
        let linked = location.beside(&checkout.root.join(below)).ok()?;
        if linked == *location {
            return None;
        }
        Some(Worktree { location: linked, parent: location.clone(), checkout })
    };
    repository.linked_checkouts().into_iter().filter_map(worktree).collect()
}

/// The same project in the repository's main checkout, if this is a linked worktree of one.
pub fn parent_project(location: &Location) -> Option<Location> {
    let repository = Repository::around(&location.root)?;
    let below = location.root.strip_prefix(&repository.work_root).ok()?;
    location.beside(&repository.main_root()?.join(below)).ok().filter(Location::has_history)
}

/// The folders whose Claude Code sessions can work here. A session's subagent may be given a worktree.
pub fn session_roots(location: &Location) -> Vec<PathBuf> {
    [location.root.clone()]
        .into_iter()
        .chain(parent_project(location).map(|parent| parent.root))
        .collect()
}

/// The folders in which git logs HEAD's moves and sets up worktrees. Each comes with when it was
/// made, since git removes them and makes them again.
pub fn git_folders(location: &Location) -> Vec<(PathBuf, Option<SystemTime>)> {
    let Some(repository) = Repository::around(&location.root) else { return Vec::new() };
    let list = repository.checkout_list();
    let checkouts = list.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let unfinished = checkouts.filter(|checkout| !checkout.join("index").exists());
    let folders = repository
        .reflog()
        .parent()
        .map(Path::to_owned)
        .into_iter()
        .chain(unfinished)
        .chain([list.clone()]);
    folders
        .filter_map(|folder| Some((folder.clone(), folder.metadata().ok()?.created().ok())))
        .collect()
}

impl Worktree {
    /// The worktree that holds `folder`, if it is a whydid project's and has yet to get its history.
    pub fn new_around(folder: &Path, user: &UserDirs) -> Option<Self> {
        let repository = Repository::around(folder)?;
        let main = repository.main_root()?;
        let inside = folder.strip_prefix(&repository.work_root).ok()?;
        let parent = inside
            .ancestors()
            .filter_map(|below| Location::at(&main.join(below), user).ok())
            .find(Location::has_history)?;
        ownership::check_owner(&parent, user).ok()?;
        let folder = dunce::canonicalize(folder).ok()?;
        let mut worktrees = linked_worktrees(&parent).into_iter();
        worktrees.find(|worktree| {
            folder.starts_with(&worktree.location.root)
                && worktree.is_new()
                && worktree.checkout.is_ready
        })
    }

    pub fn has_history(&self) -> bool {
        self.location.has_history()
    }

    /// False once it has had a history, so that one which the user removes stays removed.
    pub fn is_new(&self) -> bool {
        let adopted = self.marker().metadata().and_then(|marker| marker.modified());
        // Git gives a new worktree the name of any that is gone.
        !adopted.is_ok_and(|adopted| Time::from(adopted) >= self.checkout.created)
    }

    fn marker(&self) -> PathBuf {
        self.parent.dir().join("worktrees").join(&self.checkout.name)
    }

    /// Makes its store, with the parent's settings. This is quick, unlike the first snapshot.
    pub fn reserve(&self, user: &UserDirs) -> Result<()> {
        if backup::loss_warning(&self.location).is_some() {
            // An earlier worktree stood here. Its history goes on, so that its work can be had back.
            backup::put_back(&Engine::open(&self.location.root, user.clone())?)?;
        } else if !self.has_history() {
            let store = Store::create(&self.location.folders)?;
            // A session that moves here may repeat what its project was told to forget.
            let forgotten = Store::open(&self.parent.folders)
                .and_then(|parent| record::forgotten_texts(&parent.read()?))
                .unwrap_or_default();
            if !forgotten.is_empty() {
                let mut writer = store.write()?;
                record::add_forgotten_texts(&mut writer, &forgotten)?;
                writer.commit()?;
            }
            if let Ok(config) = platform::read_private_file(&settings::config_file(&self.parent)) {
                platform::replace_private_file(&settings::config_file(&self.location), &config)?;
            }
        }
        Ok(())
    }

    /// Takes its first snapshot, or waits for the process that is taking it.
    pub fn adopt(&self, user: UserDirs) -> Result<()> {
        self.reserve(&user)?;
        record::init(&self.location.root, user, false, &())?;
        platform::create_private_folder(&self.parent.dir().join("worktrees"))?;
        Ok(platform::replace_private_file(&self.marker(), b"")?)
    }
}
