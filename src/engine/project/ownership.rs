//! Keeps one user's whydid out of another user's files.
//!
//! whydid's files are owner-only, and even a command that reads may add a pack, take a lock or start
//! the watcher. One such file of root's in a user's history would lock that user out.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::location::Location;
use crate::model::UserDirs;
use crate::platform;
use crate::store::DATABASE;

/// Fails unless this process may write to the project's history, or start one if there is none.
pub fn check_owner(location: &Location, user: &UserDirs) -> Result<()> {
    let dir = location.dir();
    if !location.has_history() {
        check_owner_of_new_history(location, user)?;
    } else if let Some(owner) = history_owner(dir)
        && !platform::gives_new_files_to(dir, owner)
    {
        bail!(
            "the history in {dir} belongs to another user (uid {owner}), so it was not opened\n\
                 hint: run whydid as that user{without_sudo}\n\
                 hint: or take the history over: stop its watcher, then `sudo chown -R \"$(id -u)\" {quoted}`",
            dir = dir.display(),
            without_sudo = if user.is_elevated { ", without sudo" } else { "" },
            quoted = platform::shell_line(&[dir.to_string_lossy().into_owned()]),
        );
    }
    check_user_folders(user)
}

/// Root in a container may start a history in a mounted folder. Root by way of `sudo` may not,
/// since the folder's owner is there to use it.
fn check_owner_of_new_history(location: &Location, user: &UserDirs) -> Result<()> {
    if user.is_elevated
        && let Some(owner) = blocking_owner(&location.root)
    {
        bail!(
            "{} belongs to another user (uid {owner}), who could not open a history that root made\n\
                 hint: run whydid as that user, without sudo; `whydid init --force` starts one for root alone",
            location.root.display()
        );
    }
    Ok(())
}

/// Fails if whydid's own settings or data would be written into another user's home, as they would
/// be under a `sudo` that keeps `HOME`.
pub fn check_user_folders(user: &UserDirs) -> Result<()> {
    for folder in [&user.state, &user.config] {
        // A container's home may be a mount of another user's, with nothing of whydid's in it yet.
        let checked = if user.is_elevated {
            folder.ancestors().find(|above| above.exists()).unwrap_or(folder)
        } else {
            folder
        };
        if let Some(owner) = blocking_owner(checked) {
            bail!(
                "{} belongs to another user (uid {owner}), who could not open what whydid would write there\n\
                 hint: run whydid as that user, or set HOME to a folder of your own, as `sudo -H` does",
                checked.display()
            );
        }
    }
    Ok(())
}

/// Returns the other user who owns the history in `dir`. The database tells, since git may have made
/// the folder. If the database is out of reach, the folder that hides it tells.
fn history_owner(dir: &Path) -> Option<u32> {
    let metadata = fs::metadata(dir.join(DATABASE)).or_else(|_| fs::metadata(dir)).ok()?;
    platform::other_owner(&metadata)
}

/// Returns the other user who owns `folder`, if this process's files in it would not be that user's.
/// Root is left out, whom no file can lock out.
fn blocking_owner(folder: &Path) -> Option<u32> {
    let owner = platform::other_owner(&fs::metadata(folder).ok()?)?;
    (owner != 0 && !platform::gives_new_files_to(folder, owner)).then_some(owner)
}
