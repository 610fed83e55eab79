//! Ways in which other checkpoint tools have failed their users.

use std::fs::{self, File};
use std::process::Stdio;

use whydid::engine::{project, query};

use super::{present, run_unprivileged, traced, unprivileged, with_fault};
use crate::support::{
    Files, Project, Ran, chmod, files_at, files_on_disk, numbered_lines, wait_until,
};
use crate::tui::terminal::Terminal;
use crate::watching::wait_until_recorded;

#[test]
fn an_unreadable_ignore_file_keeps_its_rules() {
    let project = Project::with(&[(".gitignore", "secret\n"), ("secret", "x"), ("a", "1")]);
    chmod(&project.path(".gitignore"), 0);
    project.write("a", "2");
    assert!(run_unprivileged(&project, "checkpoint").ok().stderr.contains(".gitignore"));
    assert_eq!(project.recorded_paths(), ["a"]);
    run_unprivileged(&project, "undo --yes").ok();
    assert_eq!([project.read("a"), project.read("secret")], ["1", "x"]);
}

#[test]
fn what_cannot_be_read_is_named_and_blocks_nothing() {
    let project = Project::with(&[("a", "1"), ("closed/inside", "1")]);
    for name in ["a", "unreadable", "nul"] {
        project.write(name, "2");
    }
    for name in ["unreadable", "closed"] {
        chmod(&project.path(name), 0);
    }
    Ran::from(project.program("mkfifo").arg("pipe"), b"").ok();
    let said = run_unprivileged(&project, "checkpoint").ok().stderr;
    for name in ["unreadable", "closed", "pipe"] {
        assert!(said.contains(&format!("{name} is not protected")), "{said}");
    }
    assert_eq!(project.recorded_paths(), ["a", "nul"]);
    run_unprivileged(&project, "undo --yes").ok();
    chmod(&project.path("closed"), 0o755);
    assert_eq!([project.read("a"), project.read("closed/inside")], ["1", "1"]);
}

#[test]
fn what_a_turn_did_in_a_shell_comes_back() {
    let project = Project::unwatched(&[("go.mod", "module x\n"), ("main.go", "old\n")]);
    project.turn("aider", "s", "Tidy up", || {
        Ran::from(project.program("sh").args(["-c", "rm go.mod; sed -i s/old/new/ main.go"]), b"")
            .ok();
    });
    let change = project.json("list").remove(0);
    assert_eq!(
        (&change["prompt"], crate::support::paths_of(&change)),
        (&"Tidy up".into(), vec!["go.mod", "main.go"])
    );
    project.ok("undo --yes");
    assert_eq!([project.read("go.mod"), project.read("main.go")], ["module x\n", "old\n"]);
}

#[test]
fn a_read_only_folder_fails_the_whole_undo_by_name() {
    for deletes in [false, true] {
        let project = Project::with(&[("a", "1"), ("d/b", "1"), ("d/c", "1")]);
        project.write("a", "2");
        project.write("added", "x");
        project.write(if deletes { "d/new" } else { "d/b" }, "2");
        project.checkpoint();
        let before = files_on_disk(&project.root);
        chmod(&project.path("d"), 0o555);
        run_unprivileged(&project, "undo --yes").fails(1, "cannot write d/");
        chmod(&project.path("d"), 0o755);
        assert_eq!(present(&project).1, before);
        assert_eq!(project.run("list").ok().stderr, "");
    }
}

#[test]
fn the_lock_dies_with_its_holder() {
    needs!("strace");
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    assert_eq!(with_fault(&project, "fdatasync", "signal=KILL", "checkpoint").code, -1);
    project.checkpoint();
}

