//! Tells whether anything of an edit is left in the current files.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::files::{self, FileChange};
use super::{current_tree, states};
use crate::model::{Entry, ProjectPath, Slot, StateId};
use crate::store::{self, Order, Snapshot};
use crate::text;

/// The size of the largest file that is compared by its lines.
const MAX_COMPARED_BYTES: u64 = 2 << 20;

/// Returns whether the current files keep anything of what a change did to one file: a line that it
/// added, or the absence of one that it removed. Where that cannot be told, the answer is yes.
pub fn edit_survives(snapshot: &Snapshot, file: &FileChange) -> bool {
    try_edit_survives(snapshot, file).unwrap_or(true)
}

fn try_edit_survives(snapshot: &Snapshot, file: &FileChange) -> Result<bool> {
    let slot = current_tree::current_files(snapshot).slot(&file.path)?;
    if slot == Slot::Unobserved || slot.entry() == file.after() {
        return Ok(true);
    }
    let current = match slot.entry() {
        Some(entry) => Some(entry),
        None => entry_after_rename(snapshot, &file.path)?,
    };
    if current == file.after() {
        return Ok(true);
    }
    if current.is_none() || current == file.before() || file.after().is_none() {
        return Ok(false);
    }
    let Some(before) = normalized_lines(snapshot, file.before())? else { return Ok(true) };
    let Some(after) = normalized_lines(snapshot, file.after())? else { return Ok(true) };
    let Some(current) = normalized_lines(snapshot, current)? else { return Ok(true) };
    if before == after {
        return Ok(true);
    }
    let only_removes_lines = after.is_subset(&before);
    if only_removes_lines {
        return Ok(before.difference(&after).any(|removed| !current.contains(removed)));
    }
    Ok(after.difference(&before).any(|added| current.contains(added)))
}

/// Returns the last version of a deleted file, if an identical file was created in the same state.
fn entry_after_rename(snapshot: &Snapshot, path: &ProjectPath) -> Result<Option<Entry>> {
    let mut edits_of_path = states::edits_of(snapshot, path, StateId::FIRST, Order::Descending)?;
    let Some((state, deletion)) = edits_of_path.next().transpose()? else { return Ok(None) };
    let edits = states::get_state(snapshot, state)?.edits;
    let creation =
        edits.iter().find(|edit| edit.before == Slot::Absent && edit.after == deletion.before);
    Ok(creation.and_then(|creation| creation.after.entry()))
}

/// Returns a text's lines reduced to their letters and digits, which a formatter leaves alone. It
/// returns `None` for a file that is binary or large.
fn normalized_lines(snapshot: &Snapshot, entry: Option<Entry>) -> Result<Option<HashSet<String>>> {
    if let Some(entry) = entry
        && store::blob_size(snapshot, entry.hash)? > MAX_COMPARED_BYTES
    {
        return Ok(None);
    }
    let bytes = files::entry_bytes(snapshot, entry)?;
    if text::is_binary(&bytes) {
        return Ok(None);
    }
    let lines = bytes
        .lines()
        .map(|line| line.chars().filter(|character| character.is_alphanumeric()).collect())
        .filter(|line: &String| !line.is_empty());
    Ok(Some(lines.collect()))
}
