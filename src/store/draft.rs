//! Replacing the database with a draft that was built beside it, as a migration, a repair and a
//! renewal each do.

use std::fs;
use std::path::Path;

use anyhow::Result;
use redb::{ReadTransaction, ReadableTable, TableHandle, WriteTransaction};

use super::dirs::{Standing, StoreDirs};
use super::layout::{DATABASE, DRAFT};
use super::spare;
use super::table::raw_definition;
use crate::platform::Dir;

/// Copies every row of every table, without decoding any.
pub(super) fn copy_tables(from: &ReadTransaction, to: &WriteTransaction) -> Result<()> {
    for handle in from.list_tables()? {
        let definition = raw_definition(handle.name());
        let mut table = to.open_table(definition)?;
        for row in from.open_table(definition)?.iter()? {
            let (key, value) = row?;
            table.insert(key.value(), value.value())?;
        }
    }
    Ok(())
}

/// Puts the finished draft in `dir` in the database's place, atomically and durably. The caller holds
/// the lock. Other processes follow at their next read.
pub(super) fn swap_in_draft(dirs: &StoreDirs, dir: &Path) -> Result<()> {
    // A spare that held another file than the project's would be taken for the true history.
    if dirs.standing() == Standing::Linked {
        spare::drop_spare(dirs)?;
    }
    fs::rename(dir.join(DRAFT), dir.join(DATABASE))?;
    Ok(Dir::open(dir)?.sync()?)
}
