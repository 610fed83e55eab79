//! The steps of a plan that write databases, and the side files that no plan writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::recorder::Recorder;
use super::{History, Plan, PlanChanged};
use crate::model::{ContentHash, Entry, LARGEST_FILE, ProjectPath, StateId, Step};
use crate::platform::{Dir, OpenFiles};
use crate::worktree::database::{
    self, Approach, ClosedDatabase, Hindrance, OpenDatabase, SIDE_ENDINGS, WAL,
};
use crate::worktree::read_path;

/// How each database among a plan's files is to be written.
#[derive(Default)]
pub(super) struct Databases {
    /// Those that are written through SQLite.
    pub in_place: BTreeMap<ProjectPath, OpenDatabase>,
    pub left: Vec<(ProjectPath, Hindrance)>,
    /// The side files that a deleted database left where another is to come back.
    pub stale: Vec<PathBuf>,
    /// Those that are replaced as files, and locked until then.
    pub closed: BTreeMap<ProjectPath, ClosedDatabase>,
}

impl Recorder<'_> {
    /// Looks at the files of a plan that may be databases. From here until the result is dropped,
    /// this process must not open them by any other way: closing them would release their locks.
    pub(super) fn databases_of(&self, plan: &Plan, open_files: &OpenFiles) -> Result<Databases> {
        let root = Dir::open(self.engine.root())?;
        let mut present = self.present();
        let mut databases = Databases::default();
        for step in plan.steps() {
            let path = &step.path;
            let mut may_be_one = step.from.is_some()
                && root.stat_below(path).is_ok_and(|stat| database::is_paged(stat.size));
            for ending in SIDE_ENDINGS {
                may_be_one |= present.seen(&side_file(path, ending))?.is_some();
            }
            if !may_be_one {
                continue;
            }
            let wanted = plan
                .bytes_of(self, step.to)
                .with_context(|| format!("cannot bring back {path}, so nothing was written"))?;
            match database::approach(self.engine.root(), step, wanted, open_files)? {
                Approach::Swap(closed) => {
                    databases.closed.extend(closed.map(|it| (path.clone(), it)))
                }
                Approach::SwapWithout(stale) => databases.stale.extend(stale),
                Approach::InPlace(open) => drop(databases.in_place.insert(path.clone(), *open)),
                Approach::Leave(hindrance) => databases.left.push((path.clone(), hindrance)),
            }
        }
        Ok(databases)
    }

    /// Records what a database holds under its write lock, if that is news.
    pub(super) fn record_locked(&mut self, path: &ProjectPath, bytes: &[u8]) -> Result<()> {
        let known = self.present().slot(path)?.entry().ok_or(PlanChanged)?;
        let entry = Entry { hash: ContentHash::of(bytes), ..known };
        if entry != known {
            self.record_version(path, Some(known), entry, bytes)?;
            self.commit()?;
        }
        Ok(())
    }

    /// Moves stale side files out of the project, and returns where those that held anything went.
    pub(super) fn clear_away(&self, stale: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut kept = Vec::new();
        for file in stale {
            let is_index = file.as_os_str().as_encoded_bytes().ends_with(b"-shm");
            if is_index || file.symlink_metadata()?.len() == 0 {
                fs::remove_file(file)
                    .with_context(|| format!("cannot remove {}", file.display()))?;
            } else {
                let name = file.file_name().unwrap_or_default();
                kept.push(self.engine.location.set_aside_as(file, name)?);
            }
        }
        Ok(kept)
    }

    /// Returns what is on disk, stored, if it has the rows that a step was to leave there. SQLite
    /// keeps its own counters in a database that it writes, so the bytes may differ from the step's.
    pub(super) fn written_database(&self, step: &Step) -> Result<Option<Entry>> {
        let Some(to) = step.to else { return Ok(None) };
        let found = read_path(&Dir::open(self.engine.root())?, &step.path).ok().flatten();
        let Some((entry, bytes)) = found.filter(|(_, bytes)| database::is_database(bytes)) else {
            return Ok(None);
        };
        let is_written = Some(entry) != step.from
            && self.content(to.hash).is_ok_and(|wanted| database::has_same_rows(&bytes, &wanted));
        if !is_written {
            return Ok(None);
        }
        self.keep(&bytes, Some(to.hash))?;
        Ok(Some(entry))
    }
}

impl History {
    /// Returns whether a recorded file was a database's side file just after `state`. Only histories
    /// from before databases were recorded with their logs have any.
    pub(super) fn is_side_file(&self, path: &ProjectPath, state: StateId) -> bool {
        database::is_side_file(path.name(), |name| {
            let file = path.parent().unwrap_or_default().join(name);
            let entry = self.slot_at(&file, state).ok().and_then(|slot| slot.entry());
            self.bytes_of(entry).unwrap_or_default()
        })
    }

    /// Returns the database that a recorded log belongs to, as it was at `state` with that log
    /// folded in. `None` if the log was empty or is none, or the database was not recorded.
    pub(super) fn with_recorded_log(
        &self,
        log: &ProjectPath,
        state: StateId,
    ) -> Result<Option<(ProjectPath, Entry, Vec<u8>)>> {
        let Some(path) = log.as_bytes().strip_suffix(WAL).map(ProjectPath::new) else {
            return Ok(None);
        };
        let Some(entry) = self.slot_at(&path, state)?.entry() else { return Ok(None) };
        let mut bytes = self.content(entry.hash)?;
        let log = self.bytes_of(self.slot_at(log, state)?.entry())?;
        database::fold_wal(&mut bytes, &log[..], LARGEST_FILE)?;
        let folded = Entry { hash: ContentHash::of(&bytes), ..entry };
        Ok((folded != entry).then_some((path, folded, bytes)))
    }
}

fn side_file(database: &ProjectPath, ending: &[u8]) -> ProjectPath {
    ProjectPath::new([database.as_bytes(), ending].concat())
}
