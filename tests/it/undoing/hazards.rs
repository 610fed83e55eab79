//! Ways in which other tools' restores have destroyed work that was not theirs.

use std::fs;

use whydid::engine::project::Location;
use whydid::model::UserDirs;
use whydid::store;

use crate::support::{Project, files_on_disk, numbered_lines, wait_until};

#[test]
fn an_undo_writes_only_its_own_files_and_a_restore_records_what_it_deletes() {
    let project = Project::with(&[("p1/a", "0"), ("p2/keep", "")]);
    project.write("p1/a", "1");
    let change = project.checkpoint();
    project.write("p2/b", "mine");
    assert_eq!(
        project.json(&format!("undo {change} --yes"))[0]["files"],
        serde_json::json!(["p1/a"])
    );
    project.write("p2/c", "never recorded");
    assert!(project.ok(&format!("restore {change} --dry-run")).contains("p2/c (deleted)"));
    project.ok(&format!("restore {change} --yes"));
    project.ok("undo --yes");
    assert_eq!([project.read("p2/b"), project.read("p2/c")], ["mine", "never recorded"]);
}

#[test]
fn a_restore_names_and_leaves_a_file_that_is_too_large_to_hold() {
    let project = Project::with(&[("a", "0"), ("grows", "small")]);
    project.write("a", "1");
    let change = project.checkpoint();
    for name in ["out.bin", "grows"] {
        fs::File::create(project.path(name)).unwrap().set_len(1 << 30).unwrap();
    }
    let said = project.run(&format!("restore {change} --before --yes")).ok().stderr;
    assert_eq!(project.read("a"), "0");
    for name in ["out.bin", "grows"] {
        assert!(said.contains(&format!("{name} is left alone")), "{said}");
        assert_eq!(fs::metadata(project.path(name)).unwrap().len(), 1 << 30);
    }
}

#[test]
fn a_first_scan_that_was_killed_is_never_a_state() {
    let project = Project::bare();
    for number in 0..2000 {
        project.write(format!("d{}/{number}", number % 50), numbered_lines(number % 200))
    }
    let all = files_on_disk(&project.root);
    let mut init = project.command("init").stdout(std::process::Stdio::null()).spawn().unwrap();
    let has_begun = || Location::find(&project.root, &UserDirs::under(&project.home)).is_ok();
    wait_until("the store exists", has_begun);
    init.kill().unwrap();
    init.wait().unwrap();
    project.ok("init");
    project.write("d0/0", "edited");
    project.checkpoint();
    project.ok("restore 2 --yes");
    assert_eq!(files_on_disk(&project.root), all);
}

#[test]
fn undoing_a_session_touches_nobody_elses_work() {
    let project = Project::unwatched(&[("foo", "0"), ("bar", "0")]);
    project.turn("aider", "first", "Edit foo", || project.write("foo", "1"));
    project.turn("aider", "talker", "Explain foo", || ());
    project.turn("aider", "second", "Edit bar", || project.write("bar", "1"));
    project.write("notes.md", "mine");
    let before = files_on_disk(&project.root);
    assert!(project.ok("undo --session talker --yes").contains("Nothing to undo"));
    assert_eq!(files_on_disk(&project.root), before);
    project.ok("undo --session first --yes");
    assert_eq!(["foo", "bar", "notes.md"].map(|file| project.read(file)), ["0", "1", "mine"]);
}

#[test]
fn a_hand_edit_that_nobody_watched_survives_an_undo_and_its_redo() {
    let project = Project::unwatched(&[("a", &numbered_lines(30))]);
    project.turn("aider", "s", "Edit line 2", || project.edit("a", "line 2\n", "agent\n"));
    project.edit("a", "line 20\n", "mine\n");
    let both = project.read("a");
    project.ok("undo 1 --yes");
    assert_eq!(project.read("a"), both.replace("agent", "line 2"));
    project.ok("undo --yes");
    assert_eq!(project.read("a"), both);
}

#[test]
fn undoing_a_restore_brings_back_the_exact_state() {
    let (project, [first, ..]) = super::three_changes();
    let latest = files_on_disk(&project.root);
    project.ok(&format!("restore {first} --yes"));
    assert!(!project.path("new").exists());
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), latest);
}

#[test]
fn starting_again_after_a_killed_undo_overwrites_nothing_newer() {
    let project = Project::with(&[("keep", "")]);
    let write_all = |text: &str| {
        (0..1500)
            .for_each(|number| project.write(format!("d/{number:04}"), format!("{text}{number}")))
    };
    write_all("old");
    project.checkpoint();
    write_all("new");
    let change = project.checkpoint();
    let engine = project.engine();
    // An undo that finishes before it can be killed is taken back and tried again.
    wait_until("an undo is killed half way", || {
        let mut undo = project
            .command(&format!("undo {change} --yes"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let is_writing = || store::read_journal(&engine.snapshot().unwrap()).unwrap().is_some();
        while !is_writing() && undo.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        undo.kill().unwrap();
        undo.wait().unwrap();
        let is_cut_short = project.read("d/1499") == "new1499";
        if !is_cut_short {
            project.ok(&format!("restore {change} --yes"));
        }
        is_cut_short
    });
    project.write("d/1499", "typed after the crash");
    assert!(project.run("list").ok().stderr.contains("cut short"));
    project.ok("resume --finish --yes");
    assert_eq!([project.read("d/0000"), project.read("d/1499")], ["old0", "typed after the crash"]);
}

#[test]
fn restoring_to_before_an_ignore_rule_keeps_what_it_hid() {
    let project = Project::with(&[(".gitignore", "other\n")]);
    project.write(".gitignore", "data/\n");
    let rule = project.checkpoint();
    project.write("data/db", "only copy");
    for _ in 0..2 {
        project.ok(&format!("restore {rule} --before --yes"));
        assert_eq!(project.read("data/db"), "only copy");
    }
}

#[test]
fn an_undo_names_an_ignored_file_that_the_agent_edited() {
    let project = Project::unwatched(&[(".gitignore", ".env\n"), (".env", "A=1"), ("a", "0")]);
    let send = |event: &str, file: &str| {
        let input = serde_json::json!({ "file_path": project.path(file) });
        let payload = serde_json::json!({
            "hook_event_name": event, "session_id": "s", "cwd": project.root, "prompt": "Configure",
            "tool_name": "Write", "tool_use_id": file, "tool_input": input,
        });
        project.hook("claude", &payload);
    };
    send("UserPromptSubmit", "");
    for file in [".env", "a"] {
        send("PreToolUse", file);
        project.write(file, "1");
        send("PostToolUse", file);
    }
    send("Stop", "");
    assert!(project.run("undo --yes").ok().stderr.contains("also edited .env"));
}
