//! `whydid hook`: it records a boundary, and never holds up or breaks an agent.

use std::fs;

use serde_json::json;
use whydid::engine::project;

use crate::support::{Project, Ran, paths_of, wait_until};

fn send(project: &Project, arguments: &str, payload: &[u8]) -> Ran {
    Ran::from(&mut project.command(arguments), payload).ok()
}

#[test]
fn a_generic_turn_is_one_change_between_hand_edits() {
    let project = Project::unwatched(&[]);
    project.write("before", "x");
    project.turn("aider", "s1", "Add retries", || project.write("fetch.py", "x"));
    project.write("after", "x");
    let list = project.json("list");
    assert_eq!(
        list.iter().take(3).map(paths_of).collect::<Vec<_>>(),
        [["after"], ["fetch.py"], ["before"]]
    );
    let turn = &list[1];
    assert_eq!((&turn["agent"], &turn["session"]), (&json!("aider"), &json!("s1")));
    assert_eq!(
        (&turn["prompt"], &turn["reply"]),
        (&json!("Add retries"), &json!("Done: Add retries"))
    );
    assert!(list[0]["prompt"].is_null() && list[2]["prompt"].is_null());
    assert_eq!(project.json("status")[0]["watching"], false);
}

#[test]
fn a_hook_starts_a_watcher_unless_the_user_stopped_it() {
    let project = Project::with(&[]);
    project.turn("aider", "s1", "Look around", || ());
    let location = project.engine().location().clone();
    wait_until("a watcher is live", || {
        project::watcher_info(&location).is_some_and(|watcher| watcher.ready)
    });
}

#[test]
fn junk_and_wrong_usage_let_the_agent_go_on() {
    let project = Project::unwatched(&[]);
    for junk in [&b""[..], b"{", b"\xff\x00", b"[]", br#"{"hook_event_name": 7}"#] {
        for format in ["claude", "codex", "generic", "", "nobody --flag"] {
            let ran = send(&project, &format!("hook {format}"), junk);
            assert!(ran.stdout.is_empty() && ran.stderr.contains("whydid: "), "{ran:?}");
        }
        assert_eq!(send(&project, "hook cursor", junk).stdout, "{\"continue\":true}\n");
    }
    assert!(project.json("sessions").is_empty());
}

#[test]
fn outside_a_project_a_hook_does_nothing() {
    let project = Project::bare();
    assert_eq!(project.hook("generic", &json!({"event": "prompt", "text": "Hello"})), "");
    for folder in [&project.root, &project.home] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}

#[test]
fn a_hook_does_not_wait_for_a_stdin_that_never_ends() {
    let project = Project::unwatched(&[]);
    let mut hook =
        project.command("hook claude").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
}

/// Sends a whole turn while `obstruct`'s guard lives, and expects it in the history afterwards.
fn survives<Guard>(project: &Project, obstruct: impl FnOnce() -> Guard, clear: impl FnOnce(Guard)) {
    let guard = obstruct();
    send(project, "hook generic", br#"{"event": "prompt", "text": "Carry on"}"#);
    // File times can lag the clock by a tick, and only a hook that got through makes up for that.
    let sent = std::time::SystemTime::now();
    wait_until("the file is dated after the prompt", || {
        project.write("a", "by the agent");
        fs::metadata(project.path("a")).unwrap().modified().unwrap() > sent
    });
    send(project, "hook generic", br#"{"event": "reply", "text": "Did"}"#);
    clear(guard);
    let change = &project.json("list")[0];
    assert_eq!((&change["prompt"], &change["reply"]), (&json!("Carry on"), &json!("Did")));
    assert_eq!(paths_of(change), ["a"]);
}

#[cfg(unix)]
#[test]
fn a_frozen_watcher_neither_holds_up_a_hook_nor_loses_its_event() {
    use crate::watching::signal;
    let project = Project::with(&[]);
    let pid = project.json("daemon start")[0]["pid"].clone();
    survives(&project, || signal(&project, "STOP", &pid), |()| signal(&project, "CONT", &pid));
}

#[test]
fn a_locked_store_neither_holds_up_a_hook_nor_loses_its_event() {
    let project = Project::unwatched(&[]);
    let lock = fs::File::open(project.path(".whydid/lock")).unwrap();
    survives(&project, || lock.lock().unwrap(), |()| lock.unlock().unwrap());
}

#[test]
fn a_broken_config_does_not_lose_a_hooks_event() {
    let project = Project::unwatched(&[]);
    let config = ".whydid/config.json";
    survives(&project, || project.write(config, "{oops"), |()| project.remove(config));
}
