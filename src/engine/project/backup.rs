//! Keeping the history when its folder is deleted, and putting it and the project back.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};

use super::engine::Engine;
use super::location::{Location, SPARES};
use super::{ownership, reset, settings, watcher_lock};
use crate::engine::{query, record};
use crate::model::UserDirs;
use crate::platform;
use crate::store::tables::{self, LOST_AT};
use crate::store::{self, Folders, Held, Snapshot, Standing, Store};

/// How far the history would survive the deletion of `.whydid/`.
#[derive(Clone, Debug, PartialEq)]
pub enum BackupStatus {
    Spare(PathBuf),
    /// It has happened, and the spare is the only copy.
    InSpare(PathBuf),
    NotYet,
    /// There can be no spare, for this reason, until a watcher writes one.
    WhileWatched(String),
}

impl BackupStatus {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Spare(_) => "full",
            Self::InSpare(_) => "in use",
            Self::NotYet => "not yet",
            Self::WhileWatched(_) => "while watching",
        }
    }
}

impl fmt::Display for BackupStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spare(dir) => write!(f, "outlives .whydid, in {}", dir.display()),
            Self::InSpare(dir) => write!(f, "holds the only copy, in {}", dir.display()),
            Self::NotYet => write!(f, "made with the first change"),
            Self::WhileWatched(reason) => write!(
                f,
                "none ({reason}): the history outlives .whydid only while the watcher is running"
            ),
        }
    }
}

#[derive(Default)]
pub struct PutBack {
    pub was_lost: bool,
    /// Where a copy of `.whydid/` went that holds history of its own.
    pub set_aside: Option<PathBuf>,
}

/// What every front end must say while the history is not in its folder.
pub fn loss_warning(location: &Location) -> Option<&'static str> {
    match location.folders.standing() {
        Standing::Alone | Standing::Linked => None,
        Standing::Lost => Some(
            ".whydid was deleted. The history is safe in its spare; `whydid recover` puts it back",
        ),
        Standing::Copied => Some(
            ".whydid is an outdated copy. The history went on in its spare; `whydid recover` puts it back",
        ),
    }
}

/// The project that holds `folder`, which is made again if it is gone and has a spare.
pub fn find_lost(folder: &Path, user: &UserDirs) -> Result<Location> {
    let folder: PathBuf = platform::resolve_existing_part(folder).components().collect();
    let found = Location::resolved(&user.state, &folder).nearest(|location| {
        // A deleted project's history may also have a name in a backup or a bin.
        let is_gone = !location.root.exists() && Store::exists(&location.folders.spare);
        Ok(is_gone || location.has_history())
    });
    let Ok(location) = found else {
        let others = store::orphans(&user.state.join(SPARES));
        let hints = others.iter().map(|root| format!("\nhint: there is one of {}", root.display()));
        bail!(
            "there is no history of {} to recover{}",
            folder.display(),
            hints.collect::<String>()
        );
    };
    ownership::check_owner(&location, user)?;
    if !location.root.exists() {
        let make = || {
            fs::create_dir_all(&location.root).and_then(|()| store::claim_spare(&location.folders))
        };
        make().with_context(|| format!("cannot make {}", location.root.display()))?;
    }
    Ok(location)
}

/// Only `.whydid/`, whatever the spare holds.
fn open_copy(location: &Location) -> Result<Store> {
    let own = location.folders.own.clone();
    Store::open(&Folders { spare: own.join("no spare"), own })
}

/// A copy of `.whydid/` that has all that the spare has takes over from it. If this fails, the
/// spare stays in use and the user is told.
pub fn prefer_newer_copy(location: &Location) {
    if location.folders.standing() == Standing::Copied
        && watcher_lock::watcher_info(location).is_none()
    {
        let _ = Store::while_locked(&location.folders, || {
            let (copy, spare) =
                (open_copy(location)?.read()?, Store::open(&location.folders)?.read()?);
            if store::read_journal(&spare)?.is_none()
                && contains(&copy, &spare)?
                && store::has_whole_packs(&copy)?
            {
                platform::make_folder_private(&location.folders.own)?;
                store::drop_spare(&location.folders)?;
            }
            Ok(())
        });
    }
}

/// Makes the spare, or brings it up to date.
pub fn update_backup(engine: &Engine) -> BackupStatus {
    let folders = &engine.location().folders;
    if engine.location().state.starts_with(engine.root()) {
        return BackupStatus::WhileWatched("whydid's state folder is inside the project".into());
    }
    match store::update_spare(folders) {
        Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
            BackupStatus::WhileWatched(format!(
                "{} is on another filesystem",
                engine.location().state.display()
            ))
        }
        _ if loss_warning(engine.location()).is_some() => {
            BackupStatus::InSpare(folders.spare.clone())
        }
        Ok(()) => BackupStatus::Spare(folders.spare.clone()),
        Err(error) => BackupStatus::WhileWatched(format!("{}: {error}", folders.spare.display())),
    }
}

pub fn backup_status(engine: &Engine) -> BackupStatus {
    let is_new = || {
        engine
            .snapshot()
            .and_then(|snapshot| query::change_count(&snapshot))
            .is_ok_and(|count| count < 2)
    };
    match engine.location().folders.standing() {
        Standing::Alone if watcher_lock::watcher_info(engine.location()).is_none() && is_new() => {
            BackupStatus::NotYet
        }
        _ => update_backup(engine),
    }
}

/// For a watcher whose store can have no spare.
pub fn hold(engine: &Engine, held: &mut Held) -> Result<()> {
    held.refresh(&engine.location().folders, &engine.snapshot()?)
}

/// Gives the history its folder in the project again, if it has lost that.
pub fn put_back(engine: &Engine) -> Result<PutBack> {
    let (location, mut tx) = (engine.location(), record::begin(engine)?);
    let folders = &location.folders;
    if loss_warning(location).is_none() {
        return Ok(PutBack::default());
    }
    tx.writer.set(LOST_AT, &store::lost_at(folders)?)?;
    tx.commit()?;
    let mut set_aside = None;
    if folders.standing() == Standing::Copied || folders.own.is_symlink() {
        let copy = open_copy(location).and_then(|copy| contains(tx.snapshot(), &copy.read()?));
        match copy {
            Ok(true) => fs::remove_dir_all(&folders.own)?,
            _ => set_aside = Some(reset::set_aside(location, &folders.own)?),
        }
    } else if let Ok(config) = platform::read_private_file(&folders.own.join("config.json")) {
        // git leaves one that it tracks.
        platform::replace_private_file(&settings::config_file(location), &config)?;
    }
    store::put_back_from_spare(folders)
        .with_context(|| format!("cannot write {}", folders.own.display()))?;
    Ok(PutBack { was_lost: true, set_aside })
}

/// Whether `other` is this history as it is or once was.
fn contains(snapshot: &Snapshot, other: &Snapshot) -> Result<bool> {
    let head = query::get_head(other)?;
    let state = snapshot.get(tables::STATES, &head.state)?;
    Ok(snapshot.revision()? >= other.revision()?
        && state.is_some_and(|state| state.time == head.time))
}
