//! Proposes to undo a change's lines in another file, to which later work has moved them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::context::UndoContext;
use super::lineage::FileLineage;
use crate::engine::query;
use crate::model::{ChangeId, Entry, ProjectPath};
use crate::text;

/// The most later changes, and the most of their files, that are searched. Each file has to be read
/// and merged.
const MAX_SEARCHED: usize = 40;

/// Holds the result of an undo across two files.
pub(super) struct MovedLines {
    /// The file that the lines left, with its other hunks undone. `None` if it has been deleted.
    pub source: Option<Entry>,
    /// The path of the file that the lines went to.
    pub target_path: ProjectPath,
    /// That file, with the lines undone in it.
    pub target: Entry,
}

/// Looks for the one file, among those that the `blockers` edited, to which a file's disputed lines
/// have moved. `is_untouched` says whether the undo otherwise leaves a file alone.
pub(super) fn find_moved_lines(
    context: &mut UndoContext,
    lineage: &FileLineage,
    current: Option<Entry>,
    blockers: &[ChangeId],
    is_untouched: impl Fn(&ProjectPath) -> bool,
) -> Result<Option<MovedLines>> {
    let [run] = lineage.runs[..] else { return Ok(None) };
    let mut candidates = BTreeSet::new();
    for id in blockers.iter().take(MAX_SEARCHED) {
        let blocker = query::get_change(context.snapshot, *id)?;
        for file in query::change_files(context.snapshot, &blocker)? {
            if file.path.extension() == lineage.path.extension() && is_untouched(&file.path) {
                candidates.insert(file.path);
            }
        }
    }
    let before = context.read(run.before)?;
    let after = context.read(run.after)?;
    let source_text = context.read(current)?;
    let mut found = Vec::new();
    for path in candidates.into_iter().take(MAX_SEARCHED) {
        let Some(target) = context.slot(&path)?.entry() else { continue };
        let target_text = context.read(Some(target))?;
        let texts = [&before[..], &after, &source_text, &target_text];
        if let Some((new_source, new_target)) = text::undo_across(&lineage.path, texts) {
            found.push(MovedLines {
                source: current.map(|source| context.new_entry(new_source, source)),
                target_path: path,
                target: context.new_entry(new_target, target),
            });
        }
    }
    // If the lines are in several files, there is no telling which holds the original.
    Ok(if found.len() == 1 { found.pop() } else { None })
}
