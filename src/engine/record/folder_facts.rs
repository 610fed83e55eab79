//! What states do not hold about folders: their modes, and whether they stood empty.

use std::collections::BTreeSet;

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Folder, Operation, ProjectPath, Step, Time};
use crate::platform::Dir;
use crate::store::tables::{self, FOLDER_FACTS, GONE_FOLDERS};
use crate::store::{FolderFacts, Order, Snapshot};
use crate::worktree::{FolderPlan, Repository};

/// Brings the facts up to date for the folders whose rows a scan has just changed.
pub fn note_folder_facts(
    tx: &mut Transaction,
    mut changed: Vec<(ProjectPath, Option<Contents>)>,
) -> Result<()> {
    let is_first_look = tx.snapshot().get(FOLDER_FACTS, &ProjectPath::root())?.is_none();
    if is_first_look {
        changed.clear();
        for row in tx.snapshot().rows(tables::FOLDERS, .., Order::Ascending)? {
            let (path, folder) = row?;
            changed.push((path, Some(Contents::of(&folder))));
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    let root = Dir::open(tx.engine.root())?;
    // A folder's own time is too coarse to place it just after a boundary, as a file's is.
    let earliest = if is_first_look { Time::default() } else { tx.head.boundary + Time::TICK };
    for (path, contents) in changed {
        let known = tx.snapshot().get(FOLDER_FACTS, &path)?;
        let Some(contents) = contents else {
            if let Some(last) = known {
                tx.writer.remove(FOLDER_FACTS, &path);
                tx.writer.put(GONE_FOLDERS, &(Time::now(), path), &last)?;
            }
            continue;
        };
        let Ok(stat) = root.stat_below(&path) else { continue };
        let mut empty_since = known.and_then(|known| known.empty_since);
        if contents.is_empty && empty_since.is_none() {
            empty_since = Some(stat.changed.max(earliest));
        }
        let digest = contents.tracked_paths;
        let mut tracked_paths = known.and_then(|known| known.tracked_paths);
        if digest != tracked_paths.map(|(digest, _)| digest) {
            let repository = Repository::around(&path.on_disk(tx.engine.root()));
            let changed = repository.and_then(|it| it.index_changed()).unwrap_or_default();
            tracked_paths = digest.map(|digest| (digest, changed.max(earliest)));
        }
        let facts = FolderFacts { mode: stat.mode, empty_since, tracked_paths };
        if known != Some(facts) {
            tx.writer.put(FOLDER_FACTS, &path, &facts)?;
        }
    }
    Ok(())
}

/// Drops the facts of the folders that went before `time`.
pub fn drop_gone_folders(tx: &mut Transaction, time: Time) -> Result<()> {
    tx.writer.retain(GONE_FOLDERS, |(went, _), _| *went >= time)
}

/// What a scan found in a folder.
#[derive(Clone, Copy)]
pub struct Contents {
    is_empty: bool,
    tracked_paths: Option<u64>,
}

impl Contents {
    pub fn of(folder: &Folder) -> Self {
        Self {
            is_empty: folder.items.is_empty() && !folder.has_git,
            tracked_paths: folder.git_index.map(|index| index.paths),
        }
    }
}

/// Returns when a path last came into the index of the repository at a folder, or left it.
pub fn tracked_paths_changed(snapshot: &Snapshot, top: &ProjectPath) -> Result<Option<Time>> {
    Ok(snapshot
        .get(FOLDER_FACTS, top)?
        .and_then(|facts| facts.tracked_paths)
        .map(|(_, since)| since))
}

/// Returns how an operation is to leave the folders around its files.
pub fn folder_plan(
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
) -> Result<FolderPlan> {
    let mut plan = FolderPlan::default();
    let moved = steps.iter().filter(|step| step.from.is_none() || step.to.is_none());
    let touched: BTreeSet<_> = moved.flat_map(|step| step.path.ancestors()).collect();
    if touched.len() <= 1 {
        return Ok(plan);
    }
    let time = time_returned_to(snapshot, operation)?;
    let mut missing = BTreeSet::new();
    for folder in touched {
        match snapshot.get(FOLDER_FACTS, &folder)? {
            Some(facts) if facts.stood_empty_by(time) => plan.empty.extend([folder]),
            Some(_) => {}
            None => missing.extend([folder]),
        }
    }
    if !missing.is_empty() {
        add_gone_folders(snapshot, &mut plan, time, |path| {
            missing.contains(path) || path.ancestors().any(|above| missing.contains(&above))
        })?;
    }
    Ok(plan)
}

/// Returns the folders of the whole project as they were at `time`, for a copy of it elsewhere.
pub fn folders_at(snapshot: &Snapshot, time: Time) -> Result<FolderPlan> {
    let mut plan = FolderPlan::default();
    add_gone_folders(snapshot, &mut plan, time, |_| true)?;
    for row in snapshot.rows(FOLDER_FACTS, .., Order::Ascending)? {
        let (path, facts) = row?;
        if !path.is_root() {
            plan.modes.entry(path).or_insert(facts.mode);
        }
    }
    Ok(plan)
}

/// Adds the wanted folders that have gone since `time`, each as it was when it first went.
fn add_gone_folders(
    snapshot: &Snapshot,
    plan: &mut FolderPlan,
    time: Time,
    is_wanted: impl Fn(&ProjectPath) -> bool,
) -> Result<()> {
    for row in snapshot.rows(GONE_FOLDERS, (time, ProjectPath::root()).., Order::Ascending)? {
        let ((_, path), facts) = row?;
        if !is_wanted(&path) || plan.modes.contains_key(&path) {
            continue;
        }
        if facts.stood_empty_by(time) {
            plan.empty.insert(path.clone());
        }
        plan.modes.insert(path, facts.mode);
    }
    Ok(())
}

/// Returns the moment that an operation goes back to: for an undo, when the first change began.
pub fn time_returned_to(snapshot: &Snapshot, operation: &Operation) -> Result<Time> {
    let undone = match operation {
        Operation::Restore { to, .. } | Operation::Fork { from: to, .. } => {
            return Ok(query::get_state(snapshot, *to)?.time);
        }
        Operation::Undo { whole, partly } => whole.iter().chain(partly),
    };
    let mut start = Time::now();
    for id in undone {
        let change = query::get_change(snapshot, *id)?;
        for edit in query::get_state(snapshot, change.first_state())?.edits {
            if edit.change() == Some(change.id) {
                start = start.min(edit.time - Time::TICK);
            }
        }
        if let Some(turn) = change.cause.turn() {
            start = start.min(query::get_turn(snapshot, turn)?.started.time);
        }
    }
    Ok(start)
}
