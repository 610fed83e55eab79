//! A SQLite database in the scratch copy never meets another version's log.

use rusqlite::Connection;

use super::*;

/// Passes if the database is sound and says "good". It then adds a row, and leaves that in the log.
const READ_AND_CRASH: &str = r#"
import os, sqlite3
db = sqlite3.connect("app.db", isolation_level=None)
rows = [row[0] for row in db.execute("select value from settings")]
db.execute("insert into settings values ('from a run')")
os._exit(9 if len(rows) != 1 else 0 if rows == ["good"] and "good" in open("value").read() else 1)
"#;

fn open(project: &Project) -> Connection {
    let database = Connection::open(project.path("app.db")).unwrap();
    database.pragma_update(None, "journal_mode", "wal").unwrap();
    database
}

fn project_with_database(ignored: &str) -> Project {
    let project = Project::bare();
    project.write(".gitignore", ignored);
    project.write("test.py", READ_AND_CRASH);
    project.write("value", "good");
    let schema = "create table settings (value); insert into settings values ('good')";
    open(&project).execute_batch(schema).unwrap();
    project.ok("init");
    project
}

#[track_caller]
fn assert_blames(project: &Project, id: &str) {
    let runs = bisect(project, "", "python3 test.py").blames(id).runs;
    assert!(runs.iter().all(|run| run["status"] != 9), "{runs:#?}");
}

#[test]
fn a_recorded_database_gets_neither_todays_log_nor_an_earlier_runs() {
    needs!("python3");
    let project = project_with_database("*-wal\n*-shm\n");
    let ids = turns(&project, 8, |number| {
        if number == 3 {
            open(&project).execute("update settings set value = 'evil'", []).unwrap();
        }
    });
    let server = open(&project);
    server.execute("update settings set value = 'worse'", []).unwrap();
    assert!(project.path("app.db-wal").exists());
    assert_blames(&project, &ids[3]);
}

#[test]
fn an_ignored_database_gets_todays_log() {
    needs!("python3");
    let project = project_with_database("app.db*\n");
    open(&project).execute("update settings set value = 'outdated'", []).unwrap();
    let server = open(&project);
    server.execute("update settings set value = 'good'", []).unwrap();
    let ids = turns(&project, 8, |number| {
        if number == 3 {
            project.write("value", "evil");
        }
    });
    assert_blames(&project, &ids[3]);
}
