//! Finds the later changes that stand in an undo's way.

use std::collections::HashSet;

use anyhow::Result;

use super::context::UndoContext;
use super::file::{self, ConflictFill};
use super::lineage::FileLineage;
use crate::engine::query::EditRun;
use crate::model::{ChangeId, Entry, ProjectPath, StateId};
use crate::store::Order;

/// A file as a later change left it.
#[derive(Clone, Copy)]
pub(super) struct LaterVersion {
    pub change: Option<ChangeId>,
    entry: Option<Entry>,
}

/// Identifies what is in dispute when a run is undone in one version, whatever its formatting.
/// `None` means that nothing is.
type DisputeKey = Option<Vec<u8>>;

/// Returns a file's versions after the state `since`, oldest first, with one for each stretch of
/// edits by one change.
pub(super) fn later_versions(
    context: &UndoContext,
    lineage: &FileLineage,
    since: StateId,
) -> Result<Vec<LaterVersion>> {
    let mut edits = Vec::new();
    for name in lineage.earlier_names.iter().chain([&lineage.path]) {
        for row in context.edits_of(name, since, Order::Ascending)? {
            let (state, edit) = row?;
            let version = LaterVersion { change: edit.change(), entry: edit.after.entry() };
            // The deletion of an earlier name is half of a rename, and no version of the file.
            if *name == lineage.path || version.entry.is_some() {
                edits.push((state, version));
            }
        }
    }
    edits.sort_by_key(|(state, _)| *state);
    let stretches = edits.chunk_by(|(_, one), (_, next)| one.change == next.change);
    Ok(stretches.filter_map(|stretch| stretch.last()).map(|(_, version)| *version).collect())
}

/// Returns the later changes that each altered what is in dispute in a blocked run, oldest first.
pub(super) fn find_blockers(
    context: &mut UndoContext,
    lineage: &FileLineage,
    run: EditRun,
) -> Result<Vec<ChangeId>> {
    let versions = later_versions(context, lineage, run.state)?;
    let mut search = BlockerSearch { context, path: &lineage.path, run, blockers: Vec::new() };
    if let Some(last) = versions.last() {
        let at_end = search.dispute_in(last)?;
        search.bisect(&versions, &None, &at_end)?;
    }
    let mut blockers = search.blockers;
    // No version's content blocks the run if a rename does, or the undoing of a newer run. Then
    // every later change is named.
    if blockers.is_empty() {
        blockers.extend(versions.iter().filter_map(|version| version.change));
    }
    let mut seen = HashSet::new();
    blockers.retain(|id| seen.insert(*id));
    Ok(blockers)
}

/// Searches a file's later versions for those at which the dispute over one run changes.
struct BlockerSearch<'a, 'snapshot> {
    context: &'a mut UndoContext<'snapshot>,
    path: &'a ProjectPath,
    run: EditRun,
    blockers: Vec<ChangeId>,
}

impl BlockerSearch<'_, '_> {
    /// Finds the blockers among `versions`, given the dispute before the first of them and at the
    /// last. It halves the list, so that a long history costs few merges.
    fn bisect(
        &mut self,
        versions: &[LaterVersion],
        at_start: &DisputeKey,
        at_end: &DisputeKey,
    ) -> Result<()> {
        if at_end.is_none() {
            // The run can be undone cleanly here, so nothing up to here is in the way.
            self.blockers.clear();
            return Ok(());
        }
        if at_start == at_end {
            return Ok(());
        }
        if let [only] = versions {
            self.blockers.extend(only.change);
            return Ok(());
        }
        let (older, newer) = versions.split_at(versions.len() / 2);
        let at_middle = self.dispute_in(&older[older.len() - 1])?;
        self.bisect(older, at_start, &at_middle)?;
        self.bisect(newer, &at_middle, at_end)
    }

    /// Tries to undo the run in one version, and returns what is in dispute there.
    fn dispute_in(&mut self, version: &LaterVersion) -> Result<DisputeKey> {
        let outcome = file::undo_run(
            self.context,
            self.path,
            self.run,
            version.entry,
            ConflictFill::Current,
        )?;
        let Some(blocked) = outcome.blocked.first() else { return Ok(None) };
        if blocked.conflicts.is_empty()
            && let Some(entry) = version.entry
        {
            return Ok(Some(entry.hash.0.to_vec()));
        }
        let mut key = Vec::new();
        for conflict in &blocked.conflicts {
            let bytes = conflict.after.iter().chain(&conflict.current);
            key.extend(bytes.filter(|byte| !is_formatting(**byte)));
        }
        Ok(Some(key))
    }
}

/// Returns whether a byte is one that formatters add and remove.
fn is_formatting(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b"'\";,".contains(&byte)
}
