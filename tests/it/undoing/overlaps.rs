//! The ways on where later work is in an undo's way.

use serde_json::json;

use crate::support::{Project, files_on_disk, numbered_lines};

/// A change to two places in `a` and to `b`; a later one that rewrites one of those places and edits
/// `c`; and a last one that is in nobody's way. Returns the ids of the first two.
fn overlapping() -> (Project, String, String) {
    let project = Project::with(&[("a", &numbered_lines(30)), ("b", "b\n"), ("c", "c\n")]);
    project.edit("a", "line 3\n", "three\n");
    project.edit("a", "line 15\n", "fifteen\n");
    project.write("b", "B\n");
    let change = project.checkpoint();
    project.edit("a", "fifteen\n", "rewritten\n");
    project.write("c", "C\n");
    let later = project.checkpoint();
    project.edit("a", "line 27\n", "last\n");
    project.checkpoint();
    (project, change, later)
}

fn a_with(lines: [&str; 3]) -> String {
    let places = ["line 3\n", "line 15\n", "line 27\n"].into_iter().zip(lines);
    places.fold(numbered_lines(30), |text, (old, new)| text.replace(old, &format!("{new}\n")))
}

#[test]
fn each_choice_does_what_it_says_and_can_be_taken_back() {
    for (choice, a, c) in [
        ("keep", ["three", "rewritten", "last"], "C\n"),
        ("partial", ["line 3", "rewritten", "last"], "C\n"),
        ("cascade", ["line 3", "line 15", "last"], "c\n"),
        ("whole", ["line 3", "line 15", "line 27"], "C\n"),
    ] {
        let (project, change, later) = overlapping();
        let before = files_on_disk(&project.root);
        let line = project.json(&format!("undo {change} --yes --on-overlap {choice}")).remove(0);
        assert_eq!(
            ["a", "b", "c"].map(|file| project.read(file)),
            [a_with(a), "b\n".into(), c.into()],
            "{choice}"
        );
        assert_eq!(line["cascaded"], if choice == "cascade" { json!([later]) } else { json!([]) });
        project.ok("undo --yes");
        assert_eq!(files_on_disk(&project.root), before);
    }
}

#[test]
fn an_overlap_shows_its_lines_and_the_prompt_in_the_way() {
    let project = Project::unwatched(&[("a.py", "limit = 1\n")]);
    project.turn("aider", "s", "Raise the limit", || project.write("a.py", "limit = 2\n"));
    project.turn("aider", "s", "Raise it again", || project.write("a.py", "limit = 3\n"));
    let shown = project.run("undo 2 --yes").fails(3, "keep, partial, cascade, whole").stdout;
    for part in ["Raise it again", "limit = 1", "limit = 2", "limit = 3"] {
        assert!(shown.contains(part), "{shown}");
    }
}

#[test]
fn a_cascade_takes_what_its_own_changes_run_into_and_no_more() {
    let (project, change, later) = overlapping();
    project.write("c", "CC\n");
    let in_turn = project.checkpoint();
    project.edit("a", "line 16\n", "next door\n");
    project.checkpoint();
    let undo = format!("undo {change} --on-overlap cascade");
    let preview = project.ok(&format!("{undo} --dry-run"));
    assert!(
        preview.contains("also undoes 2 later changes") && preview.contains(&in_turn),
        "{preview}"
    );
    assert_eq!(project.json(&format!("{undo} --yes"))[0]["cascaded"], json!([later, in_turn]));
    assert_eq!(project.read("c"), "c\n");
    assert!(project.read("a").contains("line 15\nnext door\n"));
}

#[test]
fn a_proposal_is_shown_and_needs_more_than_yes() {
    let project = Project::with(&[("a.py", "first()\nold()\nlast()\n")]);
    project.edit("a.py", "old()\n", "");
    let change = project.checkpoint();
    project.edit("a.py", "last", "new()\nlast");
    assert!(
        project.run(&format!("undo {change} --yes")).fails(3, "accept").stdout.contains("proposed")
    );
    assert!(!project.read("a.py").contains("old"));
    project.ok(&format!("undo {change} --yes --on-overlap accept,keep"));
    assert_eq!(project.read("a.py"), "first()\nold()\nnew()\nlast()\n");
}

