//! The watcher, in the foreground and as a daemon.

use std::fs;
use std::process::{Child, Stdio};

use whydid::engine::{project, query, record};

use crate::support::{Project, files_at, files_on_disk, wait_until};

/// Waits for the watcher alone: nothing here asks it to flush, or scans in its place.
#[track_caller]
pub fn wait_until_recorded(project: &Project) {
    let engine = project.engine();
    let files = files_on_disk(&project.root);
    wait_until("the watcher has recorded the disk", || {
        let history = engine.snapshot().unwrap();
        let head = query::get_head(&history).unwrap();
        head.files == files.len() as u64 && files_at(&history, head.state) == files
    });
}

pub fn serve(project: &Project) -> Child {
    let child = project.command("--serve").stderr(Stdio::null()).spawn().unwrap();
    let location = project.engine().location().clone();
    wait_until("the watcher is ready", || {
        project::watcher_info(&location).is_some_and(|watcher| watcher.ready)
    });
    child
}

#[cfg(unix)]
pub fn signal(project: &Project, name: &str, pid: impl std::fmt::Display) {
    assert!(
        project
            .program("sh")
            .args(["-c", &format!("kill -{name} {pid}")])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn the_daemon_catches_up_records_and_stops() {
    let project = Project::with(&[("a", "1")]);
    project.write("while-off", "x");
    assert!(project.ok("daemon start").contains("`whydid` to open the dashboard"));
    assert_eq!(project.recorded_paths(), ["a", "while-off"]);
    assert!(project.json("list")[0]["unwatched_seconds"].is_number());
    let pid = project.json("daemon status")[0]["pid"].clone();
    assert_eq!(project.json("daemon start")[0]["pid"], pid);
    project.run("--serve").fails(1, "already");

    project.write("a", "2");
    wait_until_recorded(&project);
    project.ok("daemon stop");
    project.ok("list");
    assert_eq!(project.json("status")[0]["watching"], false);
    assert!(project.read(".whydid/logs/daemon.log").contains("stopped"));
}

#[test]
fn new_renamed_and_replaced_folders_stay_watched() {
    let project = Project::with(&[]);
    project.ok("daemon start");
    for index in 0..50 {
        project.write(format!("new/{index}/deep/file"), "1");
    }
    wait_until_recorded(&project);
    fs::rename(project.path("new"), project.path("renamed")).unwrap();
    wait_until_recorded(&project);
    project.write("renamed/7/deep/file", "2");
    wait_until_recorded(&project);
    project.remove("renamed/7");
    project.write("renamed/7/deep/file", "3");
    wait_until_recorded(&project);
    project.write("renamed/7/deep/file", "4");
    wait_until_recorded(&project);
}

#[test]
fn a_folder_that_comes_into_view_is_watched() {
    let project = Project::with(&[(".gitignore", "data\n"), ("data/a", "1")]);
    project.ok("daemon start");
    project.write(".gitignore", "");
    // Another process gets to it first.
    record::record_disk(
        &project.engine(),
        &whydid::engine::record::RecordRequest::everything(),
        &(),
    )
    .unwrap();
    project.write("data/a", "2");
    wait_until_recorded(&project);
}

#[test]
fn a_command_sees_an_edit_made_an_instant_before() {
    let project = Project::with(&[("d/a", "0")]);
    project.ok("daemon start");
    for round in 1..=20 {
        project.write("d/a", format!("{round}"));
        project.checkpoint();
    }
    project.ok("undo --yes");
    assert_eq!(project.read("d/a"), "19");
    assert_eq!(project.json("list --all").len(), 22, "the undo's own writes are no further change");
}

#[test]
fn a_command_may_write_before_the_watcher_ever_has() {
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    project.checkpoint();
    project.ok("daemon start");
    project.ok("milestone 1 first");
    project.write("a", "3");
    wait_until_recorded(&project);
    assert!(project.ok("milestone").contains("first"));
}

#[test]
fn what_was_acknowledged_survives_a_killed_watcher() {
    let project = Project::with(&[("a", "0")]);
    for round in 1..=5 {
        let mut watcher = serve(&project);
        project.write("a", format!("{round}"));
        let id = project.checkpoint();
        project.write("busy", format!("{round}"));
        watcher.kill().unwrap();
        watcher.wait().unwrap();
        assert!(project.ok(&format!("diff {id}")).contains(&format!("+{round}")));
    }
}

#[cfg(unix)]
#[test]
fn any_command_revives_a_daemon_that_died_and_a_hang_up_does_not_end_it() {
    let project = Project::with(&[("a", "1")]);
    let location = project.engine().location().clone();
    let pid = project.json("daemon start")[0]["pid"].clone();
    signal(&project, "HUP", &pid);
    project.write("a", "2");
    wait_until_recorded(&project);
    signal(&project, "KILL", &pid);
    wait_until("it is dead", || project::watcher_info(&location).is_none());
    project.ok("list");
    wait_until("it is back", || {
        project::watcher_info(&location).is_some_and(|watcher| watcher.ready)
    });
}

#[cfg(unix)]
#[test]
fn a_frozen_watcher_delays_no_command_and_loses_nothing_to_overflow() {
    let project = Project::with(&[("a", "1"), ("quiet/b", "1")]);
    let mut watcher = serve(&project);
    signal(&project, "STOP", watcher.id());
    project.write("a", "2");
    project.checkpoint();
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap_or_default();
    for index in 0..limit.trim().parse().unwrap_or(16_384).min(200_000) {
        project.write(["x", "y"][index % 2], "z");
    }
    project.write("quiet/b", "its event is lost");
    signal(&project, "CONT", watcher.id());
    wait_until_recorded(&project);
    signal(&project, "TERM", watcher.id());
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn where_it_cannot_watch_it_polls_and_says_so() {
    let project = Project::with(&[("a", "1")]);
    project.write(".whydid/config.json", r#"{"poll": true}"#);
    assert!(project.ok("daemon start").contains("polling"));
    project.write("a", "2");
    wait_until_recorded(&project);
}

#[test]
fn the_log_is_rotated() {
    let project = Project::with(&[]);
    project.write(".whydid/logs/daemon.log", "old\n".repeat(300_000));
    project.ok("daemon start");
    assert!(!project.read(".whydid/logs/daemon.log").contains("old\n"));
    assert!(project.path(".whydid/logs/daemon.log.1").exists());
}
