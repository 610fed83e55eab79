//! What a bisect says, when it can name a change and when it cannot.

use serde_json::json;

use super::*;
use crate::support::{files_on_disk, numbered_lines};

#[test]
fn the_report_has_the_prompt_the_reply_the_failure_and_an_undo_that_works() {
    let (project, ids) = broken_at(7, 20);
    let test = format!(
        "{CHECK} || {{ printf '\\033]0;title\\007wrong value in %s/value\\n' $PWD; exit 4; }}"
    );
    let report = Ran::from(&mut bisect_command(&project, "", &test), b"").ok().stdout;
    for part in [
        &ids[7],
        "Step 7",
        "Done: Step 7",
        "exit status 4",
        "  wrong value in value\n",
        "-good\n+evil",
    ] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    let undo = report.lines().find_map(|line| line.strip_prefix("  whydid ")).unwrap();
    project.ok(&format!("{undo} --yes"));
    assert_eq!((project.read("value"), project.read("number")), ("good\n".into(), "20".into()));
}

#[test]
fn it_says_when_there_is_no_change_to_name() {
    let (project, ids) = broken_at(3, 6);
    assert_eq!(bisect(&project, "", "true").blames_nothing(0, "present_passes").result["runs"], 1);
    bisect(&project, "", "false").blames_nothing(1, "nothing_passed");
    bisect(&project, "", "exit 125").blames_nothing(1, "present_skipped");
    bisect(&project, &format!("--good {}", ids[4]), CHECK).blames_nothing(1, "good_fails");
    Ran::from(&mut bisect_command(&project, "", "no-such-program"), b"").fails(1, "cannot start");
    assert_no_scratch_copy(&project);
    bisect(&Project::with(&[]), "", "false").blames_nothing(1, "nothing_passed");
}

#[test]
fn skips_leave_a_range_only_if_they_touch_the_break() {
    let (project, ids) = broken_at(10, 20);
    let skipping = |numbers| format!("grep -qxE '{numbers}' number && exit 125; {CHECK}");
    bisect(&project, "", &skipping("5|6|7|13|17|19")).blames(&ids[10]);
    let range = bisect(&project, "", &skipping("9|10")).blames_nothing(1, "skipped_range");
    assert_eq!(range.result["range"], json!(ids[9..=11]));
}

#[test]
fn a_flaky_test_is_called_flaky_and_leaves_no_result() {
    let (project, _) = broken_at(10, 20);
    std::fs::create_dir(project.scratch.join("marks")).unwrap();
    let once = project.scratch.join("marks/once");
    let test = format!("grep -qx 13 number && mkdir {} && exit 0; {CHECK}", once.display());
    bisect(&project, "", &test).blames_nothing(1, "flaky");
    assert!(project.json("status")[0]["test"].is_null());
}

#[test]
fn a_hang_is_the_failure_only_if_the_present_hangs() {
    let (project, ids) = broken_at(2, 2);
    bisect(&project, "--timeout 1", &format!("{CHECK} || sleep 600")).blames(&ids[2]);
    let test = format!("grep -qx 1 number && sleep 600; {CHECK}");
    bisect(&project, "--timeout 1", &test).blames_nothing(1, "skipped_range");
}

#[test]
fn a_break_that_was_mended_is_not_blamed_for_a_later_one() {
    let project = Project::with(&[("value", "good\n"), ("other", "good\n")]);
    // The strides land on 39, 37, 33, 25 and 9: all of them broken, but not by the same change.
    let ids = turns(&project, 40, |number| match number {
        20 => project.write("value", "evil\n"),
        28 => project.write("value", "good again\n"),
        31 => project.write("other", "evil\n"),
        _ => {}
    });
    bisect(&project, "", &format!("{CHECK} && grep -q good other")).blames(&ids[31]);
}

#[test]
fn of_two_standing_breaks_the_first_is_named_and_its_undo_is_not_enough() {
    let (project, ids) = broken_at(3, 8);
    let later = turn(&project.engine(), "Later", || project.write("other", ""));
    let test = format!("{CHECK} && ! test -e other");
    let before = files_on_disk(&project.root);
    let first = bisect(&project, "--fix --yes", &test);
    assert_eq!(
        (first.ran.code, &first.result["culprit"], &first.result["undo"]),
        (3, &json!(ids[3]), &json!("still_fails"))
    );
    assert_eq!(files_on_disk(&project.root), before);
    project.ok(&format!("undo {} --only value --yes", ids[3]));
    bisect(&project, "", &test).blames(&later);
}

#[test]
fn an_undo_that_later_work_overlaps_is_reported() {
    let (project, ids) = broken_at(2, 4);
    turn(&project.engine(), "Worse", || project.write("value", "worse\n"));
    assert_eq!(bisect(&project, "", CHECK).blames(&ids[2]).result["undo"], "overlaps");
}

