//! Opens, locks and closes the databases among a plan's files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::plan::{self, Plan, PlanChanged};
use crate::engine::query::{self, CurrentFiles};
use crate::engine::record::{self, StepProgress, Transaction};
use crate::model::{ContentHash, Entry, ProjectPath, Step};
use crate::platform::{Dir, OpenFiles};
use crate::worktree::InPlaceWrites;
use crate::worktree::database::{
    self, DatabaseWriter, LockedDatabase, SIDE_FILE_SUFFIXES, WriteBlocker, WriteStrategy,
};

/// Holds the databases among a plan's files, sorted by how each is to be written.
#[derive(Default)]
pub(super) struct Databases {
    /// The databases that are written through SQLite.
    pub in_place: BTreeMap<ProjectPath, DatabaseWriter>,
    /// The databases that cannot be written, each with the reason.
    pub skipped: Vec<(ProjectPath, WriteBlocker)>,
    /// The side files that a deleted database left where a database is to come back.
    pub stale_files: Vec<PathBuf>,
    /// The databases that are replaced like other files, and are locked until they are dropped.
    pub locked: BTreeMap<ProjectPath, LockedDatabase>,
}

impl Databases {
    /// Returns the paths of the databases that were opened, locked or skipped.
    pub fn paths(&self) -> Vec<ProjectPath> {
        let skipped = self.skipped.iter().map(|(path, _)| path);
        self.in_place.keys().chain(self.locked.keys()).chain(skipped).cloned().collect()
    }
}

/// A write through SQLite that is yet to be made. It holds the database's write lock until it is
/// made or dropped.
pub(super) struct PendingWrite<'a> {
    path: &'a ProjectPath,
    write: Box<dyn FnOnce() -> Result<()> + 'a>,
}

/// Finds the databases among a plan's files, and opens them. Until the result is dropped, this
/// process must not open them in any other way: closing such a handle would release their locks.
pub(super) fn open_databases(
    tx: &Transaction,
    plan: &Plan,
    open_files: &OpenFiles,
) -> Result<Databases> {
    let root = Dir::open(tx.engine.root())?;
    let mut current = query::current_files(tx.snapshot());
    let mut databases = Databases::default();
    for step in plan.steps() {
        if !may_be_database(&root, &mut current, step)? {
            continue;
        }
        let path = step.path.clone();
        let wanted = plan
            .bytes_of(tx.snapshot(), step.to)
            .with_context(|| plan::cannot_bring_back(&path))?;
        match database::choose_write_strategy(tx.engine.root(), step, wanted, open_files)? {
            WriteStrategy::Swap(None) => {}
            WriteStrategy::Swap(Some(locked)) => {
                databases.locked.insert(path, locked);
            }
            WriteStrategy::SwapAfterClearing(stale_files) => {
                databases.stale_files.extend(stale_files)
            }
            WriteStrategy::InPlace(open) => {
                databases.in_place.insert(path, *open);
            }
            WriteStrategy::Skip(reason) => databases.skipped.push((path, reason)),
        }
    }
    Ok(databases)
}

/// Returns whether a step's file has the size of a database, or has a side file beside it.
fn may_be_database(root: &Dir, current: &mut CurrentFiles, step: &Step) -> Result<bool> {
    if step.from.is_some()
        && root.stat_below(&step.path).is_ok_and(|stat| database::is_paged(stat.size))
    {
        return Ok(true);
    }
    for suffix in SIDE_FILE_SUFFIXES {
        let side_file = ProjectPath::new([step.path.as_bytes(), suffix].concat());
        if current.seen(&side_file)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Records what each database that is already locked holds.
pub(super) fn record_locked(
    tx: &mut Transaction,
    locked: &BTreeMap<ProjectPath, LockedDatabase>,
) -> Result<()> {
    for (path, database) in locked {
        record_if_changed(tx, path, &database.read()?)?;
    }
    Ok(())
}

/// Takes the write lock of each database that is written through SQLite, and records what it holds.
/// One whose lock another program keeps is added to `skipped`.
pub(super) fn lock_and_record<'a>(
    tx: &mut Transaction,
    in_place: &'a mut BTreeMap<ProjectPath, DatabaseWriter>,
    skipped: &mut Vec<(ProjectPath, WriteBlocker)>,
) -> Result<Vec<PendingWrite<'a>>> {
    let mut writes = Vec::new();
    for (path, database) in in_place {
        match database.lock()? {
            Some(lock) => {
                record_if_changed(tx, path, &lock.read()?)?;
                writes.push(PendingWrite { path, write: Box::new(move || lock.write()) });
            }
            None => skipped.push((path.clone(), WriteBlocker::Locked)),
        }
    }
    Ok(writes)
}

/// Records and commits a locked database's bytes, unless they are the recorded ones.
fn record_if_changed(tx: &mut Transaction, path: &ProjectPath, bytes: &[u8]) -> Result<()> {
    let recorded = query::current_files(tx.snapshot()).slot(path)?.entry().ok_or(PlanChanged)?;
    let entry = Entry { hash: ContentHash::of(bytes), ..recorded };
    if entry != recorded {
        record::record_version(tx, path, Some(recorded), entry, bytes)?;
        tx.commit()?;
    }
    Ok(())
}

/// Pairs each pending write with the index of its step.
pub(super) fn by_step<'a>(writes: Vec<PendingWrite<'a>>, steps: &[Step]) -> InPlaceWrites<'a> {
    let mut indexed = Vec::new();
    for PendingWrite { path, write } in writes {
        indexed.push((steps.partition_point(|step| step.path < *path), write));
    }
    indexed
}

/// Closes the databases that were opened through SQLite. Those that were written also get the mode
/// that their step asks for.
pub(super) fn close(
    mut in_place: BTreeMap<ProjectPath, DatabaseWriter>,
    steps: &[Step],
    progress: &StepProgress,
) {
    for &index in &progress.in_place {
        let Step { path, to, .. } = &steps[index];
        if progress.taken[index]
            && let Some(database) = in_place.remove(path)
            && let Some(entry) = to
        {
            database.finish(entry.kind);
        }
    }
}
