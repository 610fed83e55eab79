//! Bringing a history of an older format up to this one.
//!
//! The new database is written beside the old, checked, and put in its place by one rename. The
//! format file follows. So a migration that is killed is either done again from the old database,
//! or only lacks that last step; and the old database stays, as `format-N.redb`, until the
//! database is next renewed, by `forget` or `gc --older-than`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use redb::{ReadableDatabase, ReadableTable, WriteTransaction};

use super::folders::{Folders, Standing, unless_missing};
use super::fresh_copy::copy_tables;
use super::lock::Lock;
use super::salvage::DRAFT;
use super::snapshot::{Snapshot, definition};
use super::tables::MIGRATED_TO;
use super::{DATABASE, Handles, audit, builder, format, spare};
use crate::platform::{self, Dir};

/// Starts the name of a database that a migration has replaced.
pub(super) const OLD_FORMAT_PREFIX: &str = "format-";

/// Rewrites the rows of one format, in a copy of the database, as those of the next. It declares the
/// old types that it reads for itself, since those in `model` have moved on.
pub(super) type Migration = fn(&WriteTransaction) -> Result<()>;

/// The migration from format 1 comes first. Each that is added raises [`format::VERSION`].
pub(super) const MIGRATIONS: &[Migration] = &[];

/// Migrates the history, if it has an older format than `migrations` lead to.
pub(super) fn migrate(folders: &Folders, migrations: &[Migration]) -> Result<()> {
    let newest = migrations.len() as u64 + 1;
    let is_older = || format::version(folders.current()).is_ok_and(|it| (1..newest).contains(&it));
    if !is_older() {
        return Ok(());
    }
    let _lock = Lock::acquire(folders, false)?;
    // Another process may have done it meanwhile.
    if !is_older() {
        return Ok(());
    }
    let dir = folders.current();
    format::refuse_symlinks(dir)?;
    let from = format::version(dir)?;
    let replace = || {
        // A migration that was killed after its rename has left the rows ahead of the format file.
        let reached = read(folders, &dir.join(DATABASE))?.cell(MIGRATED_TO)?.unwrap_or(0).max(from);
        if reached < newest {
            write_draft(folders, &migrations[reached as usize - 1..], newest)?;
            swap_in_draft(folders, reached)?;
        }
        format::set_version(dir, newest.max(reached))
    };
    replace().with_context(|| {
        format!("cannot bring the history in {} from format {from} to {newest}", dir.display())
    })
}

fn read(folders: &Folders, database: &Path) -> Result<Snapshot> {
    Snapshot::new(
        folders.clone().into(),
        Handles::of_file(database)?.into(),
        crate::model::Clock::system(),
    )
}

