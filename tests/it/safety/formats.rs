//! A history in each released format opens whole.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde_json::{Value, json};
use whydid::engine::{query, rewind};
use whydid::model::{ContentHash, StateId};
use whydid::store::tables::CURSORS;
use whydid::store::{self, Order, Store};

use super::traced;
use crate::explaining::stand_ins::{self, ClaudeSession};
use crate::scripted_agent::outline;
use crate::support::{Project, Ran, chmod, files_at, noise, numbered_lines};

/// The first is checked by itself. The second is set only while a project's files are missing.
const MOMENTARY: [&str; 2] = ["journal", "lost at"];

/// No fixture has a row of these, which are newer than the release of format 1.
const UNRELEASED: [&str; 8] = [
    "earlier unfinished",
    "folder facts",
    "forgotten texts",
    "gone folders",
    "migrated to",
    "replaced index entries",
    "session routes",
    "turns dropped before",
];

pub(super) fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stores")
}

fn copy(project: &Project, from: &Path, to: &Path) {
    Ran::from(project.program("cp").arg("-R").arg(from).arg(to), b"").ok();
}

/// All that a history holds, in terms that do not depend on how it is stored.
fn describe(project: &Project) -> Value {
    let lines = |command: &str, fields: &[&str]| -> Vec<Vec<Value>> {
        let pick = |line: &Value| fields.iter().map(|field| line[field].clone()).collect();
        project.json(command).iter().map(pick).collect()
    };
    let changes = lines(
        "list --all",
        &["id", "kind", "time", "agent", "session", "prompt", "reply", "summary", "undone_by"],
    );
    let graph = lines("timeline", &["id", "parent", "branch", "milestone"]);
    let history = project.engine().snapshot().unwrap();
    let states =
        query::states_between(&history, StateId(0), query::get_head(&history).unwrap().state)
            .unwrap();
    let state = |id: StateId| {
        let files = files_at(&history, id).into_iter();
        let files = files.map(|(path, (kind, bytes))| {
            json!([path, kind, ContentHash::of(&bytes).to_string()]).to_string()
        });
        let test = query::test_at(&history, id).unwrap().map(|test| test.status);
        json!({ "id": id.0, "files": files.collect::<Vec<_>>(), "test": test })
    };
    json!({
        "changes": changes,
        "graph": graph,
        "sessions": lines("sessions", &["id", "agent"]),
        "states": states.map(|row| state(row.unwrap().id)).collect::<Vec<_>>(),
    })
}

#[test]
fn every_formats_fixture_opens_whole() {
    let now = Project::with(&[]).read(".whydid/format");
    assert!(fixtures().join(now.trim()).exists(), "this format has no fixture");
    for fixture in fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path()) {
        let project = Project::bare();
        copy(&project, &fixture.join("history"), &project.path(".whydid"));
        let mut empty = store::audit(&project.engine().snapshot().unwrap()).unwrap();
        empty.retain(|name, rows| {
            *rows == 0 && !MOMENTARY.contains(name) && !UNRELEASED.contains(name)
        });
        assert!(empty.is_empty(), "{} has no row in {:?}", fixture.display(), empty.keys());
        assert!(store::read_journal(&project.engine().snapshot().unwrap()).unwrap().is_some());
        let head = query::get_head(&project.engine().snapshot().unwrap()).unwrap().state;
        rewind::write_state(&project.engine(), head, &project.scratch.join("files")).unwrap();
        Ran::from(project.program("cp").args(["-a", "../files/.", "."]), b"").ok();

        let expected: Value =
            serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap();
        assert_eq!(describe(&project), expected);
        project.ok("verify");
        project.write("copy", "KEY=forgotten\n");
        assert_eq!(project.json("status")[0]["unprotected"][0]["path"], "copy");
        project.turn("aider", "later", "Carry on", || project.write("later", "x"));
        project.ok("resume --finish --yes");
        assert!(!project.path("late").exists(), "the journal's undo is not finished");
        project.ok("resume --finish --yes");
        assert_eq!(project.read("b"), "old");
        for command in ["restore good --yes", "undo --yes", "gc", "verify"] {
            project.ok(command);
        }
    }
}

