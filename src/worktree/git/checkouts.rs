//! The checkouts that `git worktree add` has linked to a repository.

use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::PathBuf;

use super::repository::{Repository, read_small_file};
use crate::model::Time;

/// One linked checkout.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    /// git's name for the checkout.
    pub name: OsString,
    pub root: PathBuf,
    pub created: Time,
    /// Whether git has finished writing the checkout's files.
    pub is_ready: bool,
}

/// Returns the checkouts that are linked to a repository, sorted by name.
pub fn linked_checkouts(repository: &Repository) -> Vec<Checkout> {
    let Ok(entries) = fs::read_dir(repository.worktrees_dir()) else { return Vec::new() };
    let mut checkouts: Vec<_> =
        entries.flatten().filter_map(|entry| read_checkout(&entry)).collect();
    checkouts.sort_by(|one, other| one.name.cmp(&other.name));
    checkouts
}

/// Reads one entry of git's list of checkouts. Returns `None` if it is incomplete or false.
fn read_checkout(entry: &DirEntry) -> Option<Checkout> {
    let git_dir = entry.path();
    let dot_git = git_dir.join(read_small_file(&git_dir.join("gitdir"))?);
    let root = dot_git.parent()?.to_owned();
    // The checkout must point back here, or a crafted list could have any directory recorded.
    let points_to = dunce::canonicalize(Repository::at(&root)?.git_dir).ok()?;
    if points_to != dunce::canonicalize(&git_dir).ok()? {
        return None;
    }
    let created = git_dir.join("commondir").metadata().ok()?.modified().ok()?.into();
    let is_ready = git_dir.join("index").exists() || !git_dir.join("locked").exists();
    Some(Checkout { name: entry.file_name(), root, created, is_ready })
}
