//! The checkouts that `git worktree add` has linked to a repository.

use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::PathBuf;

use super::Repository;
use super::git::read_line;
use crate::model::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    /// Git's name for it.
    pub name: OsString,
    pub root: PathBuf,
    pub created: Time,
    /// Git has finished writing its files.
    pub is_ready: bool,
}

impl Repository {
    /// The top folder of the main checkout, if this is a linked one.
    pub fn main_root(&self) -> Option<PathBuf> {
        let common_dir =
            self.is_linked_worktree().then(|| dunce::canonicalize(&self.common_dir).ok())??;
        Some(common_dir.parent()?.to_owned())
    }

    pub fn checkout_list(&self) -> PathBuf {
        self.common_dir.join("worktrees")
    }

    pub fn linked_checkouts(&self) -> Vec<Checkout> {
        let checkout = |entry: DirEntry| {
            let git_dir = entry.path();
            let root = git_dir.join(read_line(&git_dir.join("gitdir"))?).parent()?.to_owned();
            // The folder must agree, or a crafted list could have any folder recorded.
            let theirs = dunce::canonicalize(Self::at(&root)?.git_dir).ok()?;
            (theirs == dunce::canonicalize(&git_dir).ok()?).then_some(())?;
            let created = git_dir.join("commondir").metadata().ok()?.modified().ok()?.into();
            let is_ready = git_dir.join("index").exists() || !git_dir.join("locked").exists();
            Some(Checkout { name: entry.file_name(), root, created, is_ready })
        };
        let entries = fs::read_dir(self.checkout_list()).into_iter().flatten().flatten();
        let mut checkouts: Vec<_> = entries.filter_map(checkout).collect();
        checkouts.sort_by(|one, other| one.name.cmp(&other.name));
        checkouts
    }
}
