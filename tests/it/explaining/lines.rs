//! `blame`, `why` and `prompt`.

use serde_json::json;

use super::{assert_holds, column, in_git, turn, writes};
use crate::support::{Project, numbered_lines};

fn prompts(project: &Project, file: &str) -> Vec<String> {
    column(&project.json(&format!("blame {file}")), "prompt")
}

#[test]
fn blame_names_the_prompt_behind_each_line_and_catches_up_first() {
    let project = Project::unwatched(&[("a.py", "start\n")]);
    let id = writes(&project, "Add two", "a.py", "start\ntwo\n");
    project.write("a.py", "start\ntwo\nby hand");
    let lines = project.json("blame a.py");
    assert_eq!(column(&lines, "kind"), ["init", "edit", "edit"]);
    assert_eq!(column(&lines, "text"), ["start", "two", "by hand"]);
    let fields = ["line", "change", "agent", "prompt"].map(|name| lines[1][name].clone());
    assert_eq!(fields, [json!(2), json!(id), json!("aider"), json!("Add two")]);
    assert!(lines[2]["prompt"].is_null() && lines[2]["agent"].is_null());
    assert_holds(&project.ok("why a.py:2"), &["two", "Add two", &id], &["first snapshot"]);
}

#[test]
fn blame_looks_through_reindenting_and_line_ends() {
    let project = Project::unwatched(&[]);
    writes(&project, "Write", "a.py", "one()\ntwo()\n");
    writes(&project, "Wrap", "a.py", "if x:\r\n\tone()\r\n\ttwo()\r\n");
    assert_eq!(prompts(&project, "a.py"), ["Wrap", "Write", "Write"]);
}

#[test]
fn lines_keep_their_prompt_through_a_stash_and_a_branch_switch() {
    needs!("git");
    for moves_on in [false, true] {
        let project = in_git(&[("a.txt", &numbered_lines(9))]);
        turn(&project, "aider", "Add it", "Done.", || {
            project.edit("a.txt", "line 2\n", "line 2\nmine\n")
        });
        for step in ["stash -q", "switch -q -c other", "switch -q main"] {
            project.git(step);
            project.ok("checkpoint");
        }
        if moves_on {
            project.edit("a.txt", "line 9", "last");
            project.git("commit -qam last");
            project.ok("checkpoint");
        }
        project.git("stash apply -q");
        assert_eq!(prompts(&project, "a.txt")[2], "Add it");
        assert_eq!(column(&project.json("list --since-commit"), "prompt").len(), 1);
    }
}

#[test]
fn lines_keep_their_prompt_through_undo_and_checkout() {
    needs!("git");
    let project = in_git(&[("a.txt", &numbered_lines(9))]);
    project.git("switch -q -c work");
    turn(&project, "aider", "First", "Done.", || project.edit("a.txt", "line 2\n", "x\n"));
    let second = turn(&project, "aider", "Second", "Done.", || project.edit("a.txt", "x\n", "y\n"));
    turn(&project, "aider", "Third", "Done.", || project.edit("a.txt", "line 8\n", "z\n"));
    project.ok(&format!("undo {second} --yes"));
    let expected = ["", "First", "", "", "", "", "", "Third", ""];
    assert_eq!(prompts(&project, "a.txt"), expected);
    for step in ["commit -qam work", "switch -q main", "switch -q work"] {
        project.git(step);
        project.ok("checkpoint");
    }
    assert_eq!(prompts(&project, "a.txt"), expected);
}

#[test]
fn a_restore_brings_back_the_origins_of_the_state_it_went_to() {
    let project = Project::unwatched(&[]);
    let first = writes(&project, "First", "a", "one\n");
    writes(&project, "Second", "a", "two\n");
    project.remove("a");
    project.checkpoint();
    project.ok(&format!("restore {first} --yes"));
    assert_eq!(prompts(&project, "a"), ["First"]);
}

