//! `init`, `checkpoint`, `list`, `diff` and `status`, and what they say to bad input.

use std::fs;

use crate::support::{Project, Ran, files_on_disk, numbered_lines, paths_of};

#[test]
fn init_writes_only_its_own_folder_which_git_ignores() {
    needs!("git");
    let project = Project::bare();
    project.write("a.txt", "a\n");
    project.git("init");
    let before = files_on_disk(&project.root);
    assert!(project.ok("init").contains("1 file"));
    assert_eq!(files_on_disk(&project.root), before);
    assert_eq!(fs::read_dir(&project.home).unwrap().count(), 0);
    assert_eq!(project.git("status --porcelain"), "?? a.txt\n");
    assert_eq!(project.json("status")[0]["watching"], false, "a script gets no daemon");
}

#[test]
fn init_again_keeps_the_history() {
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    let id = project.checkpoint();
    assert!(project.ok("init").contains("already set up"));
    assert_eq!(project.json("list")[0]["id"], id);
}

#[test]
fn init_refuses_a_home_folder_unless_forced() {
    let project = Project::bare();
    project.run("-C ../home init").fails(1, "--force");
    assert!(!project.home.join(".whydid").exists());
    project.ok("-C ../home init --force");
}

#[test]
fn list_numbers_changes_from_the_newest_and_works_in_a_subfolder() {
    let project = Project::with(&[("src/a", "1"), ("b", "1")]);
    project.write("src/a", "2");
    project.ok("checkpoint -m 'Tweak a'");
    project.remove("b");
    project.write("c", "1");

    let list = project.json("-C src ls");
    assert_eq!(
        list.iter().map(|row| row["kind"].as_str().unwrap()).collect::<Vec<_>>(),
        ["edit", "edit", "init"]
    );
    assert_eq!((&list[0]["number"], paths_of(&list[0])), (&1.into(), vec!["b", "c"]));
    assert_eq!(list[0]["files"][0]["status"], "deleted");
    assert!(
        list[0]["prompt"].is_null() && list[0]["agent"].is_null() && list[0]["undone_by"].is_null()
    );
    assert_eq!(list[1]["message"], "Tweak a");
    let text = project.ok("list -n 2");
    assert!(
        text.contains("edit (no prompt recorded)")
            && text.contains("Tweak a")
            && !text.contains("snapshot"),
        "{text}"
    );
    assert!(project.ok("-C src diff 2 a").contains("+2"));
}