#[test]
fn an_unwritable_store_shows_at_once_and_recording_resumes_by_itself() {
    let project = Project::with(&[("a", "1")]);
    let engine = project.engine();
    Ran::from(&mut unprivileged(&project, "daemon start"), b"").ok();
    let set_mode =
        |mode| Ran::from(project.program("chmod").args(["-R", mode, ".whydid"]), b"").ok();
    let mut screen = Terminal::start(&unprivileged(&project, ""), (80, 24));
    screen.see("● protected");
    set_mode("u-w");
    project.write("a", "2");
    screen.see("recording fails").press("!").see("Permission denied");
    let location = engine.location();
    wait_until("it fails", || project::watcher_info(location).unwrap().failure.is_some());
    let said = Ran::from(&mut unprivileged(&project, "status"), b"").ok().stdout;
    assert!(said.contains("failing") && said.contains("Permission denied"), "{said}");
    set_mode("u+w");
    wait_until("the watcher has recorded the edit", || {
        let history = engine.snapshot().unwrap();
        files_at(&history, query::get_head(&history).unwrap().state) == files_on_disk(&project.root)
    });
    wait_until("it says so", || project::watcher_info(location).unwrap().failure.is_none());
    screen.see("● protected");
    assert!(unprivileged(&project, "daemon stop").output().unwrap().status.success());
}

#[test]
fn a_huge_sparse_file_is_skipped_by_its_size_alone() {
    needs!("strace");
    let project = Project::with(&[]);
    let file = File::create(project.path("huge")).unwrap();
    for touch in 0..5 {
        file.set_len((10 << 30) + touch).unwrap();
        Ran::from(&mut traced(&project, "-e trace=openat", "checkpoint"), b"").ok();
        assert!(!project.read("../trace").contains("huge"));
    }
    assert_eq!(project.json("status")[0]["unprotected"][0]["path"], "huge");
}

#[test]
fn a_very_large_first_scan_states_its_size_first() {
    needs!("strace");
    let project = Project::bare();
    for index in 0..9 {
        File::create(project.path(index.to_string())).unwrap().set_len(60 << 20).unwrap()
    }
    project.write("node_modules/ignored", "x");
    // Killed as it starts to store the first file.
    let options =
        format!("-P {} -e trace=read -e inject=read:signal=KILL", project.path("0").display());
    let ran = Ran::from(&mut traced(&project, &options, "init"), b"");
    assert!(ran.code != 0 && ran.stderr.contains("9 files, 540.0 MiB"), "{ran:?}");
}

fn git_folders(project: &Project, repositories: &[&str]) -> Vec<Files> {
    repositories.iter().map(|root| files_on_disk(&project.path(root).join(".git"))).collect()
}

fn repository(project: &Project, root: &str) {
    project.write(format!("{root}/a"), numbered_lines(20));
    for command in ["init -q", "add .", "commit -qm start"] {
        project.git(&format!("-C {root} {command}"));
    }
}

#[test]
fn no_git_filter_runs_and_raw_bytes_are_stored() {
    needs!("git");
    let project = Project::bare();
    repository(&project, ".");
    project.git("config filter.mark.clean 'touch ../marker; tr a-z A-Z'");
    project.write(".gitattributes", "* filter=mark text eol=lf\n");
    project.ok("init");
    project.write("a", "raw\r\n");
    project.checkpoint();
    present(&project);
    assert!(!project.path("../marker").exists());
}

#[test]
fn nested_repositories_and_submodules_are_never_touched_even_by_a_kill() {
    needs!("strace", "git");
    let project = Project::bare();
    for root in ["top", "other", "../library"] {
        repository(&project, root);
    }
    project.git("-C top -c protocol.file.allow=always submodule add -q ../../library sub");
    let before = git_folders(&project, &["top", "other"]);
    let link = project.read("top/sub/.git");
    project.ok("init");
    for name in ["other/x", "top/sub/x"] {
        project.write(name, "new");
    }
    assert_eq!(with_fault(&project, "fdatasync", "signal=KILL", "checkpoint").code, -1);
    project.ok("undo --yes");
    assert!(!project.path("other/x").exists() && !project.path("top/sub/x").exists());
    assert!(
        git_folders(&project, &["top", "other"]) == before && project.read("top/sub/.git") == link
    );
}

