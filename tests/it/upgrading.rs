//! Installing another build while a watcher is live.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whydid::engine::{project, query};

use crate::scripted_agent::outline;
use crate::support::{Project, Ran, WHYDID, wait_until};
use crate::watching::wait_until_recorded;

/// Installs whydid by a rename, as package managers do. Each `padding` makes it another build.
fn install(project: &Project, name: &str, padding: usize) -> PathBuf {
    let draft = project.scratch.join("draft");
    // A child writes it: one that another test starts meanwhile would share our handle, and a file
    // that is open for writing cannot be run.
    let script = format!(r#"cp "$0" "$1" && head -c {padding} /dev/zero >> "$1""#);
    Ran::from(project.program("sh").args(["-c", &script, WHYDID]).arg(&draft), b"").ok();
    let program = project.scratch.join(name);
    fs::rename(draft, &program).unwrap();
    program
}

fn run(project: &Project, program: &Path, arguments: &str, input: &Value) -> Ran {
    let mut command = project.program(program);
    command.env_remove("WHYDID_AI").args(arguments.split(' '));
    Ran::from(&mut command, input.to_string().as_bytes()).ok()
}

/// Returns the watcher's process id, once there is one that is ready.
fn watcher(project: &Project) -> u32 {
    let location = project.engine().location().clone();
    wait_until("a watcher is ready", || {
        project::watcher_info(&location).is_some_and(|watcher| watcher.ready)
    });
    project::watcher_info(&location).unwrap().pid
}

#[test]
fn the_next_command_replaces_a_watcher_of_an_earlier_build() {
    for command in ["list", "status", "daemon start", "daemon status"] {
        let project = Project::with(&[("a", "1")]);
        let program = install(&project, "whydid", 0);
        run(&project, &program, "daemon start", &Value::Null);
        let old = watcher(&project);
        install(&project, "whydid", 8);
        run(&project, &program, command, &Value::Null);
        let location = project.engine().location().clone();
        wait_until("it is replaced", || {
            project::watcher_info(&location).is_some_and(|it| it.pid != old)
        });
        watcher(&project);
        project.write("a", "2");
        wait_until_recorded(&project);
    }
}

#[test]
fn hooks_that_replace_a_watcher_at_once_leave_one_and_lose_no_event() {
    let project = Project::with(&[]);
    project.ok("daemon start");
    let old = watcher(&project);
    let program = install(&project, "whydid", 8);
    let send = |event: &str, session: usize| {
        let payload =
            json!({"event": event, "agent": "aider", "session": session.to_string(), "text": "Hi"});
        run(&project, &program, "hook generic", &payload);
    };
    std::thread::scope(|scope| {
        for session in 0..4 {
            scope.spawn(move || ["prompt", "reply"].map(|event| send(event, session)));
        }
    });
    let location = project.engine().location().clone();
    wait_until("it is replaced", || {
        project::watcher_info(&location).is_some_and(|it| it.pid != old && it.ready)
    });
    project.write("a", "1");
    wait_until_recorded(&project);
    assert_eq!(project.json("sessions").len(), 4);
}

#[test]
fn two_installs_do_not_take_turns_and_a_copy_is_the_same_build() {
    let project = Project::with(&[]);
    let earlier = install(&project, "earlier", 8);
    project.let_the_clock_tick();
    let later = install(&project, "later", 16);
    run(&project, &later, "daemon start", &Value::Null);
    let pid = watcher(&project);
    for program in [earlier, install(&project, "copy", 16)] {
        run(&project, &program, "status", &Value::Null);
        assert_eq!(watcher(&project), pid);
    }
}

#[test]
fn ai_stays_off_when_a_watcher_that_had_it_off_is_replaced() {
    let project = Project::with(&[]);
    project.ok("daemon start");
    let program = install(&project, "whydid", 8);
    let is_off = || {
        let status = run(&project, &program, "--json status", &Value::Null).json();
        !status[0]["ai"]["off_because"].is_null()
    };
    // The same build clears what the watcher has noted, so that only its environment says "off".
    run(&project, Path::new(WHYDID), "config ai.provider auto", &Value::Null);
    let status = run(&project, Path::new(WHYDID), "--json status", &Value::Null).json();
    assert_eq!(status[0]["ai"]["off_because"], Value::Null);
    wait_until("AI is kept off", is_off);
}

#[test]
fn a_watcher_writes_nothing_once_the_format_is_another() {
    let project = Project::with(&[("a", "1")]);
    project.ok("daemon start");
    let location = project.engine().location().clone();
    let set_format = |version: &[u8]| {
        let mut file =
            fs::File::options().write(true).open(project.path(".whydid/format")).unwrap();
        file.write_all(version).unwrap();
    };
    let own = project.read(".whydid/format");
    let engine = project.engine();
    let before = query::get_head(&engine.snapshot().unwrap()).unwrap().state;
    set_format(b"9");
    project.write("a", "2");
    wait_until("the watcher says why it cannot record", || {
        let failure = project::watcher_info(&location).and_then(|watcher| watcher.failure);
        failure.is_some_and(|failure| failure.contains("has format 9"))
    });
    assert_eq!(query::get_head(&engine.snapshot().unwrap()).unwrap().state, before);
    set_format(own.as_bytes());
    assert_eq!(outline(&project), ["hand | a"]);
}
