//! Counts the space that files' versions take, for the history's budget.

use anyhow::Result;

use crate::model::{Edit, ProjectPath};
use crate::store::tables::{FIRST_SNAPSHOT, HEAVY_FILES};
use crate::store::{Order, Snapshot, Writer};

/// Stores the size that the store has after its first snapshot. The budget comes on top of that.
pub(super) fn set_first_snapshot_size(writer: &mut Writer, bytes: u64) -> Result<()> {
    writer.set(FIRST_SNAPSHOT, &bytes)
}

/// Returns the space that each modified file's new version has just taken.
pub(super) fn edit_costs(writer: &Writer, edits: &[Edit]) -> Vec<(ProjectPath, u64)> {
    edits
        .iter()
        .filter(|edit| edit.before.entry().is_some() && edit.after.entry().is_some())
        .map(|edit| (edit.path.clone(), edit_cost(writer, edit)))
        .collect()
}

/// Adds the space that an edit's new version has just taken to its file's total.
pub(super) fn charge_edit(writer: &mut Writer, edit: &Edit) -> Result<()> {
    let cost = edit_cost(writer, edit);
    if cost == 0 {
        return Ok(());
    }
    let total = writer.snapshot().get(HEAVY_FILES, &edit.path)?.unwrap_or(0);
    writer.put(HEAVY_FILES, &edit.path, &total.saturating_add(cost))
}

/// Returns the files that have a total, which are those with large versions.
pub fn heavy_files(snapshot: &Snapshot) -> Result<Vec<ProjectPath>> {
    let rows = snapshot.rows(HEAVY_FILES, .., Order::Ascending)?;
    rows.map(|row| row.map(|(path, _)| path)).collect()
}

/// Replaces a file's total. Zero takes the file off the list.
pub fn set_heavy_file_size(writer: &mut Writer, path: &ProjectPath, bytes: u64) -> Result<()> {
    if bytes == 0 {
        writer.remove(HEAVY_FILES, path);
        return Ok(());
    }
    writer.put(HEAVY_FILES, path, &bytes)
}

/// Returns the space that an edit's new version has just taken, or zero if that is little.
fn edit_cost(writer: &Writer, edit: &Edit) -> u64 {
    edit.after.entry().map_or(0, |entry| writer.cost_of(entry.hash))
}
