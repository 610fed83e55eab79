//! Keeping git's index true to an undo: edits that are staged and not committed go from there too.
//!
//! The index is changed after the files, outside the engine's lock, and only through git. Each entry
//! that is replaced is stored with its content, so that undoing the undo puts it back.

mod plan;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};

use self::plan::{Content, IndexPlan, Planner};
use super::plan::Plan;
use super::repositories::{self, CLOCK_TICK};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::engine::record::{self, Transaction};
use crate::model::wording::{counted, printable};
use crate::model::{Cause, ChangeId, ContentHash, IndexEntry, Operation, ProjectPath, Step};
use crate::store::tables::REPLACED_ENTRIES;
use crate::store::{self, Order, ReplacedEntry, Snapshot};
use crate::worktree::Repository;

const NAMED_FILES: usize = 5;

/// What an operation does, or would do, about git's index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexReport {
    /// The files whose entries follow the undo.
    pub updated: Vec<ProjectPath>,
    pub left: Vec<LeftStaged>,
}

/// Edits that leave the files and stay in git's index.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftStaged {
    pub reason: String,
    /// The shell command that takes them out.
    pub command: String,
}

impl IndexReport {
    /// Returns the first few of the updated files, for a sentence. `None` if there are none.
    pub fn updated_names(&self) -> Option<String> {
        let mut names: Vec<_> =
            self.updated.iter().take(NAMED_FILES).map(ToString::to_string).collect();
        if self.updated.len() > NAMED_FILES {
            names.push(format!("and {}", counted(self.updated.len() - NAMED_FILES, "other file")));
        }
        (!names.is_empty()).then(|| names.join(", "))
    }
}

impl std::fmt::Display for LeftStaged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = printable(&self.reason);
        let command = printable(&self.command);
        write!(f, "git's index is left as it is ({reason}); before you commit, run: {command}")
    }
}

/// Returns what carrying out a plan would do about git's index. It writes nothing.
pub fn preview_index(engine: &Engine, snapshot: &Snapshot, plan: &Plan) -> Result<IndexReport> {
    let mut report = IndexReport::default();
    let read = |entry| plan.bytes_of(snapshot, entry);
    for index in plan_index(engine, snapshot, &plan.intent.operation, plan.steps(), &read)? {
        report.left.extend(index.left);
        report.updated.extend(index.edits.into_iter().map(|edit| edit.path));
    }
    Ok(report)
}

/// Brings git's index in line with an operation that has just been recorded as `change`.
pub fn update_index(engine: &Engine, change: ChangeId) -> Result<IndexReport> {
    let snapshot = engine.snapshot()?;
    let change = query::get_change(&snapshot, change)?;
    let mut report = IndexReport::default();
    let Cause::Operation(operation) = &change.cause else { return Ok(report) };
    let steps: Vec<_> = (query::change_files(&snapshot, &change)?.into_iter())
        .map(|file| Step { from: file.before(), to: file.after(), path: file.path })
        .collect();
    let plans = plan_index(engine, &snapshot, operation, &steps, &|entry| {
        query::entry_bytes(&snapshot, entry)
    })?;
    drop(snapshot);
    for mut index in plans {
        if let Err(error) = write_index(engine, change.id, &index) {
            index.leave(&format!("{error:#}"));
        }
        report.left.extend(index.left);
        report.updated.extend(index.edits.into_iter().map(|edit| edit.path));
    }
    Ok(report)
}

/// Plans for each repository that holds any of the steps' files, and in which anything has been
/// staged since the edits were made.
fn plan_index(
    engine: &Engine,
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
    read: plan::Read,
) -> Result<Vec<IndexPlan>> {
    let start = record::time_returned_to(snapshot, operation)?;
    let is_staged_since = |repository: &Repository| {
        repository.index_changed().is_some_and(|time| time + CLOCK_TICK >= start)
    };
    let steps = with_unwritten_edits(snapshot, operation, steps)?;
    let mut plans = Vec::new();
    for (repository, top, steps) in repositories::by_repository(engine, snapshot, &steps)? {
        if is_staged_since(&repository) {
            let has_same_paths =
                record::tracked_paths_changed(snapshot, &top)?.is_some_and(|it| it < start);
            let root = engine.root();
            let planner = Planner { snapshot, operation, repository, root, read, has_same_paths };
            plans.push(planner.plan(&steps));
        }
    }
    Ok(plans)
}