#[test]
fn lines_that_moved_to_another_file_are_a_proposal() {
    let function =
        |limit: u8| format!("def fetch():\n    limit = {limit}\n    return get(limit)\n");
    let rest = numbered_lines(20).replace(' ', "_");
    let project = Project::with(&[("a.py", &(function(1) + &rest)), ("b.py", "import net\n")]);
    project.edit("a.py", "limit = 1", "limit = 2");
    let change = project.checkpoint();
    project.write("a.py", &rest);
    project.write("b.py", format!("import net\n{}", function(2)));
    assert!(
        project.run(&format!("undo {change} --yes")).fails(3, "accept").stdout.contains("to b.py")
    );
    project.ok(&format!("undo {change} --yes --on-overlap accept"));
    assert_eq!(
        [project.read("a.py"), project.read("b.py")],
        [rest, format!("import net\n{}", function(1))]
    );
}

#[test]
fn a_created_file_goes_if_it_was_only_reformatted() {
    let project = Project::with(&[("keep", "")]);
    project.write("new.js", "let a='x'");
    let change = project.checkpoint();
    project.write("new.js", "let a = \"x\";\n");
    project.ok(&format!("undo {change} --yes"));
    assert!(!project.path("new.js").exists());
}

#[test]
fn binary_files_are_never_merged_by_lines() {
    let project = Project::with(&[("image", "\0a\nb\nc\nd\ne\n")]);
    project.edit("image", "a", "A");
    let change = project.checkpoint();
    project.edit("image", "e", "E");
    assert!(
        project.run(&format!("undo {change} --yes")).fails(3, "image").stdout.contains("binary")
    );
    project.ok(&format!("undo {change} --yes --on-overlap cascade"));
    assert_eq!(project.read("image"), "\0a\nb\nc\nd\ne\n");
}

#[test]
fn a_later_use_is_named_with_its_change() {
    let project = Project::with(&[("net.py", "import os\n"), ("app.py", "import net\n")]);
    project.write("net.py", "import os\ndef retry():\n    pass\n");
    let change = project.checkpoint();
    project.write("app.py", "import net\nnet.retry()\n");
    let later = project.checkpoint();
    let ran = project.run(&format!("undo {change} --yes --json")).ok();
    assert!(ran.stderr.contains("app.py:2 uses `retry`") && ran.stderr.contains(&later), "{ran:?}");
    let found = &ran.json()[0]["dependents"][0];
    assert_eq!([&found["name"], &found["path"], &found["change"]], ["retry", "app.py", &later]);
}

#[test]
fn a_name_that_another_file_declares_is_no_reason_to_warn() {
    let project =
        Project::with(&[("a.py", "pass\n"), ("b.py", "def retry(): pass\n"), ("app.py", "")]);
    project.write("a.py", "def retry(): pass\n");
    let change = project.checkpoint();
    project.write("app.py", "import b\nb.retry()\n");
    assert_eq!(project.json(&format!("undo {change} --dry-run"))[0]["dependents"], json!([]));
}

#[cfg(unix)]
#[test]
fn an_editor_works_on_a_copy_and_its_markers_never_reach_the_project() {
    let (project, change, _) = overlapping();
    let editor = project.scratch.join("editor");
    let seen = project.scratch.join("seen");
    // The first time it changes nothing; the second time it resolves the overlap.
    let script = "if [ -e \"$1\" ]; then grep -v '^[<|=>]\\|fifteen\\|rewritten' \"$1\" > \"$2\"; else cp \"$2\" \"$1\"; fi";
    std::fs::write(&editor, script).unwrap();
    let mut command = project.command(&format!("undo {change}"));
    command.env("EDITOR", format!("sh '{}' '{}'", editor.display(), seen.display()));
    let mut terminal = crate::tui::terminal::Terminal::start(&command, (100, 80));
    terminal.see("(Enter: quit)").press("e\r").see("still has conflict markers");
    assert_eq!(project.read("a"), a_with(["three", "rewritten", "last"]));
    terminal.press("e\r").see("Undo it?").press("y\r");
    assert!(terminal.end().success());
    assert_eq!(project.read("a"), a_with(["line 3", "line 15", "last"]));
}
