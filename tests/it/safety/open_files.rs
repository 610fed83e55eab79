//! Files that a program goes on writing to after whydid has replaced them.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use crate::support::{Project, paths_of, wait_until};

/// A little longer than a closed file is kept.
const WAIT: Duration = Duration::from_secs(11);

fn open_to_append(project: &Project, path: &str) -> File {
    File::options().append(true).open(project.path(path)).unwrap()
}

fn displaced_files(project: &Project) -> usize {
    fs::read_dir(project.path(".whydid/displaced")).map_or(0, Iterator::count)
}

/// Returns the file as a change that rescued it has it.
fn rescued(project: &Project, path: &str) -> Option<String> {
    let changes = project.json("list --all");
    let is_rescue = |change: &&serde_json::Value| {
        change["message"].as_str().is_some_and(|it| it.contains("as whydid replaced it"))
            && paths_of(change) == [path]
    };
    let id = changes.iter().find(is_rescue)?["id"].as_str()?;
    Some(project.ok(&format!("show {id} {path}")))
}

#[test]
fn a_replaced_file_is_kept_for_as_long_as_it_is_open() {
    // Many more files than are kept when closed, with the open ones last.
    let project = Project::unwatched(&[("z/log", "old\n"), ("secret", "hunter2 hunter2\n")]);
    for number in 0..300 {
        project.write(format!("a/{number}"), "new\n");
    }
    project.write("z/log", "old\nturn\n");
    project.write("z/new.log", "turn\n");
    project.checkpoint();
    let mut replaced = open_to_append(&project, "z/log");
    let mut deleted = open_to_append(&project, "z/new.log");
    project.ok("undo --yes");

    let undone = Instant::now();
    wait_until("only the open files are left", || {
        project.ok("checkpoint");
        undone.elapsed() > WAIT && displaced_files(&project) <= 2
    });
    project.ok("forget secret --yes");
    replaced.write_all(b"late\n").unwrap();
    deleted.write_all(b"later\n").unwrap();
    drop((replaced, deleted));
    assert_eq!(rescued(&project, "z/log").as_deref(), Some("old\nturn\nlate\n"));
    assert_eq!(rescued(&project, "z/new.log").as_deref(), Some("turn\nlater\n"));
    assert_eq!(project.read("z/log"), "old\n");
}

#[test]
fn a_program_that_goes_on_writing_is_named_and_adds_to_one_change() {
    let project = Project::unwatched(&[("out.txt", "old\n")]);
    project.write("out.txt", "old\nturn\n");
    let mut log = open_to_append(&project, "out.txt");
    assert!(project.ok("undo --dry-run").contains("has the old out.txt open"));
    assert!(project.run("undo --yes").ok().stderr.contains("has the old out.txt open"));
    for round in ["a", "b"] {
        log.write_all(b"line\n").unwrap();
        project.write(round, "mine");
        assert_eq!(paths_of(&project.json("checkpoint")[0]), [round]);
    }
    log.write_all(b"last\n").unwrap();
    assert_eq!(rescued(&project, "out.txt").as_deref(), Some("old\nturn\nline\nline\nlast\n"));
    assert_eq!(project.json("list --all").len(), 6);
    project.ok("undo --yes");
    assert!(project.read("out.txt") == "old\n" && !project.path("b").exists());
    project.ok("verify");
}

#[test]
fn an_open_file_that_cannot_be_moved_waits_in_the_project() {
    let project = Project::unwatched(&[("logs/log", "old\n")]);
    project.write("logs/log", "old\nturn\n");
    project.checkpoint();
    // Moving into it fails, as it does from another mount.
    project.write(".whydid/displaced", "");
    let mut log = open_to_append(&project, "logs/log");
    project.ok("undo --yes");
    log.write_all(b"late\n").unwrap();
    assert_eq!(rescued(&project, "logs/log").as_deref(), Some("old\nturn\nlate\n"));
    assert_eq!(project.recorded_paths(), ["logs/log"]);
}
