//! A database that fails its own checksums.

use std::fs;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};

use anyhow::{Context, Result, anyhow};
use redb::{ReadableDatabase, ReadableTable, StorageError, TableHandle};

use super::audit::dispensable_tables;
use super::folders::Standing;
use super::snapshot::definition;
use super::{DATABASE, Store, builder, spare};
use crate::model::Time;
use crate::platform;

/// The name under which a database is built that is to replace the present one.
pub(super) const DRAFT: &str = ".tmp-salvage";

/// Starts the name of a damaged database that a repair has replaced.
pub(super) const DAMAGED_PREFIX: &str = "damaged-";

pub const DAMAGE_HINT: &str = "hint: the history's database is damaged. `whydid verify --repair` \
     saves it if it can; otherwise `whydid reset` sets it aside and starts afresh";

/// Whether an error comes from a database that is corrupt or cut short.
pub fn is_database_damage(error: &anyhow::Error) -> bool {
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(error), ..)
        | (_, Some(redb::TableError::Storage(error)), _)
        | (.., Some(redb::TransactionError::Storage(error))) => match error {
            StorageError::Io(error) => error.kind() == std::io::ErrorKind::UnexpectedEof,
            error => matches!(error, StorageError::Corrupted(_)),
        },
        _ => false,
    }
}

/// redb checks a page only when asked to, and otherwise panics on one that is corrupt.
pub fn is_database_panic(panic: &PanicHookInfo) -> bool {
    panic.location().is_some_and(|place| place.file().contains("redb-"))
}

/// Says what is wrong with the database's checksums.
pub fn check_database(store: &Store) -> Result<Option<String>> {
    let check = || {
        // A handle of its own, since only this way of opening is safe on a corrupt file.
        let mut builder = builder();
        builder.set_check_integrity_on_open(true).open(store.dir().join(DATABASE))
    };
    match Store::while_locked(&store.folders, || Ok(check().map(drop)))? {
        Err(redb::DatabaseError::Storage(StorageError::Io(error)))
            if error.raw_os_error().is_some() =>
        {
            Err(error).with_context(|| format!("cannot check {}", store.dir().display()))
        }
        checked => Ok(checked.err().map(|error| format!("{DATABASE}: {error}"))),
    }
}

/// Copies every row to a new database, and keeps the old one beside it. It fails, changing
/// nothing, if a table that cannot be derived from others is not whole.
pub fn salvage_database(store: &Store) -> Result<()> {
    let (_lock, dir) = (store.lock()?, store.dir());
    let draft = dir.join(DRAFT);
    let copy = || {
        platform::private_file().write(true).create(true).truncate(true).open(&draft)?;
        let (old, new) = (store.handles()?.reader.begin_read()?, builder().create(&draft)?);
        let transaction = new.begin_write()?;
        for table in old.list_tables()? {
            let name = table.name();
            let read = || -> Result<Vec<_>> {
                let table = old.open_table(definition(name))?;
                let rows = table
                    .iter()?
                    .map(|row| row.map(|(k, v)| (k.value().to_vec(), v.value().to_vec())));
                Ok(rows.collect::<Result<_, _>>()?)
            };
            let rows = match unless_panic(read) {
                Err(_) if dispensable_tables().contains(&name) => continue,
                rows => rows.with_context(|| format!("its \"{name}\" table cannot be read"))?,
            };
            let mut table = transaction.open_table(definition(name))?;
            rows.iter()
                .try_for_each(|(key, value)| table.insert(&key[..], &value[..]).map(drop))?;
        }
        transaction.commit()?;
        Ok(new.close()?)
    };
    unless_panic(copy).map_err(|error| {
        let _ = fs::remove_file(&draft);
        anyhow!(
            "the history's database cannot be saved: {error:#}\n\
                 hint: `whydid reset` sets it aside and starts afresh"
        )
    })?;
    fs::copy(dir.join(DATABASE), dir.join(format!("{DAMAGED_PREFIX}{}.redb", Time::now().0)))?;
    if store.folders.standing() == Standing::Linked {
        spare::drop_spare(&store.folders)?;
    }
    fs::rename(draft, dir.join(DATABASE))?;
    Ok(platform::Dir::open(dir)?.sync()?)
}

fn unless_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|_| Err(anyhow!("a page is corrupt")))
}
