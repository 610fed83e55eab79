//! Undoing edits that are staged in git.

use whydid::store;

use crate::support::{Project, Ran, numbered_lines};

fn committed(options: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::bare();
    for (path, text) in files.iter() {
        project.write(path, text);
    }
    project.git(&format!("init -q {options}"));
    project.git("add -A");
    project.git("commit -q --allow-empty -m start");
    project.ok("init");
    project.ok("daemon stop");
    project
}

/// One turn that ends by staging everything. Returns its change's id.
fn stages(project: &Project, work: impl FnOnce()) -> String {
    project.turn("bot", "s", "work", || {
        work();
        project.git("add -A");
    });
    project.json("list -n 1")[0]["id"].as_str().unwrap().to_owned()
}

fn in_index(project: &Project, path: &str) -> String {
    project.git(&format!("show :{path}"))
}

/// Runs the git command that a warning ends with.
fn follow(project: &Project, warning: &str) {
    let command = warning.lines().find_map(|line| line.split_once("run: ")).unwrap().1;
    Ran::from(project.program("sh").args(["-c", command]), b"").ok();
}

#[test]
fn an_undone_edit_is_not_committed_and_a_redo_stages_it_again() {
    needs!("git");
    for options in ["", "--object-format=sha256"] {
        let project = committed(options, &[("a.py", "a\n"), ("gone", "g\n"), ("mine", "m\n")]);
        project.write("mine", "staged\n");
        project.git("add mine");
        project.checkpoint();
        stages(&project, || {
            project.write("a.py", "a\nprint(1)\n");
            project.write("new file", "n\n");
            project.remove("gone");
        });
        let index = project.git("ls-files -s");
        let preview = project.ok("undo --dry-run");
        assert!(preview.contains("staged in git, for a.py, gone, new file"), "{preview}");
        assert_eq!(project.git("ls-files -s"), index);

        let report = project.json("undo --yes").remove(0);
        assert_eq!(report["index"]["updated"].as_array().unwrap().len(), 3);
        assert_eq!(project.git("status --porcelain -uno"), "M  mine\n");
        project.ok("undo --yes");
        assert_eq!(project.git("ls-files -s"), index);
        project.ok("undo --yes");
        project.git("commit -qm ship");
        assert_eq!(project.git("show --format= --name-only"), "mine\n");
    }
}

