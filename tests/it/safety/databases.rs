//! SQLite databases in the project, closed, crashed and in use. The test's process is their server.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use whydid::engine::query;
use whydid::model::StateId;

use super::{assert_sound, present, traced};
use crate::support::{Project, Ran, paths_of, wait_until};

const DB: &str = "db.sqlite3";

fn connect(project: &Project) -> Connection {
    let connection = Connection::open(project.path(DB)).unwrap();
    connection.busy_timeout(Duration::from_secs(60)).unwrap();
    connection
}

/// A project with a closed database of ten rows, in its first snapshot.
fn with_database(journal_mode: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::bare();
    for (path, text) in files.iter() {
        project.write(path, text);
    }
    let connection = connect(&project);
    let schema = format!("PRAGMA journal_mode = {journal_mode}; CREATE TABLE t(id, body)");
    connection.execute_batch(&schema).unwrap();
    insert(&connection, 10);
    drop(connection);
    project.ok("init");
    project.ok("daemon stop");
    project
}

fn insert(connection: &Connection, rows: u32) {
    let numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)";
    let statement = format!("{numbers} INSERT INTO t(id, body) SELECT -i, zeroblob(300) FROM n");
    connection.execute(&statement, [rows]).unwrap();
}

/// Returns the number of rows in a database, which must be sound.
#[track_caller]
fn rows(connection: &Connection) -> i64 {
    let verdict: String =
        connection.query_one("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
    connection.query_one("SELECT count(*) FROM t", [], |row| row.get(0)).unwrap()
}

/// Ends a connection as a kill would, leaving its log.
fn crash(connection: Connection) {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
}

fn migrate(project: &Project) -> String {
    let migration =
        "ALTER TABLE t ADD COLUMN extra; CREATE INDEX by_id ON t(id); DELETE FROM t WHERE id < -4";
    connect(project).execute_batch(migration).unwrap();
    project.checkpoint()
}

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let names: BTreeSet<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.into_iter().filter(|name| name != ".whydid").collect()
}

/// Opens a copy of a recorded version of the database.
fn recorded(project: &Project, bytes: &[u8]) -> Connection {
    let copy = tempfile::NamedTempFile::new_in(&project.scratch).unwrap().keep().unwrap().1;
    fs::write(&copy, bytes).unwrap();
    Connection::open(copy).unwrap()
}

#[test]
fn an_ignored_databases_log_is_never_recorded_or_put_back() {
    let project = with_database("wal", &[(".gitignore", DB)]);
    let server = connect(&project);
    insert(&server, 5);
    project.write("app.py", "1\n");
    project.checkpoint();
    assert_eq!(project.recorded_paths(), [".gitignore", "app.py"]);
    drop(server);
    project.write("app.py", "2\n");
    let id = project.checkpoint();
    insert(&connect(&project), 500);
    project.ok(&format!("undo {id} --yes"));
    assert_eq!(names_in(&project.root), [".gitignore", "app.py", DB]);
    assert_eq!(rows(&connect(&project)), 515);
}

#[test]
fn side_files_are_told_by_their_database_or_their_content_and_not_by_name_alone() {
    let project = Project::unwatched(&[("my", "notes"), ("my-journal", "Dear diary")]);
    let server = Connection::open(project.path("store")).unwrap();
    server.execute_batch("PRAGMA journal_mode = wal; CREATE TABLE t(id, body)").unwrap();
    let other = Connection::open(project.path("cache")).unwrap();
    other.execute_batch("PRAGMA journal_mode = persist; CREATE TABLE t(id, body)").unwrap();
    project.checkpoint();
    assert_eq!(names_in(&project.root).len(), 7);
    assert_eq!(project.recorded_paths(), ["cache", "my", "my-journal", "store"]);
}

#[test]
fn recording_takes_in_the_log_and_leaves_nothing_behind() {
    let project = with_database("wal", &[]);
    assert_eq!(names_in(&project.root), [DB]);
    project.ok("daemon start");
    let server = connect(&project);
    insert(&server, 7);
    let newest = || {
        let history = project.engine().snapshot().unwrap();
        query::entry_bytes(
            &history,
            query::current_files(&history).slot(&DB.into()).unwrap().entry(),
        )
        .unwrap()
    };
    wait_until("the log's rows are recorded", || rows(&recorded(&project, &newest())) == 17);
    assert_eq!(paths_of(&project.json("checkpoint")[0]), [DB]);
    // Closing copies the log into the database, which is no edit.
    drop(server);
    assert!(project.ok("checkpoint").contains("Nothing new"));
    assert_eq!(fs::read(project.path(DB)).unwrap(), newest());
}

