//! A history in each released format opens whole.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whydid::model::{ContentHash, StateId};

use crate::support::{Project, Ran, chmod, files_at, numbered_lines};

fn fixtures() -> PathBuf {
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
        &["id", "kind", "time", "agent", "session", "prompt", "reply", "undone_by"],
    );
    let graph = lines("timeline", &["id", "parent", "branch", "milestone"]);
    let history = project.engine().history().unwrap();
    let states = history.states_between(StateId(0), history.head().unwrap().state).unwrap();
    let state = |id: StateId| {
        let files = files_at(&history, id).into_iter();
        let files = files.map(|(path, (kind, bytes))| {
            json!([path, kind, ContentHash::of(&bytes).to_string()]).to_string()
        });
        let test = history.test_at(id).unwrap().map(|test| test.status);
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
        let head = project.engine().history().unwrap().head().unwrap().state;
        project.engine().write_state(head, &project.scratch.join("files")).unwrap();
        Ran::from(project.program("cp").args(["-a", "../files/.", "."]), b"").ok();

        let expected: Value =
            serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap();
        assert_eq!(describe(&project), expected);
        project.ok("verify");
        project.write("copy", "KEY=forgotten\n");
        assert_eq!(project.json("status")[0]["unprotected"][0]["path"], "copy");
        project.turn("aider", "later", "Carry on", || project.write("later", "x"));
        for command in ["restore good --yes", "undo --yes", "gc", "verify"] {
            project.ok(command);
        }
    }
}

/// Run it only for a format that is not released yet.
#[test]
#[ignore = "writes a fixture"]
fn write_this_formats_fixture() {
    needs!("git");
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

    let expected = serde_json::to_string_pretty(&describe(&project)).unwrap();
    let fixture = fixtures().join(project.read(".whydid/format").trim());
    let _ = fs::remove_dir_all(&fixture);
    fs::create_dir_all(fixture.join("history")).unwrap();
    for name in ["config.json", "daemon", "format", "history.redb", "id", "packs"] {
        copy(&project, &project.path(".whydid").join(name), &fixture.join("history"));
    }
    fs::write(fixture.join("expected.json"), expected + "\n").unwrap();
}
