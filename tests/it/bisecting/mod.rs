//! `whydid bisect` and `whydid test`.

mod commands;
mod databases;
mod history;
mod installs;
mod isolation;
mod real_files;
mod toolchains;
mod verdicts;

use std::process::Command;

use serde_json::Value;
use whydid::engine::project::Engine;
use whydid::engine::query;
use whydid::model::{EventKind, EventSource};

use crate::support::{Project, Ran, is_available, report_event};

/// Passes while the file `value` says so.
const CHECK: &str = "grep -q good value";

/// Records what `edit` does as an agent's turn, and returns the change's id.
fn turn(engine: &Engine, prompt: &str, edit: impl FnOnce()) -> String {
    say(engine, "main", EventKind::Prompt { text: prompt.into(), record: None });
    edit();
    say(engine, "main", EventKind::Reply { text: Some(format!("Done: {prompt}")) });
    latest(engine)
}

fn say(engine: &Engine, session: &str, kind: EventKind) {
    report_event(engine, EventSource::Generic, "aider", session, kind);
}

fn latest(engine: &Engine) -> String {
    query::nth_change(&engine.snapshot().unwrap(), 1).unwrap().unwrap().id.to_string()
}

/// Turns that each write their number, from 1, to the file `number`, and whatever `edit` does.
/// The ids are indexed by that number.
fn turns(project: &Project, count: usize, mut edit: impl FnMut(usize)) -> Vec<String> {
    let engine = project.engine();
    let mut ids = vec![latest(&engine)];
    for number in 1..=count {
        ids.push(turn(&engine, &format!("Step {number}"), || {
            project.write("number", number.to_string());
            edit(number);
        }));
    }
    ids
}

/// A project in which [`CHECK`] fails from the turn `bad` on.
fn broken_at(bad: usize, count: usize) -> (Project, Vec<String>) {
    let project = Project::with(&[("value", "good\n"), ("number", "0")]);
    let ids = turns(&project, count, |number| {
        if number == bad {
            project.write("value", "evil\n");
        }
    });
    (project, ids)
}

/// A bisect whose scratch copy is made where [`assert_no_scratch_copy`] looks.
fn bisect_command(project: &Project, arguments: &str, test: &str) -> Command {
    std::fs::create_dir_all(project.scratch.join("tmp")).unwrap();
    let mut command = project.command(&format!("bisect {arguments}"));
    command.env("TMPDIR", project.scratch.join("tmp")).args((!test.is_empty()).then_some(test));
    command
}

/// Tells whether this system can deny a command its writes, and says so if it cannot.
fn has_sandbox() -> bool {
    is_available("a sandbox", whydid::platform::Sandbox::is_available())
}

#[track_caller]
fn assert_no_scratch_copy(project: &Project) {
    let left = std::fs::read_dir(project.scratch.join("tmp")).unwrap().flatten();
    assert_eq!(
        left.filter(|entry| entry.file_name().to_string_lossy().starts_with("whydid")).count(),
        0
    );
}

#[derive(Debug)]
struct Bisected {
    ran: Ran,
    runs: Vec<Value>,
    result: Value,
}

impl Bisected {
    #[track_caller]
    fn by(command: &mut Command) -> Self {
        let ran = Ran::from(command.arg("--json"), b"");
        let mut runs = ran.json();
        let result = runs.pop().unwrap_or_else(|| panic!("{ran:#?}"));
        Self { ran, runs, result }
    }

    #[track_caller]
    fn blames(self, id: &str) -> Self {
        assert!(
            self.ran.code == 0 && self.result["culprit"] == id,
            "wanted {id}: {}{}",
            self.ran.stdout,
            self.ran.stderr
        );
        self
    }

    #[track_caller]
    fn blames_nothing(self, code: i32, outcome: &str) -> Self {
        let found = (self.ran.code, self.result["outcome"].as_str(), &self.result["culprit"]);
        assert_eq!(found, (code, Some(outcome), &Value::Null), "{}", self.ran.stdout);
        self
    }
}

#[track_caller]
fn bisect(project: &Project, arguments: &str, test: &str) -> Bisected {
    let bisected = Bisected::by(&mut bisect_command(project, arguments, test));
    assert_no_scratch_copy(project);
    bisected
}
