//! Frees the space of the contents that nothing in the history names.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::state_rows;
use crate::engine::project::Engine;
use crate::engine::record::{self, Transaction};
use crate::engine::{query, rewind};
use crate::model::{Error, ErrorKind, Hint, ProjectPath};
use crate::store::{self, Order, tables};

/// Drops the unneeded contents, rewrites each pack of which more than `tolerated_waste` percent is
/// then waste, and compacts the database. It returns false if the disk had no room to finish.
pub(super) fn shrink(engine: &Engine, tolerated_waste: u64) -> Result<bool> {
    drop_unneeded_contents(&mut record::begin(engine)?)?;
    let is_finished = store::repack(&engine.store, tolerated_waste)?;
    if is_finished {
        store::compact(&engine.store)?;
    }
    Ok(is_finished)
}

/// Returns the error for bytes that were to be forgotten, and are still in the store's files.
pub(super) fn no_room_error() -> Error {
    let message = "the disk is too full to rewrite the history, so the bytes are still in it";
    Error::new(ErrorKind::Failed, message).hint(Hint::advice(
        "free as much room as the history's database takes, and 100 MB more, then run this again",
    ))
}

/// Takes the contents that nothing names out of the index, and commits. It also measures again the
/// space that each heavy file's remaining versions take.
///
/// Every file of every state is either in the current tree or on one side of an edit, so the
/// manifests need not be decoded.
fn drop_unneeded_contents(tx: &mut Transaction) -> Result<()> {
    let snapshot = tx.snapshot();
    let mut heavy_sizes: BTreeMap<ProjectPath, u64> =
        record::heavy_files(snapshot)?.into_iter().map(|path| (path, 0)).collect();
    let mut needed = HashSet::new();
    for state in query::all_states(snapshot)? {
        for edit in state?.edits {
            if let Some(size) = heavy_sizes.get_mut(&edit.path)
                && let Some(entry) = edit.after.entry()
                && !needed.contains(&entry.hash)
            {
                *size += store::stored_size(snapshot, entry.hash)?;
            }
            needed.extend(state_rows::hashes_of(&edit));
        }
    }
    for row in query::dir_rows(snapshot)? {
        let (_, dir) = row?;
        let entries = dir.items.iter().filter_map(|item| item.seen.slot().entry());
        needed.extend(entries.map(|entry| entry.hash));
    }
    for row in snapshot.rows(tables::MANIFESTS, .., Order::Ascending)? {
        let (_, manifest) = row?;
        needed.insert(manifest);
    }
    for unfinished in query::all_unfinished(snapshot)? {
        needed.extend(unfinished.rest.steps.iter().flat_map(|step| step.hashes()));
    }
    needed.extend(rewind::tidy_index_entries(tx)?);

    store::retain_blobs(&mut tx.writer, needed)?;
    for (path, size) in heavy_sizes {
        record::set_heavy_file_size(&mut tx.writer, &path, size)?;
    }
    tx.commit()
}
