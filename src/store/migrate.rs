//! Bringing a history of an older format up to this one.
//!
//! The new database is written beside the old, checked, and put in its place by one rename. The
//! format file follows. So a migration that is killed is either done again from the old database,
//! or only lacks that last step; and the old database stays, as `format-N.redb`, until the
//! database is next renewed, by `forget` or `gc --older-than`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use redb::{ReadableDatabase, ReadableTable};

use super::audit::audit;
use super::database::{Handles, redb_builder};
use super::dirs::{StoreDirs, ignore_not_found};
use super::draft::{copy_tables, swap_in_draft};
use super::format;
use super::layout::{DATABASE, DRAFT, OLD_FORMAT_PREFIX};
use super::lock::Lock;
use super::migrations::Migration;
use super::snapshot::Snapshot;
use super::table::raw_definition;
use super::tables::{CHANGES, MIGRATED_TO, STATES};
use crate::model::Clock;
use crate::platform;

/// Migrates the history, if it has an older format than `migrations` lead to.
pub(super) fn migrate(dirs: &StoreDirs, migrations: &[Migration]) -> Result<()> {
    let newest = migrations.len() as u64 + 1;
    if !is_older_than(dirs, newest) {
        return Ok(());
    }
    let _lock = Lock::acquire(dirs)?;
    // Another process may have migrated it meanwhile.
    if !is_older_than(dirs, newest) {
        return Ok(());
    }
    let dir = dirs.current();
    format::refuse_symlinks(dir)?;
    let from = format::version(dir)?;
    migrate_locked(dirs, dir, migrations, from).with_context(|| {
        format!("cannot bring the history in {} from format {from} to {newest}", dir.display())
    })
}

fn is_older_than(dirs: &StoreDirs, newest: u64) -> bool {
    format::version(dirs.current()).is_ok_and(|version| (1..newest).contains(&version))
}

/// Migrates the database in `dir`, and then its format file, which says `from`.
fn migrate_locked(dirs: &StoreDirs, dir: &Path, migrations: &[Migration], from: u64) -> Result<()> {
    let newest = migrations.len() as u64 + 1;
    // A migration that was killed after its rename has left the rows ahead of the format file.
    let migrated_to = snapshot_of(dirs, &dir.join(DATABASE))?.cell(MIGRATED_TO)?;
    let reached = migrated_to.unwrap_or(0).max(from);
    if reached < newest {
        let draft = dir.join(DRAFT);
        ignore_not_found(fs::remove_file(&draft))?;
        if let Err(error) = write_draft(dirs, dir, &migrations[reached as usize - 1..], newest) {
            let _ = fs::remove_file(&draft);
            return Err(error);
        }
        keep_old_database(dir, reached)?;
        swap_in_draft(dirs, dir)?;
    }
    format::set_version(dir, newest.max(reached))
}

/// Takes a snapshot of a database file, whatever its format.
fn snapshot_of(dirs: &StoreDirs, database: &Path) -> Result<Snapshot> {
    Snapshot::new(dirs.clone().into(), Handles::open(database)?.into(), Clock::system())
}

/// Writes the migrated database into `dir` as the draft, and checks it.
fn write_draft(dirs: &StoreDirs, dir: &Path, migrations: &[Migration], newest: u64) -> Result<()> {
    let draft = dir.join(DRAFT);
    platform::private_file().write(true).create_new(true).open(&draft)?;
    let handles = Handles::open(&dir.join(DATABASE))?;
    let old = handles.reader.begin_read()?;
    let new = redb_builder().create(&draft)?;
    let tx = new.begin_write()?;
    copy_tables(&old, &tx)?;
    for migration in migrations {
        migration(&tx)?;
    }
    tx.open_table(raw_definition(MIGRATED_TO.table.name))?
        .insert(MIGRATED_TO.name.as_bytes(), postcard::to_stdvec(&newest)?.as_slice())?;
    tx.commit()?;
    new.close()?;

    let new_counts = audit(&snapshot_of(dirs, &draft)?)?;
    // Rows change their shape, but no state and no change may be lost on the way.
    for name in [STATES.name, CHANGES.name] {
        let old_count = match old.open_table(raw_definition(name)) {
            Ok(table) => table.iter()?.count(),
            Err(_) => 0,
        };
        ensure!(new_counts.get(name) == Some(&old_count), "the \"{name}\" table has lost rows");
    }
    Ok(())
}