#[test]
fn an_unfinished_transaction_is_not_recorded() {
    for mode in ["wal", "delete"] {
        let project = with_database(mode, &[]);
        let server = connect(&project);
        insert(&server, 1);
        server.execute_batch("PRAGMA cache_size = 1; BEGIN; UPDATE t SET body = 1").unwrap();
        insert(&server, 2000);
        project.checkpoint();
        let shown = || project.command(&format!("show 1 {DB}")).output().unwrap().stdout;
        assert_eq!(rows(&recorded(&project, &shown())), 11, "{mode}");
        server.execute_batch("COMMIT").unwrap();
        project.checkpoint();
        assert_eq!(rows(&recorded(&project, &shown())), 2011, "{mode}");
    }
}

#[test]
fn a_closed_database_comes_back_byte_for_byte() {
    for mode in ["wal", "delete"] {
        let project = with_database(mode, &[]);
        let before = present(&project);
        let id = migrate(&project);
        let after = present(&project);
        project.ok(&format!("undo {id} --yes"));
        assert_eq!(present(&project).1, before.1, "{mode}");
        project.ok("undo --yes");
        assert_eq!(present(&project).1, after.1, "{mode}");
        assert_sound(&project, &[before, after]);
    }
}

#[test]
fn rows_that_a_killed_server_left_in_the_log_are_an_overlap() {
    let project = with_database("wal", &[]);
    let id = migrate(&project);
    let server = connect(&project);
    insert(&server, 300);
    crash(server);
    let refused = project.run(&format!("undo {id} --yes")).fails(3, DB);
    assert!(refused.stdout.contains("rows cannot be merged"), "{refused:?}");

    project.ok(&format!("undo {id} --yes --on-overlap whole"));
    assert_eq!(names_in(&project.root), [DB]);
    assert_eq!(rows(&connect(&project)), 10);
    project.ok("undo --yes");
    assert_eq!(rows(&connect(&project)), 304);
}

#[test]
fn a_live_server_sees_the_undo_and_loses_no_later_commit() {
    for mode in ["wal", "delete"] {
        let project = with_database(mode, &[]);
        let server = connect(&project);
        insert(&server, 5);
        let first = project.checkpoint();
        let second = migrate(&project);
        assert_eq!(rows(&server), 8);
        project.ok(&format!("undo {second} --yes"));
        assert_eq!(rows(&server), 15, "{mode}");
        assert!(project.ok("checkpoint").contains("Nothing new"), "{mode}");
        // SQLite's counters have moved on, which is no overlap.
        project.ok(&format!("undo {first} --yes"));
        insert(&server, 3);
        drop(server);
        assert_eq!(rows(&connect(&project)), 13, "{mode}");
    }
}

#[test]
fn a_database_that_stays_locked_is_left_and_named() {
    for mode in ["wal", "delete"] {
        let project = with_database(mode, &[("app.py", "old")]);
        project.write("app.py", "new");
        let undo = format!("undo {} --yes", migrate(&project));
        let server = connect(&project);
        server.execute_batch("BEGIN IMMEDIATE").unwrap();
        let ran = project.run(&undo).ok();
        assert!(ran.stderr.contains("db.sqlite3 is left alone") && ran.stderr.contains("locked"));
        assert!(ran.stdout.contains("Undid part of") && !ran.stdout.contains(DB), "{ran:?}");
        assert_eq!(project.read("app.py"), "old");
        project.run(&undo).fails(1, "locked");
        server.execute_batch("COMMIT").unwrap();
        assert_eq!(rows(&server), 4);
        let advised = ran.stderr.trim_end().split_once("then run: whydid ").unwrap().1;
        project.ok(&format!("{advised} --yes"));
        assert_eq!(rows(&server), 10);
    }
}

#[test]
fn an_open_database_is_not_deleted_and_a_closed_one_goes_with_its_log() {
    for mode in ["wal", "delete"] {
        let project = Project::unwatched(&[]);
        let server = connect(&project);
        server
            .execute_batch(&format!("PRAGMA journal_mode = {mode}; CREATE TABLE t(id, body)"))
            .unwrap();
        insert(&server, 20);
        project.checkpoint();
        assert!(project.ok("undo --dry-run").contains("db.sqlite3 is left alone"));
        project.run("undo --yes").fails(1, "another program has this database open");
        crash(server);
        project.ok("undo --yes");
        assert_eq!(names_in(&project.root), [""; 0], "{mode}");
        project.ok("undo --yes");
        assert_eq!(rows(&connect(&project)), 20);
    }
}

