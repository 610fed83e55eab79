//! Getting removed rows out of the database's file. redb leaves them in its free pages, and
//! compaction moves pages without wiping any, so the live rows are copied to a new file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use redb::{
    CompactionMode, ReadTransaction, ReadableDatabase, ReadableTable, TableHandle, WriteTransaction,
};

use super::folders::{Standing, unless_missing};
use super::migration::OLD_FORMAT_PREFIX;
use super::salvage::{DAMAGED_PREFIX, DRAFT};
use super::snapshot::definition;
use super::{DATABASE, Store, builder, spare};
use crate::platform;

/// What the new file may need besides the size of the old one.
const SLACK_BYTES: u64 = 1 << 20;

/// Replaces the database with one that holds only its present rows, and deletes the copies that
/// repairs and migrations have left. Other processes follow at their next read. Returns false, having replaced
/// nothing, if the disk has no room for the new file.
pub fn renew_database(store: &Store) -> Result<bool> {
    let _writer = store.write()?;
    let dir = store.dir();
    let draft = dir.join(DRAFT);
    unless_missing(fs::remove_file(&draft))?;
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        let starts_with = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if starts_with(DAMAGED_PREFIX) || starts_with(OLD_FORMAT_PREFIX) {
            store.folders.remove(Path::new(&name))?;
        }
    }
    let size = platform::disk_use(&fs::metadata(dir.join(DATABASE))?);
    if platform::space(dir)?.free < size + SLACK_BYTES {
        return Ok(false);
    }
    if let Err(error) = copy_rows(store, &draft) {
        let _ = fs::remove_file(&draft);
        return Err(error).with_context(|| format!("cannot write {}", draft.display()));
    }
    // A spare that held another file than the project's would be taken for the true history.
    if store.folders.standing() == Standing::Linked {
        spare::drop_spare(&store.folders)?;
    }
    fs::rename(draft, dir.join(DATABASE))?;
    platform::Dir::open(dir)?.sync()?;
    Ok(true)
}

fn copy_rows(store: &Store, draft: &Path) -> Result<()> {
    platform::private_file().write(true).create_new(true).open(draft)?;
    let old = store.handles()?.reader.begin_read()?;
    let mut new = builder().create(draft)?;
    let transaction = new.begin_write()?;
    copy_tables(&old, &transaction)?;
    transaction.commit()?;
    new.compact(CompactionMode::Maximum)?;
    Ok(new.close()?)
}

/// Returns the names of the tables in which some key or value holds these bytes.
pub fn tables_holding(store: &Store, bytes: &[u8]) -> Result<Vec<String>> {
    let finder = memchr::memmem::Finder::new(bytes);
    let snapshot = store.handles()?.reader.begin_read()?;
    let mut names = Vec::new();
    for handle in snapshot.list_tables()? {
        for row in snapshot.open_table(definition(handle.name()))?.iter()? {
            let (key, value) = row?;
            if finder.find(key.value()).or(finder.find(value.value())).is_some() {
                names.push(handle.name().to_owned());
                break;
            }
        }
    }
    Ok(names)
}

pub(super) fn copy_tables(from: &ReadTransaction, to: &WriteTransaction) -> Result<()> {
    for handle in from.list_tables()? {
        let mut table = to.open_table(definition(handle.name()))?;
        for row in from.open_table(definition(handle.name()))?.iter()? {
            let (key, value) = row?;
            table.insert(key.value(), value.value())?;
        }
    }
    Ok(())
}
