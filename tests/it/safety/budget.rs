//! A store that stays small.

use std::fs;

use whydid::engine::project;

use super::{assert_sound, present, with_fault};
use crate::support::{Project, noise, pack_bytes, wait_until};

#[test]
fn over_budget_large_files_are_named_and_source_stays_protected() {
    let project = Project::with(&[("source", "0")]);
    project.write(".whydid/config.json", r#"{"budget_mib": 4}"#);
    for round in 1..=10 {
        project.write("data.bin", noise(round, 1 << 20));
        project.write("source", round.to_string());
        project.checkpoint();
    }
    assert!(pack_bytes(&project) < 4 << 20);
    let status = project.json("status").remove(0);
    assert_eq!(status["unprotected"][0]["path"], "data.bin");
    assert!(status["unprotected"][0]["reason"].as_str().unwrap().contains("budget"));
    assert_eq!(status["disk"]["largest"][0]["path"], "data.bin");
    assert!(project.ok("status").contains("most by data.bin"));
    assert_eq!(project.json("list --all").len(), 11);

    project.ok("restore s1 --yes");
    assert_eq!(project.read("source"), "0");
    assert_eq!(fs::read(project.path("data.bin")).unwrap(), noise(10, 1 << 20));
    project.ok("gc --older-than 0s --yes");
    project.ok("checkpoint");
    assert_sound(&project, &[present(&project)]);
}

#[test]
fn a_churning_file_is_slowed_and_named_but_a_command_still_sees_it() {
    let project = Project::with(&[("source", "0")]);
    project.ok("daemon start");
    let location = project.engine().location().clone();
    let mut round = 0;
    let mut churn = || {
        round += 1;
        project.write("../draft", noise(round, 5 << 20));
        fs::rename(project.path("../draft"), project.path("churn")).unwrap();
        // Its pace, not a wait.
        std::thread::sleep(std::time::Duration::from_millis(100));
    };
    wait_until("it is slowed", || {
        churn();
        project::watcher_info(&location).unwrap().slowed == ["churn"]
    });
    let stored = pack_bytes(&project);
    (0..10).for_each(|_| churn());
    project.write("new", "recorded as quickly as ever");
    wait_until("the other file is recorded", || project.recorded_paths().contains(&"new".into()));
    assert!(pack_bytes(&project) < stored + 1000 && stored < 32 << 20);
    assert!(project.ok("status").contains("less often: churn"));
    present(&project);
}

#[test]
fn killed_scans_waste_no_space_and_add_up_to_a_finished_one() {
    needs!("strace");
    let project = Project::bare();
    for index in 0..40 {
        project.write(index.to_string(), noise(index, 300_000));
    }
    let mut kills = 0;
    // Each attempt gets to store only a few files.
    while with_fault(&project, "write", "signal=KILL:when=9", "init").code != 0
        && pack_bytes(&project) < 12_000_000
    {
        project.run("restore s1 --yes").fails(1, "not finished");
        kills += 1;
        assert!(kills < 40, "no headway");
    }
    assert!(kills >= 8, "{kills}");
    project.ok("init");
    assert!(pack_bytes(&project) < 12_010_000);
    assert_sound(&project, &[present(&project)]);
}

#[test]
fn killed_undos_leave_nothing_behind() {
    needs!("strace");
    let project = Project::bare();
    project.write("big", noise(1, 3 << 20));
    project.ok("init");
    project.write("big", "small");
    let id = project.checkpoint();
    let stored = pack_bytes(&project);
    for _ in 0..10 {
        assert_eq!(
            with_fault(&project, "fchmod", "signal=KILL", &format!("undo {id} --yes")).code,
            -1
        );
        assert_eq!(
            fs::read_dir(&project.root).unwrap().count(),
            3,
            "the store, the file, one draft"
        );
    }
    project.ok("list");
    assert_eq!((present(&project).1.len(), pack_bytes(&project)), (1, stored));
}

#[test]
fn sessions_on_an_unchanged_tree_store_no_content() {
    let project = Project::unwatched(&[("a", "1")]);
    let stored = pack_bytes(&project);
    for session in 0..20 {
        project.turn("aider", &session.to_string(), "hello", || ());
    }
    assert_eq!(pack_bytes(&project), stored);
}

#[test]
fn an_overlong_prompt_is_cut_and_says_so() {
    let project = Project::unwatched(&[]);
    project.turn("aider", "s", &"€".repeat(100_000), || project.write("a", "1"));
    let prompt = project.json("list")[0]["prompt"].as_str().unwrap().to_owned();
    assert!(prompt.len() < 263_000 && prompt.ends_with("€\n[cut short by whydid]"));
}
