//! Records what states do not hold about directories: their modes, whether they stood empty, and
//! when git's index last gained or lost a path.

use anyhow::Result;

use super::transaction::Transaction;
use crate::model::{DirRow, ProjectPath, Time};
use crate::platform::Dir;
use crate::store::tables::{self, DELETED_DIRS, DIR_FACTS};
use crate::store::{DirFacts, Order, Snapshot};
use crate::worktree::Repository;

/// Holds the part of a directory's row that its facts depend on.
#[derive(Clone, Copy)]
pub(super) struct DirSummary {
    is_empty: bool,
    /// A digest of the paths in git's index, at the top of a repository.
    tracked_paths: Option<u64>,
}

impl DirSummary {
    pub(super) fn of(row: &DirRow) -> Self {
        Self {
            is_empty: row.items.is_empty() && !row.has_git,
            tracked_paths: row.git_index.map(|index| index.paths),
        }
    }
}

/// Brings the facts up to date for the directories whose rows a scan has just changed, or with
/// `None` removed. If there are no facts yet, every directory gets them.
pub(super) fn update_dir_facts(
    tx: &mut Transaction,
    mut changed: Vec<(ProjectPath, Option<DirSummary>)>,
) -> Result<()> {
    // A directory's own time is too coarse to place it just after a boundary, as a file's is.
    let mut earliest = tx.head.boundary + Time::TICK;
    if tx.snapshot().get(DIR_FACTS, &ProjectPath::root())?.is_none() {
        earliest = Time::default();
        changed.clear();
        for row in tx.snapshot().rows(tables::DIR_ROWS, .., Order::Ascending)? {
            let (path, dir_row) = row?;
            changed.push((path, Some(DirSummary::of(&dir_row))));
        }
    }
    if changed.is_empty() {
        return Ok(());
    }

    let root = Dir::open(tx.engine.root())?;
    for (path, summary) in changed {
        let stored = tx.snapshot().get(DIR_FACTS, &path)?;
        let Some(summary) = summary else {
            if let Some(last_facts) = stored {
                let now = tx.now();
                tx.writer.remove(DIR_FACTS, &path);
                tx.writer.put(DELETED_DIRS, &(now, path), &last_facts)?;
            }
            continue;
        };
        let Ok(stat) = root.stat_below(&path) else { continue };
        let mut empty_since = stored.and_then(|facts| facts.empty_since);
        if summary.is_empty && empty_since.is_none() {
            empty_since = Some(stat.changed.max(earliest));
        }
        let mut tracked_paths = stored.and_then(|facts| facts.tracked_paths);
        if summary.tracked_paths != tracked_paths.map(|(digest, _)| digest) {
            let index_changed = Repository::discover(&path.on_disk(tx.engine.root()))
                .and_then(|repository| repository.index_change_time())
                .unwrap_or_default();
            tracked_paths =
                summary.tracked_paths.map(|digest| (digest, index_changed.max(earliest)));
        }
        let facts = DirFacts { mode: stat.mode, empty_since, tracked_paths };
        if stored != Some(facts) {
            tx.writer.put(DIR_FACTS, &path, &facts)?;
        }
    }
    Ok(())
}

/// Drops the facts of the directories that were deleted before `time`.
pub fn drop_deleted_dirs(tx: &mut Transaction, time: Time) -> Result<()> {
    tx.writer.retain(DELETED_DIRS, |(deleted, _), _| *deleted >= time)
}

/// Returns when a path last came into the index of the repository at `top_dir`, or left it.
pub fn tracked_paths_changed(snapshot: &Snapshot, top_dir: &ProjectPath) -> Result<Option<Time>> {
    let facts = snapshot.get(DIR_FACTS, top_dir)?;
    Ok(facts.and_then(|facts| facts.tracked_paths).map(|(_, since)| since))
}