#[cfg(unix)]
#[test]
fn the_dashboard_says_so_and_does_the_same() {
    needs!("git");
    let project = committed("", &[("a.py", "a\n")]);
    stages(&project, || project.write("a.py", "a\nprint(1)\n"));
    let mut screen = crate::tui::open(&project, crate::tui::SMALL);
    screen.press("u").see("staged in git, for a.py").press(crate::tui::ENTER).see("Undid ");
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn the_rest_of_a_staged_file_stays_as_it_was_staged() {
    needs!("git");
    let lines = numbered_lines(30);
    let project = committed("", &[("a", &lines)]);
    let id = stages(&project, || project.edit("a", "line 2\n", "debug\n"));
    // This version is only ever in the index: whydid never sees it in the file.
    project.edit("a", "line 15\n", "staged\n");
    project.git("add a");
    project.edit("a", "staged\n", "line 15\n");
    project.edit("a", "line 29\n", "not staged\n");
    let staged = in_index(&project, "a");

    project.ok(&format!("undo {id} --yes"));
    assert_eq!(in_index(&project, "a"), lines.replace("line 15\n", "staged\n"));
    assert_eq!(project.read("a"), lines.replace("line 29\n", "not staged\n"));
    project.git("gc -q --prune=now");
    project.ok("gc");
    project.ok("undo --yes");
    assert_eq!(in_index(&project, "a"), staged);
}

#[test]
fn the_index_is_untouched_by_edits_that_are_committed_or_were_never_staged() {
    needs!("git");
    let lines = numbered_lines(30);
    let project = committed("", &[("a", &lines)]);
    let committed = stages(&project, || project.edit("a", "line 2\n", "committed\n"));
    project.git("commit -qm second");
    stages(&project, || project.edit("a", "line 15\n", "staged\n"));
    project.turn("bot", "s", "more", || project.edit("a", "staged\n", "changed again\n"));
    project.turn("bot", "s", "more", || project.edit("a", "changed again\n", "and again\n"));
    project.git("update-index --force-write-index");
    let index = project.git("ls-files -s");
    for command in ["undo --yes".to_owned(), format!("undo {committed} --yes")] {
        let ran = project.run(&command).ok();
        assert!(!ran.stdout.contains("git") && ran.stderr.is_empty(), "{ran:?}");
        assert_eq!(project.git("ls-files -s"), index);
    }
}

#[test]
fn a_version_that_the_turn_staged_half_way_goes_too() {
    needs!("git");
    let project = committed("", &[("a", "a\n")]);
    project.turn("bot", "s", "work", || {
        project.write("a", "a\nprint(1)\n");
        project.git("add a");
        project.ok("status");
        project.write("a", "b\n");
    });
    project.ok("undo --yes");
    assert_eq!(project.git("status --porcelain -uno"), "");
}

#[test]
fn what_the_turn_staged_goes_even_from_files_that_the_undo_need_not_write() {
    needs!("git");
    let project = committed("", &[("a", "a\n"), ("b", "b\n"), ("c", &numbered_lines(9))]);
    project.turn("bot", "s", "work", || {
        project.write("a", "a\nwork\n");
        project.write("b", "b\ndebug\n");
        project.edit("c", "line 2\n", "debug\n");
        project.write("dump", "secret\n");
        project.git("add -A");
        project.ok("status");
        project.write("b", "b\n");
        project.remove("dump");
    });
    let id = project.json("list -n 1")[0]["id"].as_str().unwrap().to_owned();
    std::fs::rename(project.path("c"), project.path("renamed")).unwrap();
    project.ok(&format!("undo {id} --yes"));
    assert_eq!(project.git("diff --cached --name-status"), "");
}

#[test]
fn a_file_that_the_user_had_untracked_stays_untracked() {
    needs!("git");
    let project = committed("", &[("settings", "KEY=1\n")]);
    project.git("rm -q --cached settings");
    project.turn("bot", "s", "tidy", || project.remove("settings"));
    project.git("update-index --force-write-index");
    project.ok("undo --yes");
    assert_eq!(
        (project.git("ls-files"), project.read("settings").as_str()),
        (String::new(), "KEY=1\n")
    );
}

#[test]
fn a_staged_rename_goes_back_with_what_was_staged_before_it() {
    needs!("git");
    let project = committed("", &[("old", "first\n")]);
    stages(&project, || project.write("old", "second\n"));
    project.turn("bot", "s", "rename", || drop(project.git("mv old new")));
    project.ok("undo --yes");
    assert_eq!(project.git("status --porcelain -uno"), "M  old\n");
}

#[cfg(unix)]
#[test]
fn line_ends_filters_and_modes_are_staged_as_git_would() {
    needs!("git");
    let attributes = "*.txt text eol=crlf\n*.big filter=rot\n";
    let project =
        committed("", &[(".gitattributes", attributes), ("a.txt", "a\r\nb\r\n"), ("run", "")]);
    project.git("config filter.rot.clean 'tr a-z n-za-m'");
    stages(&project, || {
        project.write("a.txt", "first\r\nb\r\n");
        project.write("data.big", "first\n");
    });
    let index = project.git("ls-files -s");
    stages(&project, || {
        project.write("a.txt", "first\r\nsecond\r\n");
        project.write("data.big", "second\n");
        crate::support::chmod(&project.path("run"), 0o755);
    });
    assert_eq!(project.run("undo --yes").ok().stderr, "");
    assert_eq!(project.git("ls-files -s"), index);
}

#[test]
fn a_project_below_the_top_a_nested_repository_and_one_with_no_commit_all_follow() {
    needs!("git");
    let project = Project::bare();
    project.git("init -q ..");
    project.git("init -q inner");
    project.ok("init");
    project.ok("daemon stop");
    project.turn("bot", "s", "work", || {
        project.write("a", "a\n");
        project.write("inner/b", "b\n");
        project.git("add a");
        project.git("-C inner add b");
    });
    project.ok("undo --yes");
    assert_eq!(project.git("ls-files") + &project.git("-C inner ls-files"), "");
}

#[cfg(unix)]
#[test]
fn an_index_that_is_locked_or_in_conflict_is_left_with_the_command_to_run() {
    needs!("git");
    let project = committed("", &[("a [1].py", "a\n"), ("a 1.py", "a\n"), ("b", "b\n")]);
    stages(&project, || project.write("a 1.py", "mine\n"));
    stages(&project, || project.write("a [1].py", "debug\n"));
    project.write(".git/index.lock", "");
    let warning = project.run("undo --yes").ok().stderr;
    assert!(warning.contains("another git command has it locked"), "{warning}");
    assert_eq!(project.read("a [1].py"), "a\n");
    project.remove(".git/index.lock");
    follow(&project, &warning);
    assert_eq!(project.git("status --porcelain -uno"), "M  \"a 1.py\"\n");

    project.git("commit -qm mine");
    for (branch, text) in [("-qb other", "theirs\n"), ("-q main", "ours\n")] {
        project.git(&format!("checkout {branch}"));
        project.write("b", text);
        project.git("commit -qam edit");
    }
    let mut merge = project.program("git");
    merge.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "merge", "other"]);
    assert_eq!(Ran::from(&mut merge, b"").code, 1);
    project.turn("bot", "s", "work", || {
        project.write("c", "debug\n");
        project.git("add c");
    });
    let index = project.git("ls-files -s");
    let warning = project.run("undo --yes").ok().stderr;
    assert!(warning.contains("a merge with conflicts"), "{warning}");
    assert_eq!(project.git("ls-files -s"), index);
    follow(&project, &warning);
    assert_eq!(project.git("status --porcelain -uno"), "UU b\n");
}

#[cfg(unix)]
#[test]
fn a_restore_leaves_the_index_and_says_so() {
    needs!("git");
    let project = committed("", &[("a", "a\n")]);
    stages(&project, || project.write("a", "debug\n"));
    let warning = project.run("restore s1 --yes").ok().stderr;
    assert_eq!(in_index(&project, "a"), "debug\n");
    follow(&project, &warning);
    assert_eq!(project.git("status --porcelain -uno"), "");
}

#[test]
fn forgetting_a_file_takes_its_stored_index_entries_too() {
    needs!("git");
    let project = committed("", &[("a", &numbered_lines(30))]);
    let id = stages(&project, || project.edit("a", "line 2\n", "debug\n"));
    project.edit("a", "line 15\n", "hunter2\n");
    project.git("add a");
    let secret = whydid::model::ContentHash::of(project.read("a").as_bytes());
    project.edit("a", "hunter2\n", "line 15\n");
    project.ok(&format!("undo {id} --yes"));
    let is_stored = || store::read_blob(&project.engine().snapshot().unwrap(), secret).is_ok();
    assert!(is_stored());
    project.ok("forget a --yes");
    assert!(!is_stored());
}
