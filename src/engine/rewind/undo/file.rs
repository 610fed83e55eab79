//! Undoes the runs of one file, newest first, in memory.

use std::rc::Rc;

use anyhow::Result;

use super::context::UndoContext;
use super::lineage::FileLineage;
use super::overlap::Dispute;
use crate::engine::query::EditRun;
use crate::model::{Entry, FileKind, ProjectPath};
use crate::text::{self, Conflict, Merge};
use crate::worktree::database::{has_same_rows, is_database};

/// Says what to put where lines are in dispute.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ConflictFill {
    /// The lines as they are now.
    Current,
    /// The proposed lines, where there are any.
    Proposals,
    /// Each version of the lines, between markers.
    Markers,
}

/// Holds a file with some runs undone.
pub(super) struct FileOutcome {
    /// The resulting file, or `None` if it is to be deleted.
    pub entry: Option<Entry>,
    /// The runs that could not be wholly undone, newest first. With none, the undo is automatic.
    pub blocked: Vec<BlockedRun>,
}

impl FileOutcome {
    /// Returns the outcome of an undo that needs no decision.
    pub fn clean(entry: Option<Entry>) -> Self {
        Self { entry, blocked: Vec::new() }
    }

    /// Returns the outcome for a file that is disputed as a whole, and so stays as it is.
    fn disputed(current: Option<Entry>, run: EditRun, dispute: Dispute) -> Self {
        Self { entry: current, blocked: vec![BlockedRun { run, dispute, conflicts: Vec::new() }] }
    }
}

/// A run that could not be undone, or not all of it.
pub(super) struct BlockedRun {
    pub run: EditRun,
    pub dispute: Dispute,
    /// The lines in dispute. There are none if the file is disputed as a whole.
    pub conflicts: Vec<Conflict>,
}

impl BlockedRun {
    /// Returns whether there is a proposed result. For a deleted file, that is to leave it deleted.
    pub fn has_proposal(&self) -> bool {
        match self.dispute {
            Dispute::Deleted => true,
            Dispute::Lines => self.conflicts.iter().all(|conflict| conflict.proposal.is_some()),
            _ => false,
        }
    }
}

/// Holds the three versions of a file that exists before a run, after it, and now.
#[derive(Clone, Copy)]
struct Versions {
    before: Entry,
    after: Entry,
    current: Entry,
}

/// Undoes all the runs of a file in its `current` version.
pub(super) fn undo_lineage(
    context: &mut UndoContext,
    lineage: &FileLineage,
    current: Option<Entry>,
    fill: ConflictFill,
) -> Result<FileOutcome> {
    if lineage.renamed_from.is_some() && !lineage.earlier_names.is_empty() {
        return Ok(FileOutcome::disputed(current, lineage.last_run(), Dispute::RenamedAgain));
    }
    let mut outcome = FileOutcome::clean(current);
    for run in lineage.runs.iter().rev() {
        let of_run = undo_run(context, &lineage.path, *run, outcome.entry, fill)?;
        outcome.entry = of_run.entry;
        outcome.blocked.extend(of_run.blocked);
    }
    // A file that the changes created, and that is gone, is as it should be whatever came between.
    if current.is_none() && lineage.before().is_none() {
        return Ok(FileOutcome::clean(None));
    }
    Ok(outcome)
}

/// Undoes one run in the `current` version of its file.
pub(super) fn undo_run(
    context: &mut UndoContext,
    path: &ProjectPath,
    run: EditRun,
    current: Option<Entry>,
    fill: ConflictFill,
) -> Result<FileOutcome> {
    if let Some(entry) = undo_atomic(run.before, run.after, current) {
        return Ok(FileOutcome::clean(entry));
    }
    let Some(existing) = current else {
        return Ok(FileOutcome::disputed(None, run, Dispute::Deleted));
    };
    let dispute = match (run.before, run.after) {
        (Some(before), Some(after)) => {
            let versions = Versions { before, after, current: existing };
            return undo_modification(context, path, run, versions, fill);
        }
        (None, Some(created)) if is_only_reformatted(context, path, created, existing)? => {
            return Ok(FileOutcome::clean(None));
        }
        (Some(deleted), None) if is_only_reformatted(context, path, deleted, existing)? => {
            return Ok(FileOutcome::clean(current));
        }
        (None, _) => Dispute::EditedSinceCreated,
        (Some(_), None) => Dispute::Recreated,
    };
    Ok(FileOutcome::disputed(current, run, dispute))
}