#[test]
fn a_deleted_database_never_comes_back_beside_a_stale_log() {
    let project = with_database("wal", &[]);
    let server = connect(&project);
    server.execute_batch("DROP TABLE t; CREATE TABLE other(x); VACUUM").unwrap();
    project.remove(DB);
    project.checkpoint();
    project.run("undo --yes").fails(1, "another program has this database open");
    crash(server);
    let log = fs::read(project.path("db.sqlite3-wal")).unwrap();
    let warning = project.run("undo --yes").ok().stderr;
    assert_eq!(names_in(&project.root), [DB]);
    assert_eq!(rows(&connect(&project)), 10);
    assert_eq!(fs::read(warning.trim_end().rsplit_once("which is now ").unwrap().1).unwrap(), log);
}

#[test]
fn a_server_that_still_has_the_deleted_database_open_is_named() {
    let project = with_database("wal", &[]);
    let server = connect(&project);
    assert_eq!(rows(&server), 10);
    for name in names_in(&project.root).iter() {
        project.remove(name);
    }
    assert!(
        project.run("undo --yes").ok().stderr.contains("has the old db.sqlite3 open; restart it")
    );
}

#[test]
fn a_reader_sees_the_undo_and_is_never_misled_by_an_old_counter() {
    let project = with_database("delete", &[]);
    let update = |body: u8| connect(&project).execute("UPDATE t SET id = ?1", [body]).unwrap();
    update(1);
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
    let reader = Connection::open_with_flags(project.path(DB), flags).unwrap();
    let newest =
        || reader.query_one("SELECT max(id) FROM t", [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(newest(), 1);
    project.ok("undo --yes");
    // With the old counter put back, this would bring it to the one that the reader knows.
    update(2);
    assert_eq!(newest(), 2);
}

#[test]
fn a_hard_linked_copy_of_a_closed_database_is_not_written() {
    let project = with_database("delete", &[]);
    migrate(&project);
    let backup = project.scratch.join("backup");
    fs::hard_link(project.path(DB), &backup).unwrap();
    project.ok("undo --yes");
    assert_eq!((rows(&connect(&project)), rows(&Connection::open(backup).unwrap())), (10, 4));
}

#[test]
fn a_ruined_database_is_restored() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(4096), |bytes| bytes[16..4200].fill(7), |bytes| bytes.clear()];
    for mode in ["wal", "delete"] {
        for damage in damages {
            let project = with_database(mode, &[]);
            let (_, sound) = present(&project);
            let mut bytes = fs::read(project.path(DB)).unwrap();
            damage(&mut bytes);
            project.write(DB, bytes);
            project.ok("undo --yes");
            assert_eq!(present(&project).1, sound, "{mode}");
        }
    }
}

#[test]
fn another_kind_of_database_is_not_replaced_while_it_is_open() {
    let project = Project::unwatched(&[]);
    project.write("data.duckdb", [0; 8192]);
    project.checkpoint();
    project.write("data.duckdb", [[0; 4096], [1; 4096]].concat());
    let handle = fs::File::options().append(true).open(project.path("data.duckdb")).unwrap();
    project.run("undo --yes").fails(1, "another program has this database open");
    drop(handle);
    project.ok("undo --yes");
    assert_eq!(fs::read(project.path("data.duckdb")).unwrap(), [0; 8192]);
}

#[test]
fn an_undo_that_is_killed_leaves_an_open_database_wholly_old_or_wholly_new() {
    needs!("strace");
    for (mode, call) in [("wal", "pwrite64"), ("delete", "pwrite64"), ("wal", "fdatasync")] {
        let mut outcomes = BTreeSet::new();
        for count in (1..).step_by(if call == "pwrite64" { 3 } else { 1 }) {
            let project = with_database(mode, &[]);
            let server = connect(&project);
            let id = migrate(&project);
            assert_eq!(rows(&server), 4);
            let options = format!("-e trace={call} -e inject={call}:signal=KILL:when={count}");
            let ran = Ran::from(&mut traced(&project, &options, &format!("undo {id} --yes")), b"");
            let is_undone = rows(&server) == 10;
            let newest = project.json("list -n 1").remove(0);
            assert_eq!(newest["kind"] == "undo", is_undone, "{mode} {call} {count}");
            assert!(is_undone || rows(&server) == 4 && newest["id"] == id.as_str());
            outcomes.insert(is_undone);
            if ran.code == 0 {
                break;
            }
        }
        assert_eq!(outcomes.len(), 2);
    }
}

