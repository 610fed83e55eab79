//! Keeps the history when `.whydid/` is deleted, and moves it back into the project.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};

use super::engine::Engine;
use super::location::{BACKUPS_DIR, Location};
use super::{reset, settings, store_copy, watcher_lock};
use crate::model::{Error, ErrorKind, Hint, UserDirs};
use crate::platform;
use crate::store::{self, Held, Snapshot, Standing, Store, tables};

/// Says how far the history would survive the deletion of `.whydid/`.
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

/// Says what putting the history back into the project did.
#[derive(Default)]
pub struct PutBack {
    pub was_lost: bool,
    /// Where a copy of `.whydid/` went that holds history of its own.
    pub set_aside: Option<PathBuf>,
}

/// Returns what every front end must say while the history is not in `.whydid/`.
pub fn loss_warning(location: &Location) -> Option<&'static str> {
    match location.store_dirs.standing() {
        Standing::Alone | Standing::Linked => None,
        Standing::Lost => Some(
            ".whydid was deleted. The history is safe in its spare; `whydid recover` puts it back",
        ),
        Standing::Copied => Some(
            ".whydid is an outdated copy. The history went on in its spare; `whydid recover` puts it back",
        ),
    }
}

/// Returns the project that holds `dir`, which is made again if it is gone and has a backup.
pub fn find_lost(dir: &Path, user: &UserDirs) -> Result<Location> {
    let dir: PathBuf = platform::resolve_existing_part(dir).components().collect();
    let found = Location::resolved(&user.state, &dir).nearest(|location| {
        // A deleted project's history may also have a name in a backup or a bin.
        let is_gone = !location.root.exists() && Store::exists(&location.store_dirs.spare);
        Ok(is_gone || location.has_history())
    });
    let Ok(location) = found else {
        let message = format!("there is no history of {} to recover", dir.display());
        let mut error = Error::new(ErrorKind::NotFound, message);
        for root in store::orphans(&user.state.join(BACKUPS_DIR)) {
            error = error.hint(Hint::advice(format!("there is one of {}", root.display())));
        }
        return Err(error.into());
    };
    location.check_owner(user)?;
    if !location.root.exists() {
        fs::create_dir_all(&location.root)
            .and_then(|()| store::claim_spare(&location.store_dirs))
            .with_context(|| format!("cannot make {}", location.root.display()))?;
    }
    Ok(location)
}

/// Makes the backup, or brings it up to date.
pub fn update_backup(engine: &Engine) -> BackupStatus {
    let dirs = &engine.location().store_dirs;
    if engine.location().state_dir.starts_with(engine.root()) {
        return BackupStatus::WhileWatched("whydid's state folder is inside the project".into());
    }
    match store::update_spare(dirs) {
        Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
            BackupStatus::WhileWatched(format!(
                "{} is on another filesystem",
                engine.location().state_dir.display()
            ))
        }
        _ if loss_warning(engine.location()).is_some() => BackupStatus::InSpare(dirs.spare.clone()),
        Ok(()) => BackupStatus::Spare(dirs.spare.clone()),
        Err(error) => BackupStatus::WhileWatched(format!("{}: {error}", dirs.spare.display())),
    }
}

/// Returns the backup's status, after bringing it up to date unless the history is too new for one.
pub fn backup_status(engine: &Engine) -> BackupStatus {
    if engine.location().store_dirs.standing() == Standing::Alone
        && watcher_lock::watcher_info(engine.location()).is_none()
        && has_only_first_snapshot(engine)
    {
        return BackupStatus::NotYet;
    }
    update_backup(engine)
}

fn has_only_first_snapshot(engine: &Engine) -> bool {
    let changes = engine.snapshot().and_then(|snapshot| snapshot.count(tables::CHANGES));
    changes.is_ok_and(|count| count < 2)
}

/// Keeps the store's files open, for a watcher whose store can have no backup.
pub fn hold_store_files(engine: &Engine, held: &mut Held) -> Result<()> {
    held.refresh(&engine.location().store_dirs, &engine.snapshot()?)
}

/// Makes `.whydid/` again from the backup, whose history is `snapshot`. The caller holds the lock.
pub fn restore_store_dir(location: &Location, snapshot: &Snapshot) -> Result<PutBack> {
    let dirs = &location.store_dirs;
    let mut set_aside = None;
    if dirs.standing() == Standing::Copied || dirs.own.is_symlink() {
        let is_redundant = store_copy::open_copy(location)
            .and_then(|copy| store_copy::contains(snapshot, &copy.read()?))
            .unwrap_or(false);
        if is_redundant {
            fs::remove_dir_all(&dirs.own)?;
        } else {
            set_aside = Some(reset::set_aside(location, &dirs.own)?);
        }
    } else if let Ok(config) = platform::read_private_file(&dirs.own.join("config.json")) {
        // git leaves a config that it tracks.
        platform::replace_private_file(&settings::config_file(location), &config)?;
    }
    store::put_back_from_spare(dirs)
        .with_context(|| format!("cannot write {}", dirs.own.display()))?;
    Ok(PutBack { was_lost: true, set_aside })
}