/// Undoes a run that modified a file which has been modified again. The file's mode and its content
/// are undone apart.
fn undo_modification(
    context: &mut UndoContext,
    path: &ProjectPath,
    run: EditRun,
    versions: Versions,
    fill: ConflictFill,
) -> Result<FileOutcome> {
    let Versions { before, after, current } = versions;
    let hash = undo_atomic(before.hash, after.hash, current.hash);
    if hash.is_none()
        && let Some(outcome) = undo_in_database(context, run, versions)?
    {
        return Ok(outcome);
    }
    let unmergeable = || FileOutcome::disputed(Some(current), run, Dispute::Unmergeable);
    if [before, after, current].iter().any(|entry| entry.kind == FileKind::Symlink) {
        return Ok(unmergeable());
    }
    let Some(kind) = undo_atomic(before.kind, after.kind, current.kind) else {
        return Ok(unmergeable());
    };
    if let Some(hash) = hash {
        return Ok(FileOutcome::clean(Some(Entry { hash, kind })));
    }
    let Some(merge) = merge_texts(context, path, versions)? else { return Ok(unmergeable()) };

    let conflicts: Vec<_> = merge.conflicts().into_iter().cloned().collect();
    let bytes = match fill {
        ConflictFill::Markers if !conflicts.is_empty() => merge.with_markers(),
        ConflictFill::Proposals => merge.with_proposals(),
        ConflictFill::Markers | ConflictFill::Current => merge.without_proposals(),
    };
    let mut outcome = FileOutcome::clean(Some(context.new_entry(bytes, Entry { kind, ..current })));
    if !conflicts.is_empty() {
        outcome.blocked.push(BlockedRun { run, dispute: Dispute::Lines, conflicts });
    }
    Ok(outcome)
}

/// Undoes a run in a database whose bytes differ from both its sides, which may be only in SQLite's
/// own counters. It returns `None` if the file is not a database.
fn undo_in_database(
    context: &UndoContext,
    run: EditRun,
    versions: Versions,
) -> Result<Option<FileOutcome>> {
    let Versions { before, after, current } = versions;
    let bytes = context.read(Some(current))?;
    if !is_database(&bytes) {
        return Ok(None);
    }
    let outcome = if has_same_rows(&bytes, &context.read(Some(after))?) {
        let kind = undo_atomic(before.kind, after.kind, current.kind).unwrap_or(current.kind);
        FileOutcome::clean(Some(Entry { kind, ..before }))
    } else if has_same_rows(&bytes, &context.read(Some(before))?) {
        FileOutcome::clean(Some(current))
    } else {
        FileOutcome::disputed(Some(current), run, Dispute::Rows)
    };
    Ok(Some(outcome))
}

/// Returns the merge that undoes a run in a text, from the context's cache if it is there. It returns
/// `None` if any version is binary.
fn merge_texts(
    context: &mut UndoContext,
    path: &ProjectPath,
    versions: Versions,
) -> Result<Option<Rc<Merge>>> {
    let key = (path.clone(), [versions.before.hash, versions.after.hash, versions.current.hash]);
    if let Some(cached) = context.merge_cache.get(&key) {
        return Ok(Some(cached.clone()));
    }
    let before = context.read(Some(versions.before))?;
    let after = context.read(Some(versions.after))?;
    let current = context.read(Some(versions.current))?;
    if [&before, &after, &current].iter().any(|bytes| text::is_binary(bytes)) {
        return Ok(None);
    }
    let merge = Rc::new(text::undo(path, &before, &after, &current));
    context.merge_cache.insert(key, merge.clone());
    Ok(Some(merge))
}

/// Returns whether the later of two versions holds no work of its own. A new mode, new formatting
/// and a database's new counters are not work.
fn is_only_reformatted(
    context: &UndoContext,
    path: &ProjectPath,
    earlier: Entry,
    later: Entry,
) -> Result<bool> {
    if earlier.kind == FileKind::Symlink || later.kind == FileKind::Symlink {
        return Ok(false);
    }
    if earlier.hash == later.hash {
        return Ok(true);
    }
    let earlier = context.read(Some(earlier))?;
    let later = context.read(Some(later))?;
    Ok(has_same_rows(&earlier, &later) || text::same_but_for_format(path, &earlier, &later))
}

/// Undoes the edit from `before` to `after` in a value that cannot be merged by parts. It returns
/// `None` if the value has been changed to a third one since.
fn undo_atomic<T: PartialEq>(before: T, after: T, current: T) -> Option<T> {
    if current == after {
        Some(before)
    } else if current == before || before == after {
        Some(current)
    } else {
        None
    }
}