/// Makes a durable copy of the database in `dir`, named after its format.
fn keep_old_database(dir: &Path, old_format: u64) -> Result<()> {
    let copy = dir.join(format!("{OLD_FORMAT_PREFIX}{old_format}.redb"));
    fs::copy(dir.join(DATABASE), &copy)?;
    platform::private_file().write(true).open(&copy)?.sync_all()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use redb::WriteTransaction;

    use super::*;
    use crate::model::StateId;
    use crate::store::{Store, tables};

    /// Names the store that this test binary is to migrate, when a test runs it again under `strace`.
    const CHILD_VARIABLE: &str = "WHYDID_TEST_MIGRATE";

    /// Adds one to a milestone. That is not idempotent, so that a migration which ran twice would show.
    fn count_up(tx: &WriteTransaction) -> Result<()> {
        let mut milestones = tx.open_table(raw_definition(tables::MILESTONES.name))?;
        let old: u64 = postcard::from_bytes(milestones.get(&b"good"[..])?.unwrap().value())?;
        milestones.insert(&b"good"[..], &*postcard::to_stdvec(&(old + 1))?)?;
        Ok(())
    }

    fn dirs_in(root: &Path) -> StoreDirs {
        StoreDirs { own: root.join(".whydid"), spare: root.join("spare") }
    }

    fn store_of_format_1(root: &Path) -> StoreDirs {
        let dirs = dirs_in(root);
        let store = Store::create(&dirs).unwrap();
        let mut writer = store.write().unwrap();
        writer.put(tables::MILESTONES, &"good".into(), &StateId(10)).unwrap();
        writer.commit().unwrap();
        format::set_version(&dirs.own, 1).unwrap();
        dirs
    }

    fn milestone_in(dirs: &StoreDirs, database: &str) -> u64 {
        let snapshot = snapshot_of(dirs, &dirs.own.join(database)).unwrap();
        let StateId(number) = snapshot.get(tables::MILESTONES, &"good".into()).unwrap().unwrap();
        number
    }

    #[test]
    fn each_migration_runs_once_and_the_old_database_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let dirs = store_of_format_1(root.path());
        for _ in 0..2 {
            migrate(&dirs, &[count_up, count_up]).unwrap();
        }
        assert_eq!(format::version(&dirs.own).unwrap(), 3);
        assert_eq!([DATABASE, "format-1.redb"].map(|name| milestone_in(&dirs, name)), [12, 10]);
        migrate(&dirs, &[count_up, count_up, count_up]).unwrap();
        assert_eq!(milestone_in(&dirs, DATABASE), 13);
    }

    #[test]
    fn a_migration_that_fails_or_leaves_a_bad_row_changes_nothing() {
        let leaves_a_bad_row: Migration = |tx| {
            let mut turns = tx.open_table(raw_definition(tables::TURNS.name))?;
            Ok(turns.insert(&[0; 8][..], &[1][..]).map(drop)?)
        };
        for (migration, cause) in [(leaves_a_bad_row, "\"turns\""), (|_| anyhow::bail!("no"), "no")]
        {
            let root = tempfile::tempdir().unwrap();
            let dirs = store_of_format_1(root.path());
            let error = migrate(&dirs, &[count_up, migration]).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert_eq!(format::version(&dirs.own).unwrap(), 1);
            assert_eq!(milestone_in(&dirs, DATABASE), 10);
            assert!(!dirs.own.join(DRAFT).exists());
        }
    }

    #[test]
    fn a_migration_that_is_killed_at_any_write_is_finished_by_the_next() {
        if let Some(root) = std::env::var_os(CHILD_VARIABLE) {
            return migrate(&dirs_in(root.as_ref()), &[count_up]).unwrap();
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
                let dirs = store_of_format_1(root.path());
                let mut strace = Command::new("strace");
                strace.args(["-f", "-qq", "-o"]).arg(root.path().join("trace"));
                strace.args(["-e", &format!("inject={call}:signal=KILL:when={count}")]);
                strace.arg(std::env::current_exe().unwrap()).arg("a_migration_that_is_killed");
                let survived =
                    strace.env(CHILD_VARIABLE, root.path()).output().unwrap().status.success();
                migrate(&dirs, &[count_up]).unwrap();
                assert_eq!(format::version(&dirs.own).unwrap(), 2, "{call} {count}");
                let found = [DATABASE, "format-1.redb"].map(|name| milestone_in(&dirs, name));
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
