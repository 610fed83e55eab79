//! A project's linked git worktrees, each of which gets a history of its own.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::{Engine, Location};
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

impl Location {
    /// The other checkouts of this project's repository that `git worktree add` made.
    pub fn worktrees(&self) -> Vec<Worktree> {
        let Some(repository) = Repository::around(&self.root) else { return Vec::new() };
        let below = self.root.strip_prefix(&repository.work_root).unwrap_or(Path::new(""));
        let worktree = |checkout: Checkout| {
            let location =
                self.beside(&checkout.root.join(below)).ok().filter(|location| location != self)?;
            Some(Worktree { location, parent: self.clone(), checkout })
        };
        repository.linked_checkouts().into_iter().filter_map(worktree).collect()
    }

    /// The same project in the repository's main checkout, if this is a linked worktree of one.
    pub fn parent_project(&self) -> Option<Self> {
        let repository = Repository::around(&self.root)?;
        let below = self.root.strip_prefix(&repository.work_root).ok()?;
        self.beside(&repository.main_root()?.join(below)).ok().filter(Self::has_history)
    }

    /// The folders whose Claude Code sessions can work here. A session's subagent may be given a worktree.
    pub fn session_roots(&self) -> Vec<PathBuf> {
        [self.root.clone()]
            .into_iter()
            .chain(self.parent_project().map(|parent| parent.root))
            .collect()
    }

    /// The folders in which git logs HEAD's moves and sets up worktrees. Each comes with when it was
    /// made, since git removes them and makes them again.
    pub fn git_folders(&self) -> Vec<(PathBuf, Option<SystemTime>)> {
        let Some(repository) = Repository::around(&self.root) else { return Vec::new() };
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
        parent.check_owner(user).ok()?;
        let folder = dunce::canonicalize(folder).ok()?;
        let mut worktrees = parent.worktrees().into_iter();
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
        if self.location.loss().is_some() {
            // An earlier worktree stood here. Its history goes on, so that its work can be had back.
            Engine::open(&self.location.root, user.clone())?.put_back()?;
        } else if !self.has_history() {
            let store = Store::create(&self.location.folders)?;
            // A session that moves here may repeat what its project was told to forget.
            let forgotten = Store::open(&self.parent.folders)
                .and_then(|parent| parent.read()?.forgotten_texts())
                .unwrap_or_default();
            if !forgotten.is_empty() {
                let mut writer = store.write()?;
                writer.add_forgotten_texts(&forgotten)?;
                writer.commit()?;
            }
            if let Ok(config) = platform::read_private_file(&self.parent.config_file()) {
                platform::replace_private_file(&self.location.config_file(), &config)?;
            }
        }
        Ok(())
    }

    /// Takes its first snapshot, or waits for the process that is taking it.
    pub fn adopt(&self, user: UserDirs) -> Result<()> {
        self.reserve(&user)?;
        Engine::init(&self.location.root, user, false, &())?;
        platform::create_private_folder(&self.parent.dir().join("worktrees"))?;
        Ok(platform::replace_private_file(&self.marker(), b"")?)
    }
}