#[test]
fn undo_and_restore_leave_the_index_head_and_refs_alone() {
    needs!("git");
    let project = Project::bare();
    for root in [".", "../elsewhere"] {
        repository(&project, root);
    }
    project.ok("init");
    project.edit("a", "line 1\n", "committed\n");
    project.git("commit -qam second");
    project.edit("a", "line 10\n", "staged\n");
    project.git("add a");
    project.edit("a", "line 20\n", "not staged\n");
    project.checkpoint();
    let before = git_folders(&project, &[".", "../elsewhere"]);
    project.write("b", "the agent's");
    for arguments in ["checkpoint", "undo --yes", "restore s1 --yes"] {
        let mut command = project.command(arguments);
        Ran::from(command.env("GIT_DIR", project.path("../elsewhere/.git")), b"").ok();
    }
    assert_eq!(project.read("a"), numbered_lines(20));
    assert!(git_folders(&project, &[".", "../elsewhere"]) == before);
}

#[test]
fn ignored_folders_are_neither_walked_nor_watched() {
    needs!("strace");
    let project = Project::bare();
    project.write(".gitignore", "vendor/\n");
    for index in 0..100 {
        for top in ["src", "vendor/hidden", "node_modules/hidden"] {
            project.write(format!("{top}/{index}/f"), "x");
        }
    }
    Ran::from(&mut traced(&project, "-y -e trace=%file,getdents64", "init"), b"").ok();
    assert!(!project.read("../trace").contains("hidden"));
    let pid = project.json("daemon start")[0]["pid"].clone();
    let handles = fs::read_dir(format!("/proc/{pid}/fdinfo")).unwrap().flatten();
    let count = |text: String| text.matches("inotify wd:").count();
    let watches: usize =
        handles.filter_map(|file| fs::read_to_string(file.path()).ok()).map(count).sum();
    assert!((102..110).contains(&watches), "{watches}");
}

#[test]
fn a_link_to_a_parent_is_recorded_and_never_followed() {
    let project = Project::with(&[("d/a", "1")]);
    std::os::unix::fs::symlink("..", project.path("d/loop")).unwrap();
    project.checkpoint();
    assert_eq!(project.recorded_paths(), ["d/a", "d/loop"]);
}

#[test]
fn past_the_systems_watch_limits_it_polls_and_says_so() {
    needs!("strace");
    for (call, error) in [("inotify_init1", "EMFILE"), ("inotify_add_watch", "ENOSPC")] {
        let project = Project::with(&[("d/a", "1")]);
        let options = format!("-e trace={call} -e inject={call}:error={error}");
        let mut watcher =
            traced(&project, &options, "--serve").stderr(Stdio::null()).spawn().unwrap();
        wait_until("it polls", || project.ok("daemon status").contains("polling"));
        project.write("d/a", "2");
        wait_until_recorded(&project);
        project.ok("daemon stop");
        assert!(watcher.wait().unwrap().success());
    }
}

#[test]
fn of_identical_blocks_only_the_right_one_is_undone() {
    let block = |name: &str, value: u8| format!("[{name}]\nretries = {value}\ntimeout = 5\n\n");
    let file = |blocks: &[(&str, u8)]| {
        blocks.iter().map(|(name, value)| block(name, *value)).collect::<String>()
    };
    let project = Project::with(&[("a", &file(&[("x", 3), ("y", 1), ("z", 3)]))]);
    project.write("a", file(&[("x", 3), ("y", 3), ("z", 3)]));
    let id = project.checkpoint();
    project.write("a", file(&[("w", 3), ("x", 3), ("y", 3), ("z", 3)]));
    project.ok(&format!("undo {id} --yes"));
    assert_eq!(project.read("a"), file(&[("w", 3), ("x", 3), ("y", 1), ("z", 3)]));
}

#[test]
fn undoing_one_name_of_a_hard_linked_file_changes_no_other() {
    let project = Project::with(&[("a", "1")]);
    fs::hard_link(project.path("a"), project.path("../outside")).unwrap();
    project.write("a", "2");
    project.ok("undo --yes");
    assert_eq!([project.read("a"), project.read("../outside")], ["1", "2"]);
    project.write("../outside", "3");
    assert_eq!(project.json("list").len(), 3);
}
