//! Compares a copy of `.whydid/` that has turned up, as after `git stash pop`, with the backup.

use anyhow::Result;

use super::location::Location;
use super::watcher_lock;
use crate::platform;
use crate::store::{self, Snapshot, Standing, Store, StoreDirs, tables};

/// Opens the store in `.whydid/`, whatever the backup holds.
pub(super) fn open_copy(location: &Location) -> Result<Store> {
    let own = location.store_dirs.own.clone();
    Store::open(&StoreDirs { spare: own.join("no spare"), own })
}

/// Lets a copy of `.whydid/` take over from the backup, if it has all that the backup has.
///
/// If this fails, the backup stays in use and the user is told.
pub(super) fn prefer_newer_copy(location: &Location) {
    if location.store_dirs.standing() == Standing::Copied
        && watcher_lock::watcher_info(location).is_none()
    {
        let _ = Store::while_locked(&location.store_dirs, || {
            let copy = open_copy(location)?.read()?;
            let backup = Store::open(&location.store_dirs)?.read()?;
            if store::read_journal(&backup)?.is_none()
                && contains(&copy, &backup)?
                && store::has_whole_packs(&copy)?
            {
                platform::make_dir_private(&location.store_dirs.own)?;
                store::drop_spare(&location.store_dirs)?;
            }
            Ok(())
        });
    }
}

/// Returns whether `other` is the history in `snapshot`, as it is or as it once was.
pub(super) fn contains(snapshot: &Snapshot, other: &Snapshot) -> Result<bool> {
    let Some(head) = other.cell(tables::HEAD)? else { return Ok(false) };
    let state = snapshot.get(tables::STATES, &head.state)?;
    Ok(snapshot.revision()? >= other.revision()?
        && state.is_some_and(|state| state.time == head.time))
}