/// Writes the migrated database under the draft's name, and checks it.
fn write_draft(folders: &Folders, migrations: &[Migration], newest: u64) -> Result<()> {
    let dir = folders.current();
    let draft = dir.join(DRAFT);
    unless_missing(fs::remove_file(&draft))?;
    let write = || {
        platform::private_file().write(true).create_new(true).open(&draft)?;
        let handles = Handles::of_file(&dir.join(DATABASE))?;
        let old = handles.reader.begin_read()?;
        let new = builder().create(&draft)?;
        let transaction = new.begin_write()?;
        copy_tables(&old, &transaction)?;
        for migration in migrations {
            migration(&transaction)?;
        }
        transaction
            .open_table(definition(MIGRATED_TO.table.name))?
            .insert(MIGRATED_TO.name.as_bytes(), &*postcard::to_stdvec(&newest)?)?;
        transaction.commit()?;
        new.close()?;

        let counts = audit::audit(&read(folders, &draft)?)?;
        // Rows change their shape, but no state and no change may be lost on the way.
        for name in [super::tables::STATES.name, super::tables::CHANGES.name] {
            let before = match old.open_table(definition(name)) {
                Ok(table) => table.iter()?.count(),
                Err(_) => 0,
            };
            ensure!(counts.get(name) == Some(&before), "the \"{name}\" table has lost rows");
        }
        Ok(())
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn swap_in_draft(folders: &Folders, old_format: u64) -> Result<()> {
    let dir = folders.current();
    let kept = dir.join(format!("{OLD_FORMAT_PREFIX}{old_format}.redb"));
    fs::copy(dir.join(DATABASE), &kept)?;
    platform::private_file().write(true).open(&kept)?.sync_all()?;
    // A spare that held another file than the project's would be taken for the true history.
    if folders.standing() == Standing::Linked {
        spare::drop_spare(folders)?;
    }
    fs::rename(dir.join(DRAFT), dir.join(DATABASE))?;
    Ok(Dir::open(dir)?.sync()?)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::model::StateId;
    use crate::store::{Store, tables};

    /// Names the store that this test binary is to migrate, when a test runs it again under `strace`.
    const CHILD_VARIABLE: &str = "WHYDID_TEST_MIGRATE";

    /// Not idempotent, so that a migration which ran twice would show.
    fn count_up(transaction: &WriteTransaction) -> Result<()> {
        let mut milestones = transaction.open_table(definition(tables::MILESTONES.name))?;
        let old: u64 = postcard::from_bytes(milestones.get(&b"good"[..])?.unwrap().value())?;
        milestones.insert(&b"good"[..], &*postcard::to_stdvec(&(old + 1))?)?;
        Ok(())
    }

    fn folders_in(root: &Path) -> Folders {
        Folders { own: root.join(".whydid"), spare: root.join("spare") }
    }

    fn store_of_format_1(root: &Path) -> Folders {
        let folders = folders_in(root);
        let store = Store::create(&folders).unwrap();
        let mut writer = store.write().unwrap();
        writer.put(tables::MILESTONES, &"good".into(), &StateId(10)).unwrap();
        writer.commit().unwrap();
        format::set_version(&folders.own, 1).unwrap();
        folders
    }

    fn milestone_in(folders: &Folders, database: &str) -> u64 {
        let snapshot = read(folders, &folders.own.join(database)).unwrap();
        snapshot.get(tables::MILESTONES, &"good".into()).unwrap().unwrap().0
    }

    #[test]
    fn each_migration_runs_once_and_the_old_database_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let folders = store_of_format_1(root.path());
        for _ in 0..2 {
            migrate(&folders, &[count_up, count_up]).unwrap();
        }
        assert_eq!(format::version(&folders.own).unwrap(), 3);
        assert_eq!([DATABASE, "format-1.redb"].map(|name| milestone_in(&folders, name)), [12, 10]);
        migrate(&folders, &[count_up, count_up, count_up]).unwrap();
        assert_eq!(milestone_in(&folders, DATABASE), 13);
    }

    #[test]
    fn a_migration_that_fails_or_leaves_a_bad_row_changes_nothing() {
        let leaves_a_bad_row: Migration = |transaction| {
            let mut turns = transaction.open_table(definition(tables::TURNS.name))?;
            Ok(turns.insert(&[0; 8][..], &[1][..]).map(drop)?)
        };
        for (migration, cause) in [(leaves_a_bad_row, "\"turns\""), (|_| anyhow::bail!("no"), "no")]
        {
            let root = tempfile::tempdir().unwrap();
            let folders = store_of_format_1(root.path());
            let error = migrate(&folders, &[count_up, migration]).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert_eq!(format::version(&folders.own).unwrap(), 1);
            assert_eq!(milestone_in(&folders, DATABASE), 10);
            assert!(!folders.own.join(DRAFT).exists());
        }
    }

    #[test]
    fn a_migration_that_is_killed_at_any_write_is_finished_by_the_next() {
        if let Some(root) = std::env::var_os(CHILD_VARIABLE) {
            return migrate(&folders_in(root.as_ref()), &[count_up]).unwrap();
        }
        if which::which("strace").is_err() {
            assert!(std::env::var_os("WHYDID_REQUIRE_TOOLCHAINS").is_none(), "strace is missing");
            return eprintln!("SKIPPED: strace is missing");
        }
        let mut kills = 0;
        for call in
            ["pwrite64", "write", "fdatasync", "fsync", "/^rename", "/^unlink", "copy_file_range"]
        {
            for count in 1.. {
                let root = tempfile::tempdir().unwrap();
                let folders = store_of_format_1(root.path());
                let mut strace = Command::new("strace");
                strace.args(["-f", "-qq", "-o"]).arg(root.path().join("trace"));
                strace.args(["-e", &format!("inject={call}:signal=KILL:when={count}")]);
                strace.arg(std::env::current_exe().unwrap()).arg("a_migration_that_is_killed");
                let survived =
                    strace.env(CHILD_VARIABLE, root.path()).output().unwrap().status.success();
                migrate(&folders, &[count_up]).unwrap();
                assert_eq!(format::version(&folders.own).unwrap(), 2, "{call} {count}");
                let found = [DATABASE, "format-1.redb"].map(|name| milestone_in(&folders, name));
                assert_eq!(found, [11, 10], "{call} {count}");
                if survived {
                    break;
                }
                kills += 1;
                assert!(count < 500, "the child never survives");
            }
        }
        assert!(kills > 20, "{kills}");
    }
}
