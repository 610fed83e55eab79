//! Works out whether a change is undone, given that undos can be undone too.

use anyhow::Result;

use super::changes;
use crate::model::{Cause, Change, ChangeId, Operation};
use crate::store::Snapshot;

/// Returns the undo that took all of a change out, unless that was undone in turn.
pub fn undone_by(snapshot: &Snapshot, change: &Change) -> Result<Option<ChangeId>> {
    let Some(mut undo) = last_whole_undo(snapshot, change)? else { return Ok(None) };
    let first_undo = undo.id;
    let mut is_undone = true;
    // The chain of an undo, its undo and so on can be long, so this loops and does not recurse.
    while let Some(next) = last_whole_undo(snapshot, &undo)? {
        undo = next;
        is_undone = !is_undone;
    }
    Ok(is_undone.then_some(first_undo))
}

/// Returns whether any undo of all or part of a change has not been undone itself.
pub(super) fn has_undo_in_effect(snapshot: &Snapshot, change: &Change) -> Result<bool> {
    for id in &change.undos {
        if let Some(undo) = changes::find_change(snapshot, *id)?
            && undone_by(snapshot, &undo)?.is_none()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the latest undo that took all of a change out, even if that was undone in turn.
fn last_whole_undo(snapshot: &Snapshot, change: &Change) -> Result<Option<Change>> {
    let forwards_to_change = |id: &ChangeId| {
        changes::get_change(snapshot, *id).is_ok_and(|successor| successor.id == change.id)
    };
    for id in change.undos.iter().rev() {
        let Some(undo) = changes::find_change(snapshot, *id)? else { continue };
        let Cause::Operation(Operation::Undo { whole, .. }) = &undo.cause else { continue };
        // A turn may have gone on editing after it was undone, and those edits are still there.
        if undo.last_state() > change.last_state()
            && (whole.contains(&change.id) || whole.iter().any(forwards_to_change))
        {
            return Ok(Some(undo));
        }
    }
    Ok(None)
}
