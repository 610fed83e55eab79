//! The steps of a plan that write databases, and the side files that no plan writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::apply::PlanChanged;
use super::plan::Plan;
use crate::engine::record::{self, Transaction};
use crate::engine::{project, query};
use crate::model::{ContentHash, Entry, LARGEST_FILE, ProjectPath, StateId};
use crate::platform::{Dir, OpenFiles};
use crate::store::{self, Snapshot};
use crate::worktree::database::{
    self, Approach, ClosedDatabase, Hindrance, OpenDatabase, SIDE_ENDINGS, WAL,
};

/// How each database among a plan's files is to be written.
#[derive(Default)]
pub struct Databases {
    /// Those that are written through SQLite.
    pub in_place: BTreeMap<ProjectPath, OpenDatabase>,
    pub left: Vec<(ProjectPath, Hindrance)>,
    /// The side files that a deleted database left where another is to come back.
    pub stale: Vec<PathBuf>,
    /// Those that are replaced as files, and locked until then.
    pub closed: BTreeMap<ProjectPath, ClosedDatabase>,
}

/// Looks at the files of a plan that may be databases. From here until the result is dropped,
/// this process must not open them by any other way: closing them would release their locks.
pub fn databases_of(tx: &Transaction, plan: &Plan, open_files: &OpenFiles) -> Result<Databases> {
    let root = Dir::open(tx.engine.root())?;
    let mut present = query::current_files(tx.snapshot());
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
            .bytes_of(tx.snapshot(), step.to)
            .with_context(|| format!("cannot bring back {path}, so nothing was written"))?;
        match database::approach(tx.engine.root(), step, wanted, open_files)? {
            Approach::Swap(closed) => databases.closed.extend(closed.map(|it| (path.clone(), it))),
            Approach::SwapWithout(stale) => databases.stale.extend(stale),
            Approach::InPlace(open) => drop(databases.in_place.insert(path.clone(), *open)),
            Approach::Leave(hindrance) => databases.left.push((path.clone(), hindrance)),
        }
    }
    Ok(databases)
}

/// Records what a database holds under its write lock, if that is news.
pub fn record_locked(tx: &mut Transaction, path: &ProjectPath, bytes: &[u8]) -> Result<()> {
    let known = query::current_files(tx.snapshot()).slot(path)?.entry().ok_or(PlanChanged)?;
    let entry = Entry { hash: ContentHash::of(bytes), ..known };
    if entry != known {
        record::record_version(tx, path, Some(known), entry, bytes)?;
        tx.commit()?;
    }
    Ok(())
}

/// Moves stale side files out of the project, and returns where those that held anything went.
pub fn set_aside_stale(tx: &Transaction, stale: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut kept = Vec::new();
    for file in stale {
        let is_index = file.as_os_str().as_encoded_bytes().ends_with(b"-shm");
        if is_index || file.symlink_metadata()?.len() == 0 {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        } else {
            let name = file.file_name().unwrap_or_default();
            kept.push(project::set_aside_as(tx.engine.location(), file, name)?);
        }
    }
    Ok(kept)
}

/// Returns whether a recorded file was a database's side file just after `state`. Only histories
/// from before databases were recorded with their logs have any.
pub fn is_side_file(snapshot: &Snapshot, path: &ProjectPath, state: StateId) -> bool {
    database::is_side_file(path.name(), |name| {
        let file = path.parent().unwrap_or_default().join(name);
        let entry = query::slot_at(snapshot, &file, state).ok().and_then(|slot| slot.entry());
        query::entry_bytes(snapshot, entry).unwrap_or_default()
    })
}

/// Returns the database that a recorded log belongs to, as it was at `state` with that log
/// folded in. `None` if the log was empty or is none, or the database was not recorded.
pub fn with_recorded_log(
    snapshot: &Snapshot,
    log: &ProjectPath,
    state: StateId,
) -> Result<Option<(ProjectPath, Entry, Vec<u8>)>> {
    let Some(path) = log.as_bytes().strip_suffix(WAL).map(ProjectPath::new) else {
        return Ok(None);
    };
    let Some(entry) = query::slot_at(snapshot, &path, state)?.entry() else { return Ok(None) };
    let mut bytes = store::read_blob(snapshot, entry.hash)?;
    let log = query::entry_bytes(snapshot, query::slot_at(snapshot, log, state)?.entry())?;
    database::fold_wal(&mut bytes, &log[..], LARGEST_FILE)?;
    let folded = Entry { hash: ContentHash::of(&bytes), ..entry };
    Ok((folded != entry).then_some((path, folded, bytes)))
}

fn side_file(database: &ProjectPath, ending: &[u8]) -> ProjectPath {
    ProjectPath::new([database.as_bytes(), ending].concat())
}
