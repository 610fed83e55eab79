//! Records bytes that a program wrote to a file as whydid replaced it, as a change of their own.

use anyhow::{Context, Result};

use super::transaction::Transaction;
use super::{changes, dir_rows};
use crate::engine::query;
use crate::model::{Cause, Change, Edit, Entry, Label, ProjectPath, ScanEntry, Slot};
use crate::store::{self, Snapshot};
use crate::worktree::check_writable;

/// Ends the message of a change that holds a late write. It is stored, and nothing else marks one.
const MESSAGE_SUFFIX: &str = " as whydid replaced it";

/// A late write's change is added to while it is among this many of the latest.
const RECENT_CHANGES: usize = 20;

/// Returns the message of the change that holds a late write to `path`.
fn late_write_message(path: &ProjectPath) -> String {
    format!("written to {path}{MESSAGE_SUFFIX}")
}

/// Returns whether a change only holds late writes.
fn is_late_write(change: &Change) -> bool {
    change.message.as_ref().is_some_and(|message| message.ends_with(MESSAGE_SUFFIX))
}

/// Returns the change that an undo takes out unless it is told another: the latest that is not a
/// late write.
pub fn latest_undoable(snapshot: &Snapshot) -> Result<Change> {
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if !is_late_write(&change) {
            return Ok(change);
        }
    }
    query::resolve_change(snapshot, "1")
}

/// Records bytes that were written to `path` and are not there now. Returns the edit, which has
/// another path if a file cannot be at this one any more.
pub(super) fn record_late_write(
    tx: &mut Transaction,
    path: &ProjectPath,
    entry: Entry,
    bytes: &[u8],
) -> Result<Edit> {
    check_writable(path)?;
    let (usable_path, before) = usable_path(tx.snapshot(), path)?;
    store::put_blob(&tx.writer, bytes, before.entry().map(|entry| entry.hash))
        .with_context(|| format!("cannot save what was just written to {path}"))?;
    let mut edit = Edit::new(usable_path, before, Slot::Present(entry), tx.now());
    if edit.before == edit.after {
        return Ok(edit);
    }

    // A program that goes on writing adds to one change.
    let message = late_write_message(path);
    let earlier = recent_change_with_message(tx.snapshot(), &message)?;
    let mut change = earlier.clone().unwrap_or_else(|| changes::new_change(tx, Cause::Hand));
    edit.label = Some(Label { change: change.id, inferred: false });
    let state = tx.next_state(vec![edit.clone()]);
    dir_rows::apply_edits(tx, &state.edits)?;
    tx.add_state(&state)?;
    change.states.push(state.id);
    change.time = state.time;
    change.message = Some(message);
    changes::put_change(tx, earlier.as_ref(), &change)?;
    if earlier.is_none() {
        tx.head.burst = None;
    }
    Ok(edit)
}

/// Adds a state that goes back from a late write to what is on disk. The project never held the late
/// bytes, so this edit is nobody's and has no label.
pub(super) fn revert_to_disk(tx: &mut Transaction, late_write: &Edit) -> Result<()> {
    if late_write.before == late_write.after {
        return Ok(());
    }
    let edit = Edit::new(late_write.path.clone(), late_write.after, late_write.before, tx.now());
    let state = tx.next_state(vec![edit]);
    dir_rows::apply_edits(tx, &state.edits)?;
    tx.add_state(&state)
}

/// Returns a path at which the history can hold a file, and what it holds there now. That is `path`
/// unless something is in the way, and then the file's name with `.rescued` added, at the root.
fn usable_path(snapshot: &Snapshot, path: &ProjectPath) -> Result<(ProjectPath, Slot)> {
    let mut current_files = query::current_files(snapshot);
    let mut candidate = path.clone();
    loop {
        let mut is_usable =
            matches!(current_files.seen(&candidate)?, None | Some(ScanEntry::File { .. }));
        for dir in candidate.ancestors() {
            is_usable &= matches!(current_files.seen(&dir)?, None | Some(ScanEntry::Dir { .. }));
        }
        if is_usable {
            let slot = current_files.slot(&candidate)?;
            return Ok((candidate, slot));
        }
        candidate = ProjectPath::new([candidate.name(), &b".rescued"[..]].concat());
    }
}

/// Returns the recent change that has this message, unless an operation or a git move came after it.
fn recent_change_with_message(snapshot: &Snapshot, message: &str) -> Result<Option<Change>> {
    for change in query::all_changes(snapshot)?.take(RECENT_CHANGES) {
        let change = change?;
        if !change.cause.is_edit() {
            break;
        }
        if change.message.as_deref() == Some(message) {
            return Ok(Some(change));
        }
    }
    Ok(None)
}