#[test]
fn why_follows_renames_and_flags_what_was_built_on() {
    let project = Project::unwatched(&[("other", "x\n")]);
    let text = numbered_lines(10);
    let create = writes(&project, "Create", "old.rs", &text);
    let append = writes(&project, "Append", "old.rs", &format!("{text}tail\n"));
    let rename = turn(&project, "aider", "Rename", "Moved it and fixed line 3.", || {
        project.write("src/new.rs", project.read("old.rs").replace("line 3", "three"));
        project.remove("old.rs");
    });
    let events = project.json("why src/new.rs");
    assert_eq!(column(&events, "id"), [rename.as_str(), &append, &create]);
    assert_eq!(events[0]["renamed_from"], "old.rs");
    let builders: Vec<_> = events.iter().map(|event| event["built_on_by"].clone()).collect();
    assert_eq!(builders, [json!([]), json!([]), json!([rename])]);
    assert_eq!(prompts(&project, "src/new.rs")[1..4], ["Create", "Rename", "Create"]);
    let wanted =
        ["Moved it and fixed line 3.", "renamed from old.rs", &format!("built on by {rename}")];
    assert_holds(&project.ok("-C src why new.rs"), &wanted, &[]);

    project.ok(&format!("undo {rename} --yes"));
    assert_eq!(prompts(&project, "old.rs"), [vec!["Create"; 10], vec!["Append"]].concat());
    assert_eq!(project.json("why old.rs").last().unwrap()["built_on_by"], json!([]));
}

#[test]
fn what_cannot_be_explained_is_named() {
    let files =
        [(".gitignore", "*.log\n"), ("a.log", "x"), ("d/a", "1\n"), ("b.bin", "\0"), ("gone", "x")];
    let project = Project::unwatched(&files);
    project.remove("gone");
    for (command, cause) in [
        ("why nothing", "not in the history"),
        ("why a.log", "is ignored"),
        ("why d", "is a folder"),
        ("why d/a:2", "has 1 line"),
        ("why d/a:0", "no line 0"),
        ("blame b.bin", "is binary"),
        ("blame gone", "no longer exists"),
        ("blame ../elsewhere", "outside the project"),
        ("why d/a --ask", "unset WHYDID_AI"),
        ("prompt d/a", "no recorded edit"),
    ] {
        project.run(command).fails(1, cause);
    }
    assert_eq!(project.json("why gone")[0]["files"][0]["status"], "deleted");
}

#[test]
fn a_prompt_says_what_must_be_kept_or_that_a_revert_cannot_be_clean() {
    let project = Project::unwatched(&[("a.txt", &numbered_lines(20))]);
    let edit = |prompt, old, new| {
        turn(&project, "aider", prompt, "Done.", || project.edit("a.txt", old, new))
    };
    let first = edit("Retry thrice", "line 2\n", "retry 3\n");
    assert_holds(
        &project.ok("prompt a.txt --mode revert"),
        &["-line 2", "+retry 3", "No later change"],
        &[],
    );
    edit("Log it", "line 18\n", "log\n");
    let revert = format!("prompt a.txt --mode revert --change {first}");
    assert_holds(&project.ok(&revert), &["must be kept", "Log it"], &["impossible"]);
    let clash = edit("Retry more", "retry 3\n", "give up\n");
    assert_holds(&project.ok(&revert), &[&format!("clean revert is impossible: {clash}")], &[]);
    let onward = project.ok("prompt a.txt --mode continue --instruction 'Add jitter.'");
    assert_holds(&onward, &["Continue", "Add jitter.", "+give up"], &["Revert"]);
}

#[test]
fn recorded_text_cannot_drive_the_terminal() {
    let project = Project::unwatched(&[]);
    let text = "odd \u{1b}]0;title\u{7} text";
    turn(&project, "aider", text, text, || project.write("a", text));
    for command in
        ["blame a", "why a", "why a:1", "search odd", "search --code odd", "summary", "prompt a"]
    {
        assert_holds(&project.ok(&format!("--color always {command}")), &["␛]0;title"], &["\u{7}"]);
    }
}