/// The fixture's database was recorded apart from its log, which holds all but ten of its rows.
#[test]
fn a_log_that_was_recorded_by_itself_is_folded_into_its_database() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/recorded-log");
    let open = || {
        let project = Project::bare();
        Ran::from(project.program("cp").arg("-r").arg(&fixture).arg(".whydid"), b"").ok();
        project.ok("daemon stop");
        project
    };
    for (state, count) in [("s1", 10), ("s2", 30), ("s3", 60)] {
        let project = open();
        project.ok(&format!("restore {state} --yes"));
        assert_eq!(names_in(&project.root), [DB]);
        assert_eq!(rows(&connect(&project)), count);
    }
    let project = open();
    project.ok("restore s3 --yes");
    let only_the_log =
        query::change_of(&project.engine().snapshot().unwrap(), StateId(3)).unwrap().id;
    project.ok(&format!("undo {only_the_log} --yes"));
    assert_eq!(names_in(&project.root), [DB]);
    assert_eq!(rows(&connect(&project)), 30);
}

/// Undoes and restores at random while a server commits numbered rows without a pause.
fn race_a_server(operations: usize, journal_mode: &str, keeps_connection: bool) {
    let project = with_database(journal_mode, &[("app.py", "0")]);
    if keeps_connection {
        project.ok("daemon start");
    }
    let committed = AtomicI64::new(0);
    let is_over = AtomicBool::new(false);
    let mut written = 0;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut connection = connect(&project);
            while !is_over.load(SeqCst) {
                if !keeps_connection {
                    drop(connection);
                    connection = connect(&project);
                }
                let id = committed.load(SeqCst) + 1;
                connection.execute_batch("PRAGMA wal_autocheckpoint = 50").unwrap();
                connection
                    .execute("INSERT INTO t(id, body) VALUES (?1, zeroblob(100))", [id])
                    .unwrap();
                committed.store(id, SeqCst);
                std::thread::sleep(Duration::from_micros(500));
            }
        });
        let _ends_server = SetOnDrop(&is_over);
        let mut random = fastrand::Rng::with_seed(14);
        let mut changes = Vec::new();
        for round in 0..operations {
            let known = committed.load(SeqCst);
            wait_until("the server has written again", || committed.load(SeqCst) > known);
            project.write("app.py", round.to_string() + "!");
            changes.push(project.checkpoint());
            let target = &changes[random.usize(..changes.len())];
            let command = match random.u8(..3) {
                0 => format!("undo {target} --yes --on-overlap whole"),
                1 => format!("restore {target} --yes"),
                _ => format!("restore {target} --only {DB} --yes"),
            };
            let mut command = project.command(&format!("--json {command}"));
            let ran = Ran::from(command.stdin(Stdio::null()), b"").ok();
            let report = ran.json().remove(0);
            assert_eq!(report["left_alone"].as_array().unwrap().len(), 0, "{ran:?}");
            written += usize::from(report["files"].as_array().unwrap().contains(&DB.into()));
            rows(&connect(&project));
        }
    });
    project.ok("daemon stop");

    let ids_in = |connection: &Connection| {
        rows(connection);
        let mut query = connection.prepare("SELECT id FROM t WHERE id > 0").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect::<Vec<i64>>()
    };
    let mut found = BTreeSet::from_iter(ids_in(&connect(&project)));
    let history = project.engine().snapshot().unwrap();
    let mut versions = 0;
    for edit in
        query::edits_of(&history, &DB.into(), StateId::FIRST, whydid::store::Order::Ascending)
            .unwrap()
    {
        let bytes = query::entry_bytes(&history, edit.unwrap().1.after.entry()).unwrap();
        found.extend(ids_in(&recorded(&project, &bytes)));
        versions += 1;
    }
    let committed = committed.into_inner();
    println!("{written} of {operations} wrote the database; {committed} rows; {versions} versions");
    assert_eq!(Vec::from_iter((1..=committed).filter(|id| !found.contains(id))), [0; 0]);
    assert!(written * 10 >= operations * 8);
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn no_committed_row_is_lost_beside_a_busy_server() {
    race_a_server(15, "wal", true);
    race_a_server(15, "wal", false);
    race_a_server(15, "delete", false);
}

#[test]
#[ignore = "takes minutes"]
fn a_long_race_with_a_server() {
    race_a_server(200, "wal", true);
    race_a_server(200, "wal", false);
    race_a_server(200, "delete", false);
}
