//! What keys do to the files on disk.

use super::demo::{self, CLIENT_PATH};
use super::{ENTER, SMALL, open};
use crate::support::{Project, numbered_lines};

#[test]
fn a_middle_change_is_undone_and_one_key_takes_that_back() {
    let project = demo::project();
    let before = project.read(CLIENT_PATH);
    let mut screen = open(&project, SMALL);
    screen.press("jju").see("Undo ").see("- # Whole degrees");
    assert_eq!(project.read(CLIENT_PATH), before);

    screen.press(ENTER).see("Undid ").see("undone");
    let undone = before.replace("// 9", "/ 9").replace("int = 5", "int = 3");
    assert_eq!(project.read(CLIENT_PATH), undone);

    screen.press("U").see("Took it back");
    assert_eq!(project.read(CLIENT_PATH), before);
}

#[test]
fn an_overlap_must_be_decided_before_anything_is_written() {
    let project = demo::project();
    let before = project.read(CLIENT_PATH);
    let mut screen = open(&project, SMALL);
    screen.press("Gku").see("What should happen to weather/client.py?");
    screen.see("Read the timeout from the environment");
    screen.press(ENTER).see("First choose");
    assert!(project.read("pyproject.toml").contains("0.3.1"));

    screen.press("1").see("1 ● Keep").press(ENTER).see("Undid part of");
    assert_eq!(project.read(CLIENT_PATH), before);
    assert!(project.read("pyproject.toml").contains("0.3.0"));
}

#[test]
fn a_file_can_be_left_out_of_an_undo() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen.press("jju").see("2 files").see("[x] M pyproject.toml");
    screen.press(" ").see("left out").see_no("- # Whole degrees").press(ENTER).see("Undid ");
    assert!(project.read("pyproject.toml").contains("Whole degrees"));
    assert!(project.read(CLIENT_PATH).contains("* 5 / 9"));
}

#[test]
fn a_preview_keeps_to_its_change_and_never_writes_a_stale_plan() {
    let project = Project::unwatched(&[("a.txt", &numbered_lines(30))]);
    project.turn("aider", "s", "Spell two", || project.edit("a.txt", "line 2\n", "two\n"));
    let mut screen = open(&project, SMALL);
    screen.press("u").see("Undo ").see("+ line 2");
    project.turn("aider", "s", "Spell thirty", || project.edit("a.txt", "line 30\n", "thirty\n"));

    screen.press(ENTER).see("The project changed").see("+ line 2");
    assert!(project.read("a.txt").contains("two\n"));
    screen.press(ENTER).see("Undid ");
    assert_eq!(project.read("a.txt"), numbered_lines(29) + "thirty\n");
}

#[test]
fn marked_changes_are_undone_together() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen.press("j  ").see("2 marked").press("u").see("Undo 2 changes?");
    screen.press(ENTER).see("Undid 2 changes").see_no("marked");
    assert!(!project.read("web/Card.tsx").contains("day.low"));
    assert!(project.read(CLIENT_PATH).contains("* 5 / 9"));
    assert!(project.read(CLIENT_PATH).contains("WEATHER_TIMEOUT"));
}

#[test]
fn clearing_the_way_undoes_the_later_change_too() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen.press("Gku").see("Also undo the later change").press("3").see("to clear the way");
    screen.press(ENTER).see("Undid 2 changes");
    let client = project.read(CLIENT_PATH);
    assert!(
        client.contains("TIMEOUT = 10\n")
            && client.contains("RETRIES")
            && !client.contains("import os")
    );
}

#[test]
fn one_hunk_or_one_file_is_undone_alone() {
    let project = Project::unwatched(&[("a.txt", &numbered_lines(30)), ("b.txt", "one\n")]);
    project.turn("aider", "s", "Spell numbers", || {
        project.edit("a.txt", "line 2\n", "two\n");
        project.edit("a.txt", "line 30\n", "thirty\n");
        project.write("b.txt", "ONE\n");
    });
    let mut screen = open(&project, SMALL);
    screen
        .press("\r}} ")
        .see("1 hunk marked")
        .press("u")
        .see("Undo part of")
        .press(ENTER)
        .see("Undid");
    assert_eq!(project.read("a.txt"), numbered_lines(30).replace("line 2\n", "two\n"));
    assert_eq!(project.read("b.txt"), "ONE\n");

    screen.press("]x").see("[x] M b.txt").press(ENTER).see("Undid");
    assert_eq!(project.read("b.txt"), "one\n");
    assert!(project.read("a.txt").contains("two"));
}

#[test]
fn a_later_use_of_what_the_undo_removes_is_named() {
    let project = Project::unwatched(&[("a.py", "x = 1\n"), ("b.py", "y = 2\n")]);
    project.turn("aider", "s", "Add a helper", || {
        project.write("a.py", "x = 1\n\ndef double(n):\n    return n * 2\n")
    });
    project.turn("aider", "s", "Use it", || {
        project.write("b.py", "from a import double\ny = double(1)\n")
    });
    open(&project, SMALL).press("ju").see("uses `double`, which this undo removes");
}

#[test]
fn at_an_overlap_the_free_hunks_or_the_whole_file_can_go_back() {
    let lines = numbered_lines(30);
    let cases =
        [("2", "2 ● Undo only", lines.replace("line 2\n", "TWO\n")), ("4", "4 ● Put", lines)];
    for (key, chosen, expected) in cases {
        let project = Project::unwatched(&[("a.txt", &numbered_lines(30))]);
        project.turn("aider", "s", "Spell numbers", || {
            project.edit("a.txt", "line 2\n", "two\n");
            project.edit("a.txt", "line 30\n", "thirty\n");
        });
        project.turn("aider", "s", "Shout", || project.edit("a.txt", "two", "TWO"));
        let mut screen = open(&project, SMALL);
        screen.press("ju").see("What should happen").press(key).see(chosen);
        screen.press(ENTER).see("Undid ");
        assert_eq!(project.read("a.txt"), expected);
    }
}

#[test]
fn a_proposed_merge_is_written_once_it_is_chosen() {
    let project = Project::unwatched(&[("a.py", "first()\nold()\nlast()\n")]);
    project.turn("aider", "s", "Drop old", || project.edit("a.py", "old()\n", ""));
    project.turn("aider", "s", "Add new", || project.edit("a.py", "last", "new()\nlast"));
    let mut screen = open(&project, SMALL);
    screen.press("ju").see("6 ○ Take the proposed").press("6").see("6 ● Take");
    screen.press(ENTER).see("Undid ");
    assert_eq!(project.read("a.py"), "first()\nold()\nnew()\nlast()\n");
}