/// Run it only for a format that is not released yet.
#[test]
#[ignore = "writes a fixture"]
fn write_this_formats_fixture() {
    needs!("git", "strace");
    let project = Project::bare();
    project.write("src/app.py", numbered_lines(60));
    project.write(".gitignore", "*.log\n");
    project.write("debug.log", "ignored");
    project.write("secret", "KEY=forgotten\n");
    for command in ["init -q", "add src", "commit -qm start"] {
        project.git(command);
    }
    project.ok("init");
    project.ok("daemon stop");
    project.turn("aider", "s1", "Add a script", || {
        project.write("run é.sh", "#!/bin/sh\n");
        chmod(&project.path("run é.sh"), 0o755);
        std::os::unix::fs::symlink("src/app.py", project.path("link")).unwrap();
    });
    project.ok("milestone 1 good");
    project.ok("test -- true");
    let say = |event: &str| {
        let input = json!({ "file_path": project.path("src/app.py") });
        let payload = json!({
            "hook_event_name": event, "session_id": "s2", "cwd": project.root, "prompt": "Edit it",
            "tool_name": "Edit", "tool_use_id": "t", "tool_input": input, "last_assistant_message": "Done",
        });
        project.hook("claude", &payload);
    };
    ["UserPromptSubmit", "PreToolUse"].into_iter().for_each(say);
    project.edit("src/app.py", "line 5\n", "fifth\n");
    ["PostToolUse", "Stop"].into_iter().for_each(say);
    project.write("in pieces", vec![0; 5 << 20]);
    project.edit("src/app.py", "line 50\n", "fiftieth\n");
    for command in
        ["checkpoint -m 'By hand'", "undo 2 --yes", "fork good other --yes", "forget secret --yes"]
    {
        project.ok(command);
    }
    project.git("checkout -qb side");
    project.write("src/side.py", "x\n");
    for command in ["add src", "commit -qm side"] {
        project.git(command);
    }
    project.checkpoint();
    project.git("checkout -q main");
    project.checkpoint();
    project.ok("gc");
    fill_the_rarer_tables(&project);

    let expected = serde_json::to_string_pretty(&describe(&project)).unwrap();
    // This one dies before it has changed anything, and no command comes after it.
    let changes = project.json("list --all");
    let late = changes.iter().find(|change| change["prompt"] == "Prompt for late").unwrap();
    let undo = format!("undo {} --yes", late["id"].as_str().unwrap());
    Ran::from(&mut traced(&project, "-P late -e inject=renameat2:signal=KILL", &undo), b"");
    let fixture = fixtures().join(project.read(".whydid/format").trim());
    let _ = fs::remove_dir_all(&fixture);
    fs::create_dir_all(fixture.join("history")).unwrap();
    for name in ["config.json", "daemon", "format", "history.redb", "id", "journal", "packs"] {
        let path = project.path(".whydid").join(name);
        if path.exists() {
            copy(&project, &path, &fixture.join("history"));
        }
    }
    fs::write(fixture.join("expected.json"), expected + "\n").unwrap();
}

fn fill_the_rarer_tables(project: &Project) {
    // A transcript that is read late takes an edit over from the change that it was in.
    let session = ClaudeSession::on_plan("s3");
    session.writes(project, "late");
    let hidden = project.scratch.join("transcript");
    let transcript = session.transcript(project);
    session.writes_and_then(project, "later still", || {
        fs::rename(&transcript, &hidden).unwrap();
        project.checkpoint();
        fs::rename(&hidden, &transcript).unwrap();
    });

    project.ok("config ai.provider claude");
    stand_ins::install_stand_in(project, "claude");
    stand_ins::run(project, "summarize 1", &[]).ok();
    stand_ins::install(project, "claude", r#"echo '{"is_error": false, "result": "No."}'"#);
    stand_ins::run(project, "summarize 2", &[]);
    project.ok("config ai.provider off");

    Ran::from(project.program("mkfifo").arg("pipe"), b"").ok();
    for (a, b) in [(b"old".to_vec(), "old"), (noise(1, 130 << 10), "new")] {
        project.write("a", a);
        project.write("b", b);
        project.checkpoint();
    }
    Ran::from(&mut traced(project, "-P b -e inject=renameat2:signal=KILL", "undo --yes"), b"");
    project.ok("list");
}

#[test]
fn a_transcript_cursor_that_does_not_decode_is_worked_out_again() {
    let project = Project::unwatched(&[]);
    let session = ClaudeSession::on_plan("s1");
    session.writes(&project, "first");
    let garble = || {
        let store = Store::open(&project.engine().location().store_dirs).unwrap();
        let mut writer = store.write().unwrap();
        let (key, _) =
            writer.snapshot().rows(CURSORS, .., Order::Ascending).unwrap().next().unwrap().unwrap();
        // Too short for a cursor, and its second byte is no `Option`.
        writer.put(CURSORS.cast(), &key, &(7_u8, "hunter2hunter2")).unwrap();
        writer.commit().unwrap();
        assert!(store::audit(writer.snapshot()).is_err());
    };
    garble();
    session.writes(&project, "second");
    assert_eq!(outline(&project), ["Prompt for first | first", "Prompt for second | second"]);
    store::audit(&project.engine().snapshot().unwrap()).unwrap();

    // With its transcript gone, nothing would write over it.
    garble();
    fs::remove_file(session.transcript(&project)).unwrap();
    project.ok("forget --text hunter2hunter2 --yes");
    let database = fs::read(project.path(".whydid/history.redb")).unwrap();
    assert!(!database.contains_str("hunter2hunter2"));
}
