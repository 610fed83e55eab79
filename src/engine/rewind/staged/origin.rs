//! Finds a staged blob among the recorded versions of its file.

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::query;
use crate::model::{ChangeId, ContentHash, Entry, Operation, StateId, Step};
use crate::store::{Order, Snapshot};

/// A staged version is looked for among this many of a file's latest edits.
const MAX_SEARCHED_EDITS: usize = 200;

/// Says where a staged version of a file comes from.
pub(super) enum Origin {
    /// The version is older than all that is undone, so it holds none of that.
    Earlier,
    /// A wholly undone change wrote the version, and may have gone on editing since.
    UndoneChange {
        /// The file as it was before the undone edits that led to the version.
        started_from: Option<Entry>,
    },
    /// The version is the one that the step replaces, or later work wrote it, or it was not found.
    Unknown,
}

/// Returns where the staged `blob` of a step's file comes from.
pub(super) fn find_origin(
    snapshot: &Snapshot,
    operation: &Operation,
    step: &Step,
    blob: &[u8],
) -> Result<Origin> {
    // The working file may have CRLF where git stores LF.
    let hashes = [ContentHash::of(blob), ContentHash::of(&blob.replace("\n", "\r\n"))];
    let is_staged = |entry: Option<Entry>| entry.is_some_and(|entry| hashes.contains(&entry.hash));
    if is_staged(step.from) {
        return Ok(Origin::Unknown);
    }
    let first_undone = first_undone_state(snapshot, operation)?;
    let state_before = StateId(first_undone.0.saturating_sub(1));
    if is_staged(query::slot_at(snapshot, &step.path, state_before)?.entry()) {
        return Ok(Origin::Earlier);
    }

    let wholly_undone: &[ChangeId] = match operation {
        Operation::Undo { whole, .. } => whole,
        Operation::Restore { .. } | Operation::Fork { .. } => &[],
    };
    // Going back in time, this skips to the edit that wrote the blob, and then follows the undone
    // edits from there to their start.
    let mut origin = Origin::Unknown;
    let edits = query::edits_of(snapshot, &step.path, StateId::FIRST, Order::Descending)?;
    for row in edits.take(MAX_SEARCHED_EDITS) {
        let (state, edit) = row?;
        if matches!(origin, Origin::Unknown) {
            if state < first_undone && is_staged(edit.before.entry()) {
                return Ok(Origin::Earlier);
            }
            if !is_staged(edit.after.entry()) {
                continue;
            }
        }
        if !edit.change().is_some_and(|id| wholly_undone.contains(&id)) {
            break;
        }
        origin = Origin::UndoneChange { started_from: edit.before.entry() };
    }
    Ok(origin)
}

/// Returns the changes that an operation undoes, wholly or in part. Only an undo names any.
pub(super) fn undone_changes(operation: &Operation) -> Vec<ChangeId> {
    match operation {
        Operation::Undo { whole, partly } => [&whole[..], partly].concat(),
        Operation::Restore { .. } | Operation::Fork { .. } => Vec::new(),
    }
}

/// Returns the first state whose edits an operation takes out.
fn first_undone_state(snapshot: &Snapshot, operation: &Operation) -> Result<StateId> {
    if let Operation::Restore { to, .. } | Operation::Fork { from: to, .. } = operation {
        return Ok(to.next());
    }
    let mut first_states = Vec::new();
    for id in undone_changes(operation) {
        first_states.push(query::get_change(snapshot, id)?.first_state());
    }
    Ok(first_states.into_iter().min().unwrap_or_default())
}