#[test]
fn a_test_written_today_finds_an_old_break() {
    let (project, ids) = broken_at(4, 12);
    project.write("tests/new.sh", CHECK);
    bisect(&project, "", "sh tests/new.sh").blames_nothing(1, "nothing_passed");
    assert_eq!(
        bisect(&project, "--with tests", "sh tests/new.sh").blames(&ids[4]).result["undo"],
        "passes"
    );
    project.write("build/check.sh", CHECK);
    bisect(&project, "--with build", "sh build/check.sh").blames(&ids[4]);
    project.run("bisect true --with nowhere").fails(1, "nowhere is not a file");
    project.run("bisect true --with ..").fails(1, "outside the project");
}

#[test]
fn a_break_made_while_an_earlier_one_stood_in_the_same_file_is_found_once_that_is_mended() {
    let project = Project::with(&[("a", &numbered_lines(60))]);
    let ids = turns(&project, 12, |number| match number {
        2 => project.edit("a", "line 10\n", "evil\n"),
        5 => [("line 30\n", "wicked\n"), ("line 50\n", "fine\n")]
            .iter()
            .for_each(|(old, new)| project.edit("a", old, new)),
        9 => project.edit("a", "evil\n", "line 10\n"),
        _ => {}
    });
    let result = bisect(&project, "", "! grep -qE 'evil|wicked' a").blames(&ids[5]).result;
    assert_eq!(
        (&result["files"], &result["undo"]),
        (&json!([{ "path": "a", "hunks": [1] }]), &json!("passes"))
    );
}

#[test]
fn a_large_change_is_narrowed_to_its_hunks_and_fix_undoes_only_those() {
    let project = Project::with(&[
        ("src/a b", &numbered_lines(100)),
        ("src/c", &numbered_lines(100)),
        ("d", ""),
    ]);
    let engine = project.engine();
    let id = turn(&engine, "Rework", || {
        for (file, line) in ["src/a b", "src/c"]
            .into_iter()
            .flat_map(|file| [10, 30, 50, 70].map(|line| (file, line)))
        {
            project.edit(file, &format!("line {line}\n"), &format!("new {line}\n"));
        }
        for number in 0..5 {
            project.write(format!("docs/{number}"), "");
        }
    });
    turn(&engine, "Later", || project.edit("src/a b", "line 90\n", "later\n"));
    let test = "grep -q 'line 50' 'a b' && grep -q 'line 10$' c && grep -q 'line 70' c";

    let before = files_on_disk(&project.root);
    let asked = bisect(&project, "-C src --fix", test);
    assert_eq!((asked.ran.code, files_on_disk(&project.root)), (3, before));
    assert_eq!(
        asked.result["files"],
        json!([{ "path": "src/a b", "hunks": [3] }, { "path": "src/c", "hunks": [1, 4] }])
    );
    assert_eq!(asked.result["culprit"], id);
    let undo = asked.result["undo_command"].as_str().unwrap().strip_prefix("whydid ").unwrap();
    project.ok(&format!("-C src {undo} --yes"));
    let undone = files_on_disk(&project.root);
    let changed = |file| {
        project
            .read(file)
            .lines()
            .filter(|line| !line.starts_with("line"))
            .collect::<Vec<_>>()
            .join(",")
    };
    assert_eq!(
        [changed("src/a b"), changed("src/c")],
        ["new 10,new 30,new 70,later", "new 30,new 50"]
    );

    project.ok("undo --yes");
    let fixed = bisect(&project, "-C src --fix --yes", test);
    assert!(fixed.result["undone_by"].is_string());
    assert_eq!(files_on_disk(&project.root), undone);
}

#[test]
fn one_hunk_is_found_in_a_refactoring_whose_files_only_work_together() {
    let project = Project::with(&[]);
    let write_all = |version: &str| {
        (0..40).for_each(|file| {
            project.write(
                format!("part{file}"),
                format!("{version}\n{}limit = 5\n", numbered_lines(20)),
            )
        })
    };
    write_all("api old");
    project.checkpoint();
    let id = turn(&project.engine(), "Rename", || {
        write_all("api new");
        project.edit("part17", "limit = 5", "limit = 0");
    });
    let test = "test $(cat part* | grep api | sort -u | wc -l) = 1 && ! grep -h 'limit = 0' part*";
    let result = bisect(&project, "", test).blames(&id).result;
    assert_eq!(result["files"], json!([{ "path": "part17", "hunks": [2] }]));
}

#[test]
fn a_fix_that_a_closed_pipe_prevents_is_a_failure() {
    let (project, _) = broken_at(1, 2);
    for flags in ["--fix --yes", "--fix --yes --json"] {
        let closed = std::io::pipe().unwrap().1;
        let output = bisect_command(&project, flags, CHECK).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), project.read("value")), (Some(1), "evil\n".into()));
    }
}