#[test]
fn edits_in_one_burst_are_one_change_until_a_checkpoint() {
    let project = Project::with(&[("a", "1")]);
    project.write(".whydid/config.json", r#"{"quiet_ms": 600000}"#);
    for text in ["2", "3"] {
        project.write("a", text);
        assert_eq!(project.json("list").len(), 2);
    }
    project.checkpoint();
    assert!(project.ok("checkpoint").contains("Nothing new"));
    project.write("a", "4");
    assert_eq!(project.json("list").len(), 3);

    project.write(".whydid/config.json", r#"{"quiet_ms": 0}"#);
    project.write("a", "5");
    assert_eq!(project.json("list").len(), 4, "a quiet period ends a burst too");
}

#[test]
fn diff_shows_lines_or_counts() {
    let project = Project::with(&[("a", &numbered_lines(20)), ("b", "b\n")]);
    project.edit("a", "line 10\n", "ten\n");
    project.write("b", b"\0\x01");
    let diff = project.ok("diff");
    assert!(
        diff.contains("@@ -7,7 +7,7 @@\n line 7\n")
            && diff.contains("-line 10\n+ten\n")
            && diff.contains("binary"),
        "{diff}"
    );
    assert!(project.ok("diff --stat").contains("M a  +1 -1"));
    assert!(!project.ok("diff 1 a").contains("binary"));
    assert_eq!(project.json("diff")[0]["files"][0]["added"], 1);
}

#[test]
fn colour_is_for_terminals_and_users_text_stays_text() {
    let project = Project::with(&[("a", "1\n")]);
    project.write("a", "\x1b]0;title\x07\n");
    project.ok("checkpoint -m 'wipe \x1b[2J it'");
    assert!(!project.ok("diff").contains('\x1b'));
    let coloured = project.ok("diff --color always") + &project.ok("list --color always");
    assert!(
        coloured.contains("\x1b[32m")
            && coloured.contains("␛]0;title")
            && !coloured.contains("\x1b[2J"),
        "{coloured}"
    );
}

#[test]
fn an_id_or_its_prefix_stands_for_a_number() {
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    let id = project.checkpoint();
    assert_eq!(project.json(&format!("diff {}", &id[..6]))[0]["id"], id);
}

#[test]
fn bad_input_gets_one_error_with_the_next_step() {
    Project::bare().run("list").fails(1, "whydid init");
    let project = Project::with(&[("a", "1"), ("b", "1")]);
    project.write("a", "2");
    project.checkpoint();
    let before = files_on_disk(&project.root);
    project.run("undo 9 --yes").fails(1, "no change 9");
    project.run("undo 0 --yes").fails(1, "no change 0");
    project.run("diff nonsense").fails(1, "whydid list");
    project.run("undo 1 --only b --yes").fails(1, "did not touch b");
    project.run("diff 1 b").fails(1, "did not touch b");
    project.run("undo 1 --only ../elsewhere --yes").fails(1, "outside the project");
    project.run("undo 2 --yes").fails(1, "first snapshot cannot be undone");
    project.run("list --bogus").fails(2, "--bogus");
    for (config, cause) in [
        ("{", "line 1"),
        (r#"{"exclude": 3}"#, "exclude"),
        (r#"{"exclude": ["a/{b"]}"#, "bad pattern"),
    ] {
        project.write(".whydid/config.json", config);
        project.run("undo 1 --yes").fails(1, "config.json").fails(1, cause);
    }
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = Project::with(&[("a", "")]);
    project.write("a", numbered_lines(50_000));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.command("diff").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_closed_pipe_does_not_pass_for_work_done() {
    let project = Project::with(&[("a", "1\n")]);
    let unread = |arguments| {
        let (_, writer) = std::io::pipe().unwrap();
        project.command(arguments).stdout(writer).output().unwrap().status.code()
    };
    for text in ["2\n", "3\n"] {
        project.write("a", text);
        project.checkpoint();
    }
    assert_eq!(unread("undo 2 --yes"), Some(3));
    assert_eq!(unread("undo 2 --yes --on-overlap whole"), Some(0));
    assert_eq!(project.read("a"), "1\n");

    std::fs::remove_dir_all(project.path(".whydid")).unwrap();
    project.remove("a");
    assert_eq!(unread("recover --files --yes"), Some(0));
    assert_eq!(project.read("a"), "1\n");

    assert_eq!(unread("reset --yes"), Some(0));
    assert_eq!(project.json("list").len(), 1);
}

#[test]
fn it_all_works_with_no_git_on_the_path() {
    let project = Project::bare();
    let run = |arguments| Ran::from(project.command(arguments).env("PATH", ""), b"").ok();
    project.write("a", "1");
    run("init");
    project.write("a", "2");
    run("undo --yes");
    assert_eq!(project.read("a"), "1");
    assert!(run("status").stdout.contains("Not watching"));
}

#[test]
#[cfg(unix)]
fn a_projects_folder_name_stays_text() {
    let project = Project::bare();
    let folder = project.path("a\x1b[2Jb");
    std::fs::create_dir(&folder).unwrap();
    for command in ["init", "status", "daemon status"] {
        let mut command = project.command(&format!("{command} --color always"));
        let shown = Ran::from(command.current_dir(&folder), b"").ok().stdout;
        assert!(shown.contains("a␛[2Jb") && !shown.contains("\x1b[2J"), "{shown:?}");
    }
}

#[test]
fn json_holds_no_control_character_and_loses_none() {
    let project = Project::with(&[]);
    let message = "a\u{9b}2J\x7fb";
    project.write("a", "1");
    let ran = Ran::from(project.command("checkpoint --json -m").arg(message), b"").ok();
    assert!(!ran.stdout.trim_end().contains(char::is_control), "{ran:?}");
    assert_eq!(ran.json()[0]["message"], message);
}

#[test]
fn a_diff_in_json_has_the_files_own_bytes() {
    let project = Project::with(&[("a", "one\r\n\ttwo\r\n")]);
    project.write("a", "one\r\n\x1b[31mred\x07\u{202e}\r\nend");
    let expected = "@@ -1,2 +1,3 @@\n one\r\n-\ttwo\r\n+\x1b[31mred\x07\u{202e}\r\n+end\n\\ No newline at end of file\n";
    assert_eq!(project.json("diff")[0]["files"][0]["diff"], expected);
}
