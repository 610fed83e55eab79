//! Checking the database against its own checksums, and saving the rows of one that fails them.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use redb::{
    DatabaseError, ReadTransaction, ReadableDatabase, ReadableTable, StorageError, TableHandle,
};

use super::audit::dispensable_tables;
use super::database::redb_builder;
use super::draft::swap_in_draft;
use super::handle::Store;
use super::layout::{DAMAGED_PREFIX, DATABASE, DRAFT};
use super::table::raw_definition;
use crate::model::{Error, ErrorKind, Hint, Time};
use crate::platform;

/// Checks every page of the database. Returns what is wrong with it, or `None` if it is sound.
pub fn check_database(store: &Store) -> Result<Option<String>> {
    match Store::while_locked(store.dirs(), || Ok(check_integrity(store)))? {
        Ok(()) => Ok(None),
        // The system refused, which says nothing about the file.
        Err(DatabaseError::Storage(StorageError::Io(error))) if error.raw_os_error().is_some() => {
            Err(error).with_context(|| format!("cannot check {}", store.dir().display()))
        }
        Err(error) => Ok(Some(format!("{DATABASE}: {error}"))),
    }
}

fn check_integrity(store: &Store) -> Result<(), DatabaseError> {
    // This takes a handle of its own, since only this way of opening is safe on a corrupt file.
    redb_builder().set_check_integrity_on_open(true).open(store.dir().join(DATABASE))?;
    Ok(())
}

/// Copies every row to a new database, and keeps the old one beside it.
///
/// It fails, changing nothing, if a table that the history cannot do without is not whole.
pub fn salvage_database(store: &Store) -> Result<()> {
    let _lock = store.lock()?;
    let dir = store.dir();
    let draft = dir.join(DRAFT);
    if let Err(error) = catch_corruption(|| copy_readable_tables(store, &draft)) {
        let _ = fs::remove_file(&draft);
        let message = "the history's database cannot be saved";
        let hint = Hint::run("whydid reset", "sets it aside and starts afresh");
        return Err(Error::new(ErrorKind::Damaged, message).hint(hint).caused_by(error).into());
    }
    let kept = dir.join(format!("{DAMAGED_PREFIX}{}.redb", Time::now().0));
    fs::copy(dir.join(DATABASE), &kept)?;
    platform::private_file().write(true).open(&kept)?.sync_all()?;
    swap_in_draft(store.dirs(), dir)
}

/// Writes a database at `draft` with all the tables, but for dispensable ones that cannot be read.
fn copy_readable_tables(store: &Store, draft: &Path) -> Result<()> {
    platform::private_file().write(true).create(true).truncate(true).open(draft)?;
    let old = store.database.handles()?.reader.begin_read()?;
    let new = redb_builder().create(draft)?;
    let tx = new.begin_write()?;
    for handle in old.list_tables()? {
        let name = handle.name();
        let rows = match catch_corruption(|| read_raw_rows(&old, name)) {
            Err(_) if dispensable_tables().contains(&name) => continue,
            rows => rows.with_context(|| format!("its \"{name}\" table cannot be read"))?,
        };
        let mut table = tx.open_table(raw_definition(name))?;
        for (key, value) in &rows {
            table.insert(key.as_slice(), value.as_slice())?;
        }
    }
    tx.commit()?;
    Ok(new.close()?)
}

/// Returns the keys and values of a table, without decoding them.
fn read_raw_rows(tx: &ReadTransaction, name: &str) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let table = tx.open_table(raw_definition(name))?;
    let mut rows = Vec::new();
    for row in table.iter()? {
        let (key, value) = row?;
        rows.push((key.value().to_vec(), value.value().to_vec()));
    }
    Ok(rows)
}

/// Runs `action`, and turns a panic, which is how redb meets a corrupt page, into an error.
fn catch_corruption<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|_| Err(anyhow!("a page is corrupt")))
}
