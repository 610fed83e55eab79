//! The log that a deleted database left, when bringing the database back fails. The log may hold the
//! only copy of some rows, so it either stays where it is, or the error says where it went.

use std::fs;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::with_fault;
use crate::support::{Project, Ran};

const DATABASE: &str = "db.sqlite3";
const LOG: &str = "db.sqlite3-wal";
const NOTHING_CHANGED: &str = "no file was changed";

/// Returns a project whose last change deleted a database, and the bytes of the log that is left.
fn with_stale_log() -> (Project, Vec<u8>) {
    let project = Project::bare();
    let schema = "PRAGMA journal_mode = wal; CREATE TABLE t(x); INSERT INTO t VALUES (1)";
    Connection::open(project.path(DATABASE)).unwrap().execute_batch(schema).unwrap();
    project.ok("init");
    project.ok("daemon stop");

    let server = Connection::open(project.path(DATABASE)).unwrap();
    server.execute_batch("INSERT INTO t VALUES (2)").unwrap();
    server.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(server);
    project.remove(DATABASE);
    project.checkpoint();
    let log = fs::read(project.path(LOG)).unwrap();
    assert!(!log.is_empty());
    (project, log)
}

/// Returns the bytes of the log at the place that a command named for it.
#[track_caller]
fn moved_log(ran: &Ran) -> Vec<u8> {
    let (_, rest) = ran.stderr.split_once("which is now ").expect(&ran.stderr);
    fs::read(rest.lines().next().unwrap()).unwrap()
}

#[test]
fn a_failed_write_says_where_the_log_went() {
    needs!("strace");
    let (project, log) = with_stale_log();
    let ran = with_fault(&project, "renameat2", "error=EIO", "undo --yes");
    assert!(ran.stderr.contains("cannot write db.sqlite3"), "{}", ran.stderr);
    assert!(!ran.stderr.contains(NOTHING_CHANGED), "{}", ran.stderr);
    assert!(!project.path(DATABASE).exists());
    assert_eq!(moved_log(&ran), log);

    project.ok("undo --yes");
    assert!(project.path(DATABASE).exists());
}

#[test]
fn whichever_sync_fails_the_log_stays_or_its_place_is_named() {
    needs!("strace");
    let mut stayed = 0;
    let mut named_in_error = 0;
    for nth in 1.. {
        let (project, log) = with_stale_log();
        let ran = with_fault(&project, "fdatasync", &format!("error=EIO:when={nth}"), "undo --yes");
        if project.path(LOG).exists() {
            assert_eq!(fs::read(project.path(LOG)).unwrap(), log);
            assert!(!project.path(DATABASE).exists());
            stayed += usize::from(ran.stderr.contains(NOTHING_CHANGED));
        } else {
            assert!(!ran.stderr.contains(NOTHING_CHANGED), "sync {nth}: {}", ran.stderr);
            assert_eq!(moved_log(&ran), log, "sync {nth}");
            named_in_error += usize::from(ran.stderr.contains("error:"));
        }
        if !fs::read_to_string(project.scratch.join("trace")).unwrap().contains("INJECTED") {
            break;
        }
    }
    assert!(stayed > 0, "no fault struck the commit of the journal");
    assert!(named_in_error > 0, "no fault struck after the log had moved");
}
