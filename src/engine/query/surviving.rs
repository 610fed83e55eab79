//! Whether anything of an edit is left in today's files.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::files::{self, FileChange};
use super::{current_tree, states};
use crate::model::{Entry, ProjectPath, Slot, StateId};
use crate::store::{self, Order, Snapshot};
use crate::text;

/// A larger file is not compared by its lines.
const LARGEST_COMPARED: u64 = 2 << 20;

/// Returns whether today's files keep anything of what a change did to one file: a line that it
/// added, or the absence of one that it removed. Where that cannot be told, they are taken to.
pub fn edit_survives(snapshot: &Snapshot, file: &FileChange) -> bool {
    check_standing(snapshot, file).unwrap_or(true)
}

fn check_standing(snapshot: &Snapshot, file: &FileChange) -> Result<bool> {
    let slot = current_tree::current_files(snapshot).slot(&file.path)?;
    if slot == Slot::Unobserved || slot.entry() == file.after() {
        return Ok(true);
    }
    let now = match slot.entry() {
        None => as_renamed(snapshot, &file.path)?,
        now => now,
    };
    if now == file.after() {
        return Ok(true);
    }
    if now.is_none() || now == file.before() || file.after().is_none() {
        return Ok(false);
    }
    let (Some(before), Some(after), Some(now)) = (
        lines_of(snapshot, file.before())?,
        lines_of(snapshot, file.after())?,
        lines_of(snapshot, now)?,
    ) else {
        return Ok(true);
    };
    if after.is_subset(&before) {
        return Ok(before == after || before.difference(&after).any(|line| !now.contains(line)));
    }
    Ok(after.difference(&before).any(|line| now.contains(line)))
}

/// Returns the last version of a file that went just as another with the same bytes came.
fn as_renamed(snapshot: &Snapshot, path: &ProjectPath) -> Result<Option<Entry>> {
    let last =
        states::edits_of(snapshot, path, StateId::FIRST, Order::Descending)?.next().transpose()?;
    let Some((state, deletion)) = last else { return Ok(None) };
    let edits = states::get_state(snapshot, state)?.edits;
    let twin = edits.iter().find(|it| it.before == Slot::Absent && it.after == deletion.before);
    Ok(twin.and_then(|twin| twin.after.entry()))
}

/// Returns a text's lines by their letters and digits, which a formatter leaves alone. `None`
/// for a file that is binary or large.
fn lines_of(snapshot: &Snapshot, entry: Option<Entry>) -> Result<Option<HashSet<String>>> {
    if entry.map_or(Ok(0), |entry| store::blob_size(snapshot, entry.hash))? > LARGEST_COMPARED {
        return Ok(None);
    }
    let bytes = files::entry_bytes(snapshot, entry)?;
    let essence = |line: &[u8]| line.chars().filter(|it| it.is_alphanumeric()).collect::<String>();
    let lines = bytes.lines().map(essence).filter(|line| !line.is_empty());
    Ok((!text::is_binary(&bytes)).then(|| lines.collect()))
}
