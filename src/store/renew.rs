//! Getting removed rows out of the database's file. redb leaves them in its free pages, and
//! compaction moves pages without wiping any, so the live rows are copied to a new file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use redb::{CompactionMode, ReadableDatabase, ReadableTable, TableHandle};

use super::database::redb_builder;
use super::dirs::ignore_not_found;
use super::draft::{copy_tables, swap_in_draft};
use super::handle::Store;
use super::layout::{DAMAGED_PREFIX, DATABASE, DRAFT, OLD_FORMAT_PREFIX};
use super::table::raw_definition;
use crate::platform;

/// The free space that the new file may need besides the size of the old one.
const SLACK_BYTES: u64 = 1 << 20;

/// Replaces the database with one that holds only its live rows, and deletes the copies that repairs
/// and migrations have left.
///
/// Returns false, having replaced nothing, if the disk has no room for the new file.
pub fn renew_database(store: &Store) -> Result<bool> {
    let _writer = store.write()?;
    let dir = store.dir();
    let draft = dir.join(DRAFT);
    ignore_not_found(fs::remove_file(&draft))?;
    remove_old_databases(store, dir)?;
    let size = platform::disk_usage(&fs::metadata(dir.join(DATABASE))?);
    if platform::disk_space(dir)?.free < size + SLACK_BYTES {
        return Ok(false);
    }
    if let Err(error) = write_compact_copy(store, &draft) {
        let _ = fs::remove_file(&draft);
        return Err(error).with_context(|| format!("cannot write {}", draft.display()));
    }
    swap_in_draft(store.dirs(), dir)?;
    Ok(true)
}

/// Deletes the databases in `dir` that repairs and migrations have replaced.
fn remove_old_databases(store: &Store, dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        let is_old_database = [DAMAGED_PREFIX, OLD_FORMAT_PREFIX]
            .iter()
            .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
        if is_old_database {
            store.dirs().remove(Path::new(&name))?;
        }
    }
    Ok(())
}

fn write_compact_copy(store: &Store, draft: &Path) -> Result<()> {
    platform::private_file().write(true).create_new(true).open(draft)?;
    let old = store.database.handles()?.reader.begin_read()?;
    let mut new = redb_builder().create(draft)?;
    let tx = new.begin_write()?;
    copy_tables(&old, &tx)?;
    tx.commit()?;
    new.compact(CompactionMode::Maximum)?;
    Ok(new.close()?)
}

/// Returns the names of the tables in which some key or value holds these bytes.
pub fn tables_holding(store: &Store, bytes: &[u8]) -> Result<Vec<String>> {
    let finder = memchr::memmem::Finder::new(bytes);
    let tx = store.database.handles()?.reader.begin_read()?;
    let mut names = Vec::new();
    for handle in tx.list_tables()? {
        for row in tx.open_table(raw_definition(handle.name()))?.iter()? {
            let (key, value) = row?;
            if finder.find(key.value()).is_some() || finder.find(value.value()).is_some() {
                names.push(handle.name().to_owned());
                break;
            }
        }
    }
    Ok(names)
}
