//! Keeping the history when its folder is deleted, and putting it and the project back.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::location::SPARES;
use super::{Engine, Held, History, Location, Order, Plan, Standing};
use crate::model::{Edit, Operation, Slot, UserDirs};
use crate::platform;
use crate::store::tables::LOST_AT;
use crate::store::{self, Folders, Store, tables};

/// While files are being deleted, the watcher saves states closer together than this.
const ONE_SWEEP: Duration = Duration::from_millis(1500);

/// How far the history would survive the deletion of `.whydid/`.
#[derive(Clone, Debug, PartialEq)]
pub enum Cover {
    Spare(PathBuf),
    /// It has happened, and the spare is the only copy.
    InSpare(PathBuf),
    NotYet,
    /// There can be no spare, for this reason, until a watcher writes one.
    WhileWatched(String),
}

impl Cover {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Spare(_) => "full",
            Self::InSpare(_) => "in use",
            Self::NotYet => "not yet",
            Self::WhileWatched(_) => "while watching",
        }
    }
}

impl fmt::Display for Cover {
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

impl Location {
    /// What every front end must say while the history is not in its folder.
    pub fn loss(&self) -> Option<&'static str> {
        match self.folders.standing() {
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
    pub fn find_lost(folder: &Path, user: &UserDirs) -> Result<Self> {
        let folder: PathBuf = platform::resolve_existing_part(folder).components().collect();
        let found = Self::resolved(&user.state, &folder).nearest(|location| {
            // A deleted project's history may also have a name in a backup or a bin.
            let is_gone = !location.root.exists() && Store::exists(&location.folders.spare);
            Ok(is_gone || location.has_history())
        });
        let Ok(location) = found else {
            let others = store::orphans(&user.state.join(SPARES));
            let hints =
                others.iter().map(|root| format!("\nhint: there is one of {}", root.display()));
            bail!(
                "there is no history of {} to recover{}",
                folder.display(),
                hints.collect::<String>()
            );
        };
        location.check_owner(user)?;
        if !location.root.exists() {
            let make =
                || fs::create_dir_all(&location.root).and_then(|()| location.folders.claim_spare());
            make().with_context(|| format!("cannot make {}", location.root.display()))?;
        }
        Ok(location)
    }

    /// Only `.whydid/`, whatever the spare holds.
    fn open_copy(&self) -> Result<Store> {
        let own = self.folders.own.clone();
        Store::open(&Folders { spare: own.join("no spare"), own })
    }

    /// A copy of `.whydid/` that has all that the spare has takes over from it. If this fails, the
    /// spare stays in use and the user is told.
    pub(super) fn prefer_newer_copy(&self) {
        if self.folders.standing() == Standing::Copied && self.watcher().is_none() {
            let _ = Store::while_locked(&self.folders, || {
                let (copy, spare) =
                    (self.open_copy()?.read()?, Store::open(&self.folders)?.read()?);
                if spare.journal()?.is_none() && copy.contains(&spare)? && copy.has_whole_packs()? {
                    platform::make_folder_private(&self.folders.own)?;
                    self.folders.drop_spare()?;
                }
                Ok(())
            });
        }
    }
}

impl Engine {
    /// Makes the spare, or brings it up to date.
    pub fn keep_spare(&self) -> Cover {
        let folders = &self.location.folders;
        if self.location.state.starts_with(self.root()) {
            return Cover::WhileWatched("whydid's state folder is inside the project".into());
        }
        match folders.keep_spare() {
            Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                Cover::WhileWatched(format!(
                    "{} is on another filesystem",
                    self.location.state.display()
                ))
            }
            _ if self.location.loss().is_some() => Cover::InSpare(folders.spare.clone()),
            Ok(()) => Cover::Spare(folders.spare.clone()),
            Err(error) => Cover::WhileWatched(format!("{}: {error}", folders.spare.display())),
        }
    }

    pub(super) fn cover(&self) -> Cover {
        let is_new = || {
            self.history().and_then(|history| history.change_count()).is_ok_and(|count| count < 2)
        };
        match self.location.folders.standing() {
            Standing::Alone if self.location.watcher().is_none() && is_new() => Cover::NotYet,
            _ => self.keep_spare(),
        }
    }

    /// For a watcher whose store can have no spare.
    pub fn hold(&self, held: &mut Held) -> Result<()> {
        held.refresh(&self.location.folders, &self.history()?)
    }

    /// Gives the history its folder in the project again, if it has lost that.
    pub fn put_back(&self) -> Result<PutBack> {
        let (location, mut recorder) = (&self.location, self.recorder()?);
        let folders = &location.folders;
        if location.loss().is_none() {
            return Ok(PutBack::default());
        }
        recorder.set(LOST_AT, &folders.lost_at()?)?;
        recorder.commit()?;
        let mut set_aside = None;
        if folders.standing() == Standing::Copied || folders.own.is_symlink() {
            let copy = location.open_copy().and_then(|copy| recorder.contains(&copy.read()?));
            match copy {
                Ok(true) => fs::remove_dir_all(&folders.own)?,
                _ => set_aside = Some(location.set_aside(&folders.own)?),
            }
        } else if let Ok(config) = platform::read_private_file(&folders.own.join("config.json")) {
            // git leaves one that it tracks.
            platform::replace_private_file(&location.config_file(), &config)?;
        }
        folders.put_back().with_context(|| format!("cannot write {}", folders.own.display()))?;
        Ok(PutBack { was_lost: true, set_aside })
    }

    /// Carries out [`History::plan_recovery`].
    pub fn recover_files(&self, shown: &Plan) -> Result<super::Applied> {
        let applied = self.apply(shown, History::plan_recovery)?;
        let mut recorder = self.recorder()?;
        recorder.clear(LOST_AT);
        recorder.commit()?;
        Ok(applied)
    }
}

impl History {
    /// Whether `other` is this history as it is or once was.
    fn contains(&self, other: &Self) -> Result<bool> {
        let head = other.head()?;
        let state = self.get(tables::STATES, &head.state)?;
        Ok(self.revision()? >= other.revision()?
            && state.is_some_and(|state| state.time == head.time))
    }

    /// Brings back the files that went with `.whydid/` or since, and touches none that is there.
    /// If that never went, these are the files of the latest sweep of deletions.
    pub fn plan_recovery(&self) -> Result<Plan> {
        let head = self.head()?;
        let lost = self.cell(LOST_AT)?.unwrap_or(head.time);
        let is_deletion = |edit: &Edit| edit.before.entry().is_some() && edit.after == Slot::Absent;
        let (mut base, mut since) = (head.state, lost);
        for row in self.rows(tables::STATES, .., Order::Descending)? {
            let (id, state) = row?;
            base = id;
            // `.whydid/` need not have been the first thing to go.
            let is_same_sweep = since.since(state.time) < ONE_SWEEP
                && state.edits.iter().any(is_deletion)
                && id != head.checkpointed;
            if state.time < lost && !is_same_sweep {
                break;
            }
            since = since.min(state.time);
        }
        let mut fates = BTreeMap::new();
        for state in self.states_between(base, head.state)? {
            for edit in state?.edits {
                let was_there = edit.before.entry().is_some() || edit.time <= lost;
                let last = edit.before.entry().filter(|_| is_deletion(&edit));
                fates.entry(edit.path).or_insert((was_there, None)).1 = last;
            }
        }
        let wanted =
            fates.into_iter().filter(|(_, (was_there, last))| *was_there && last.is_some());
        let operation = Operation::Restore { to: base, some_files: true };
        self.plan(operation, wanted.map(|(path, (_, last))| (path, last)).collect())
    }
}
