//! Keeps one user's whydid out of another user's files.
//!
//! whydid's files are owner-only, and even a command that reads may add a pack, take a lock or start
//! the watcher. One such file of root's in a user's history would lock that user out.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::model::{Error, ErrorKind, Hint, UserDirs};
use crate::platform;
use crate::store::{DATABASE, Store};

/// Fails unless this process may write to the history in `store_dir`, or start one for the project
/// in `root` if there is none.
pub(super) fn check_owner(root: &Path, store_dir: &Path, user: &UserDirs) -> Result<()> {
    if Store::exists(store_dir) {
        check_owner_of_history(store_dir, user)?;
    } else {
        check_owner_of_new_history(root, user)?;
    }
    check_user_dirs(user)
}

fn check_owner_of_history(store_dir: &Path, user: &UserDirs) -> Result<()> {
    let Some(owner) = history_owner(store_dir) else { return Ok(()) };
    if platform::gives_new_files_to(store_dir, owner) {
        return Ok(());
    }
    let message = format!(
        "the history in {} belongs to another user (uid {owner}), so it was not opened",
        store_dir.display()
    );
    let without_sudo = if user.is_elevated { ", without sudo" } else { "" };
    let quoted_dir = platform::shell_line(&[store_dir.to_string_lossy().into_owned()]);
    let take_over = format!(
        "or take the history over: stop its watcher, then `sudo chown -R \"$(id -u)\" {quoted_dir}`"
    );
    Err(Error::new(ErrorKind::Refused, message)
        .hint(Hint::advice(format!("run whydid as that user{without_sudo}")))
        .hint(Hint::advice(take_over))
        .into())
}

/// Fails if root, by way of `sudo`, would start a history in another user's directory.
///
/// Root in a container may start one in a mounted directory, whose owner is not there to use it.
fn check_owner_of_new_history(root: &Path, user: &UserDirs) -> Result<()> {
    if user.is_elevated
        && let Some(owner) = blocking_owner(root)
    {
        let message = format!(
            "{} belongs to another user (uid {owner}), who could not open a history that root made",
            root.display()
        );
        let hint = Hint::advice(
            "run whydid as that user, without sudo; `whydid init --force` starts one for root alone",
        );
        return Err(Error::new(ErrorKind::Refused, message).hint(hint).into());
    }
    Ok(())
}

/// Fails if whydid's own settings or data would be written into another user's home, as they would
/// be under a `sudo` that keeps `HOME`.
pub fn check_user_dirs(user: &UserDirs) -> Result<()> {
    for dir in [&user.state, &user.config] {
        // A container's home may be a mount of another user's, with nothing of whydid's in it yet.
        let checked = if user.is_elevated {
            dir.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(dir)
        } else {
            dir
        };
        if let Some(owner) = blocking_owner(checked) {
            let message = format!(
                "{} belongs to another user (uid {owner}), who could not open what whydid would write there",
                checked.display()
            );
            let hint = Hint::advice(
                "run whydid as that user, or set HOME to a folder of your own, as `sudo -H` does",
            );
            return Err(Error::new(ErrorKind::Refused, message).hint(hint).into());
        }
    }
    Ok(())
}

/// Returns the other user who owns the history in `store_dir`.
///
/// That is the database's owner, since git may have made the directory. If the database is out of
/// reach, it is the owner of the directory that hides it.
fn history_owner(store_dir: &Path) -> Option<u32> {
    let metadata = fs::metadata(store_dir.join(DATABASE)).or_else(|_| fs::metadata(store_dir));
    platform::other_owner(&metadata.ok()?)
}

/// Returns the other user who owns `dir`, if this process's files in it would not be that user's.
/// It is never root, whom no file can lock out.
fn blocking_owner(dir: &Path) -> Option<u32> {
    let owner = platform::other_owner(&fs::metadata(dir).ok()?)?;
    (owner != 0 && !platform::gives_new_files_to(dir, owner)).then_some(owner)
}
