//! Writes the planned entries to one repository's index, through git.

use anyhow::{Result, ensure};

use super::plan::{Content, IndexEdit, IndexPlan, NewEntry};
use super::replaced;
use crate::engine::project::Engine;
use crate::engine::record;
use crate::model::{ChangeId, IndexEntry};
use crate::store::{self, ReplacedEntry};
use crate::worktree::git::{self, Repository};

/// Makes a plan's edits of the index, after storing the entries that they replace under `change`.
pub(super) fn write_index(engine: &Engine, change: ChangeId, plan: &IndexPlan) -> Result<()> {
    let IndexPlan { repository, edits, .. } = plan;
    if edits.is_empty() {
        return Ok(());
    }
    ensure!(git::wait_for_index_lock(repository), "another git command has it locked");
    let mut rows = write_blobs(repository, edits)?;
    save_replaced(engine, change, edits, &mut rows)?;

    let paths: Vec<_> = edits.iter().map(|edit| &edit.path_in_repository).collect();
    let current = git::index_entries(repository, &paths)?;
    let mut entries = Vec::new();
    for (path, row) in paths.into_iter().zip(&rows) {
        ensure!(current.get(path) == row.before.as_ref(), "something else has just changed it");
        entries.push((path, row.after.as_ref()));
    }
    // Any entry shows how long this repository's ids are.
    let any_entry = rows.iter().find_map(|row| row.before.as_ref().or(row.after.as_ref()));
    git::update_index(repository, &entries, any_entry.map_or(0, |entry| entry.id.len()))
}

/// Gives git the contents of the new entries. It returns a row for each edit, with the old entry and
/// the new one.
fn write_blobs(repository: &Repository, edits: &[IndexEdit]) -> Result<Vec<ReplacedEntry>> {
    let mut new_blobs = Vec::new();
    for edit in edits {
        if let Some(NewEntry { content: Content::Blob(bytes), .. }) = &edit.after {
            new_blobs.push(bytes.as_slice());
        }
    }
    let mut new_ids = git::write_blobs(repository, &new_blobs)?.into_iter();
    let mut rows = Vec::new();
    for edit in edits {
        let mut after = None;
        if let Some(NewEntry { mode, content }) = &edit.after {
            let id = match content {
                Content::Existing(id) => id.clone(),
                Content::Blob(_) => new_ids.next().unwrap_or_default(),
                Content::Unfiltered(bytes) => {
                    git::write_filtered_blob(repository, &edit.path_in_repository, bytes)?
                }
            };
            after = Some(IndexEntry { mode: *mode, id });
        }
        let before = edit.before.as_ref().map(|old| old.entry.clone());
        rows.push(ReplacedEntry { path: edit.path.clone(), before, content: None, after });
    }
    Ok(rows)
}

/// Commits the rows to the history with the blob of each old entry, unless the user has had that
/// blob forgotten. It holds the engine's lock only for this.
fn save_replaced(
    engine: &Engine,
    change: ChangeId,
    edits: &[IndexEdit],
    rows: &mut [ReplacedEntry],
) -> Result<()> {
    let mut tx = record::begin(engine)?;
    for (row, edit) in rows.iter_mut().zip(edits) {
        if let Some(old) = &edit.before
            && !store::is_forgotten(tx.snapshot(), &old.blob)?
        {
            row.content = Some(store::put_blob(&tx.writer, &old.blob, None)?);
        }
    }
    replaced::add_entries(&mut tx.writer, change, rows)?;
    tx.commit()
}