fn write_index(engine: &Engine, change: ChangeId, index: &IndexPlan) -> Result<()> {
    let IndexPlan { repository, edits, .. } = index;
    if edits.is_empty() {
        return Ok(());
    }
    ensure!(repository.wait_for_index(), "another git command has it locked");
    let mut new_blobs = Vec::new();
    for edit in edits {
        if let Some((_, Content::Blob(bytes))) = &edit.after {
            new_blobs.push(bytes.as_slice());
        }
    }
    let mut new_ids = repository.write_blobs(&new_blobs)?.into_iter();
    let mut replaced = Vec::new();
    for edit in edits {
        let mut after = None;
        if let Some((mode, content)) = &edit.after {
            let id = match content {
                Content::Known(id) => id.clone(),
                Content::Blob(_) => new_ids.next().unwrap_or_default(),
                Content::File(bytes) => repository.write_filtered(&edit.in_repository, bytes)?,
            };
            after = Some(IndexEntry { mode: *mode, id });
        }
        let before = edit.before.as_ref().map(|(entry, _)| entry.clone());
        replaced.push(ReplacedEntry { path: edit.path.clone(), before, content: None, after });
    }

    let mut tx = record::begin(engine)?;
    for (row, edit) in replaced.iter_mut().zip(edits) {
        if let Some((_, blob)) = &edit.before
            && !store::is_forgotten(tx.snapshot(), blob)?
        {
            row.content = Some(store::put_blob(&tx.writer, blob, None)?);
        }
    }
    let mut all = tx.snapshot().get(REPLACED_ENTRIES, &change)?.unwrap_or_default();
    all.extend(replaced.iter().cloned());
    tx.writer.put(REPLACED_ENTRIES, &change, &all)?;
    tx.commit()?;
    drop(tx);

    let paths: Vec<_> = edits.iter().map(|edit| &edit.in_repository).collect();
    let now = repository.index_entries(&paths)?;
    let mut entries = Vec::new();
    for (path, row) in paths.into_iter().zip(&replaced) {
        ensure!(now.get(path) == row.before.as_ref(), "something else has just changed it");
        entries.push((path, row.after.as_ref()));
    }
    let any_entry = replaced.iter().find_map(|row| row.before.as_ref().or(row.after.as_ref()));
    repository.update_index(&entries, any_entry.map_or(0, |entry| entry.id.len()))
}

/// Returns an operation's steps, and one more for each file that its wholly undone changes edited
/// and that it need not write. Such a file may have been put back or renamed after it was staged.
fn with_unwritten_edits(
    snapshot: &Snapshot,
    operation: &Operation,
    steps: &[Step],
) -> Result<Vec<Step>> {
    let mut all = steps.to_vec();
    let Operation::Undo { whole, .. } = operation else { return Ok(all) };
    let mut states = BTreeSet::new();
    for id in whole {
        states.extend(query::get_change(snapshot, *id)?.states);
    }
    let mut unwritten = BTreeMap::new();
    for state in states {
        for edit in query::get_state(snapshot, state)?.edits {
            let is_written = steps.binary_search_by(|step| step.path.cmp(&edit.path)).is_ok();
            if !is_written && edit.change().is_some_and(|id| whole.contains(&id)) {
                let step = Step { path: edit.path.clone(), from: None, to: edit.before.entry() };
                unwritten.entry(edit.path).or_insert(step).from = edit.after.entry();
            }
        }
    }
    all.extend(unwritten.into_values());
    Ok(all)
}

fn replaced_entries(tx: &Transaction) -> Result<Vec<(ChangeId, Vec<ReplacedEntry>)>> {
    tx.snapshot().rows(REPLACED_ENTRIES, .., Order::Ascending)?.collect()
}

/// Drops the stored index entries of changes that are gone, and returns the contents that the
/// others need.
pub fn tidy_index_entries(tx: &mut Transaction) -> Result<HashSet<ContentHash>> {
    let mut needed = HashSet::new();
    for (change, rows) in replaced_entries(tx)? {
        match query::find_change(tx.snapshot(), change)? {
            Some(_) => needed.extend(rows.iter().filter_map(|row| row.content)),
            None => tx.writer.remove(REPLACED_ENTRIES, &change),
        }
    }
    Ok(needed)
}

/// Drops the stored index entries of the files that `is_secret` picks.
pub fn forget_index_entries(
    tx: &mut Transaction,
    is_secret: impl Fn(&ProjectPath) -> bool,
    contents: &HashSet<ContentHash>,
) -> Result<()> {
    for (change, mut rows) in replaced_entries(tx)? {
        rows.retain(|row| {
            !is_secret(&row.path) && row.content.is_none_or(|hash| !contents.contains(&hash))
        });
        tx.writer.put(REPLACED_ENTRIES, &change, &rows)?;
    }
    tx.commit()
}
