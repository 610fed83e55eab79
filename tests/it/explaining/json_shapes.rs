//! Holds what each command prints with `--json` to a snapshot of its fields and their types.
//!
//! Scripts rely on these. A line may be added to a snapshot, but none may change or go.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::Value;
use whydid::model::{Intent, Operation, Step, Unfinished};
use whydid::store::{Store, tables};

use super::model::WithModel;
use crate::support::{Project, Ran};
use crate::tui::demo::{self, CLIENT_PATH};

const SNAPSHOTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots");

/// The types that were seen at each field of an output, by the field's path.
type Shape = BTreeMap<String, BTreeSet<&'static str>>;

fn add_to_shape(shape: &mut Shape, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                add_to_shape(shape, &format!("{path}[]"), item);
            }
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                add_to_shape(shape, &format!("{path}.{name}"), field);
            }
            "object"
        }
    };
    if !path.is_empty() {
        shape.entry(path.to_owned()).or_default().insert(kind);
    }
}

/// The shapes of several commands' outputs, as the text of a snapshot.
#[derive(Default)]
struct Shapes(String);

impl Shapes {
    fn run(&mut self, project: &Project, arguments: &str) {
        self.add(arguments, &project.run(&format!("--json {arguments}")));
    }

    #[track_caller]
    fn add(&mut self, title: &str, ran: &Ran) {
        let lines = ran.json();
        assert!(!lines.is_empty(), "`{title}` printed nothing: {ran:#?}");
        let mut shape = Shape::new();
        for line in &lines {
            add_to_shape(&mut shape, "", line);
        }
        writeln!(self.0, "whydid {title} (exit code {})", ran.code).unwrap();
        for (path, kinds) in shape {
            writeln!(self.0, "  {path}: {}", Vec::from_iter(kinds).join(" | ")).unwrap();
        }
    }

    fn check(self, name: &str) {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(SNAPSHOTS);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(format!("json-{name}"), self.0));
    }
}

#[test]
fn of_the_commands_that_read() {
    let project = demo::project();
    let mut shapes = Shapes::default();
    project.run("test --yes 'sh check.sh'");
    for arguments in [
        "list --all",
        "diff 3",
        "diff 3 --stat",
        "diff 7..1",
        "timeline",
        "timeline --states",
        "milestone 7 retries",
        "milestone",
        "milestone --remove retries",
        "sessions",
        "sessions 7c1e40d2",
        "why weather/client.py",
        "why weather/client.py:8",
        "blame weather/client.py",
        "search timeout",
        "search --code RETRIES",
        "summary",
        "recap",
        "context",
        "context --write",
        "context --remove",
        "prompt weather/client.py --mode revert",
        "export",
    ] {
        shapes.run(&project, arguments);
    }
    shapes.check("reading");
}

#[test]
fn a_patch_is_no_json_wherever_the_flag_stands() {
    let project = Project::with(&[("a", "1")]);
    for arguments in ["--json diff --patch", "diff --patch --json"] {
        project.run(arguments).fails(2, "cannot be used with '--json'");
    }
}

#[test]
fn of_the_commands_that_write_files() {
    let project = demo::project();
    let mut shapes = Shapes::default();
    for arguments in [
        "test --yes 'sh check.sh'",
        "bisect --yes 'sh check.sh'",
        "undo 8 --dry-run",
        "undo 8 --yes",
        "undo 8 --on-overlap cascade --dry-run",
        "undo 7 --on-overlap partial --dry-run",
        "bisect --yes --fix 'sh check.sh'",
        "undo --yes",
        "restore 5 --dry-run",
        "restore 5 --yes",
        "fork 3 other --yes",
        "fork 3 --into ../copy",
        "resume",
    ] {
        shapes.run(&project, arguments);
    }
    leave_an_undo_unfinished(&project);
    for arguments in ["resume --finish --dry-run", "resume --finish --yes"] {
        shapes.run(&project, arguments);
    }
    project.remove(".whydid");
    project.remove(CLIENT_PATH);
    shapes.run(&project, "recover --files --yes");
    shapes.check("writing");
}

/// Stores an undo that was cut short before it could delete `README.md`.
fn leave_an_undo_unfinished(project: &Project) {
    let engine = project.engine();
    let snapshot = engine.snapshot().unwrap();
    let path = "README.md".into();
    let from = whydid::engine::query::current_tree(&snapshot).unwrap().get(&path).copied();
    let change = whydid::engine::query::resolve_change(&snapshot, "1").unwrap().id;
    let rest = Intent {
        operation: Operation::Undo { whole: vec![change], partly: Vec::new() },
        steps: vec![Step { path, from, to: None }],
        graft: None,
    };
    let store = Store::open(&engine.location().store_dirs).unwrap();
    let mut writer = store.write().unwrap();
    writer.set(tables::UNFINISHED, &Unfinished { done: None, rest }).unwrap();
    writer.commit().unwrap();
}

#[test]
fn of_the_commands_that_look_after_a_project() {
    let project = demo::project();
    let mut shapes = Shapes::default();
    project.run("test --yes 'sh check.sh'");
    project.write("secret.txt", "hunter2-hunter2\n");
    Ran::from(project.program("mkfifo").arg("pipe"), b"").ok();
    for arguments in [
        "checkpoint -m 'Add a secret'",
        "checkpoint",
        "init --no-daemon",
        "agents connect claude",
        "agents",
        "agents disconnect claude",
        "status",
        "daemon start",
        "daemon status",
        "daemon stop",
        "config",
        "config theme",
        "config theme light",
        "verify",
        "forget secret.txt --yes",
        "forget --text 'slow servers' --yes",
        "gc",
        "gc --older-than 0s --yes",
        "key",
        "license",
        "reset --yes",
        "deinit --yes",
    ] {
        shapes.run(&project, arguments);
    }
    shapes.check("upkeep");
}

#[test]
fn of_the_commands_that_ask_a_model() {
    let project = demo::project();
    let model = WithModel::working(&project, "anthropic");
    let mut shapes = Shapes::default();
    for arguments in
        ["summarize 1 --dry-run", "summarize 1", "why weather/client.py --ask", "summary --ai"]
    {
        shapes.add(arguments, &model.run(&format!("--json {arguments}")));
    }
    shapes.check("asking");
}
