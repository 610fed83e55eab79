//! Undoing several changes, some hunks, and files that have changed their names.

use std::fs;

use super::three_changes;
use crate::support::{Project, files_on_disk, numbered_lines};

fn edits_left(project: &Project) -> [bool; 3] {
    ["three", "fifteen", "last"].map(|word| project.read("a").contains(word))
}

#[test]
fn a_list_or_a_range_is_one_undo() {
    for (changes, left) in
        [("1 3", [false, true, false]), ("3..2", [false, false, true]), ("1-3 2", [false; 3])]
    {
        let (project, _) = three_changes();
        project.ok(&format!("undo {changes} --yes"));
        assert_eq!(edits_left(&project), left, "{changes}");
        project.ok("undo --yes");
        assert_eq!(edits_left(&project), [true; 3]);
    }
}

#[test]
fn bad_targets_are_refused() {
    let (project, _) = three_changes();
    project.run("undo 2.. --yes").fails(1, "both its ends");
    project.run("undo 1..4 --yes").fails(1, "first snapshot");
    project.run("undo --hunk a --yes").fails(2, "a number from 1");
    project.run("undo --hunk a:2 --yes").fails(1, "only 1 hunk");
    project.run("undo --patch").fails(3, "--hunk");
    assert_eq!(edits_left(&project), [true; 3]);
}

#[test]
fn hunks_and_files_can_be_picked_or_left_out() {
    let (project, _) = three_changes();
    project.ok("undo 1..3 --hunk a:1 --hunk a:3 --yes");
    assert_eq!(edits_left(&project), [false, true, false]);
    project.ok("undo 3 --except new --yes");
    assert_eq!((edits_left(&project), project.read("new/b")), ([false; 3], "b".into()));
}

#[cfg(unix)]
#[test]
fn patch_asks_about_each_hunk() {
    let (project, _) = three_changes();
    let mut terminal =
        crate::tui::terminal::Terminal::start(&project.command("undo 1..3 --patch"), (100, 120));
    for (hunk, answer) in
        [("+three", "n\r"), ("+fifteen", "y\r"), ("+last", "d\r"), ("Undo them?", "y\r")]
    {
        terminal.see(hunk).press(answer);
    }
    assert!(terminal.end().success());
    assert_eq!((edits_left(&project), project.read("new/b")), ([true, false, true], "b".into()));
}

fn rename(project: &Project, old: &str, new: &str) {
    fs::rename(project.path(old), project.path(new)).unwrap();
}

#[test]
fn an_undo_follows_later_renames() {
    let (project, [_, middle, _]) = three_changes();
    rename(&project, "a", "b");
    rename(&project, "new", "newer");
    project.checkpoint();
    rename(&project, "b", "c");
    project.edit("c", "line 1\n", "one\n");
    project.ok(&format!("undo {middle} --only c --dry-run"));
    project.ok(&format!("undo {middle} --yes"));
    let files = files_on_disk(&project.root);
    assert_eq!(files.keys().collect::<Vec<_>>(), ["c"]);
    assert!(project.read("c").starts_with("one\n") && project.read("c").contains("line 15\n"));
}

#[test]
fn later_edits_go_back_with_a_rename_that_is_undone() {
    let project = Project::with(&[("old", &numbered_lines(20))]);
    rename(&project, "old", "new");
    project.edit("new", "line 2\n", "two\n");
    let change = project.checkpoint();
    project.edit("new", "line 9\n", "later\n");
    project.ok(&format!("undo {change} --yes"));
    assert!(!project.path("new").exists());
    assert_eq!(project.read("old"), numbered_lines(20).replace("line 9\n", "later\n"));
}

#[test]
fn a_rename_is_not_undone_onto_a_file_that_cannot_be_written() {
    let project = Project::with(&[("old/a", &numbered_lines(20))]);
    rename(&project, "old", "new");
    let change = project.checkpoint();
    project.edit("new/a", "line 9\n", "later\n");
    project.write("old", "a file where the folder was");
    let before = files_on_disk(&project.root);
    project.ok(&format!("undo {change} --yes --on-overlap keep"));
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn an_unlike_file_is_not_taken_for_a_rename() {
    let (project, [first, ..]) = three_changes();
    project.remove("a");
    project.write("b", "line 2\nthree\nline 4\n");
    project.run(&format!("undo {first} --yes")).fails(3, "in the way in a;");
    assert_eq!(project.read("b"), "line 2\nthree\nline 4\n");
}
