//! Restore, fork, milestones, the timeline, and reading past states.

use serde_json::{Value, json};

use crate::support::{Project, Ran, files_on_disk};

/// `a` holds 0, then 1, then 2; the second change also adds `b`.
fn two_changes() -> (Project, String, String) {
    let project = Project::with(&[("a", "0\n")]);
    project.write("a", "1\n");
    let first = project.checkpoint();
    project.write("a", "2\n");
    project.write("b", "b\n");
    let second = project.checkpoint();
    (project, first, second)
}

/// Each row's kind, the number of its parent, and its branch.
fn graph(project: &Project) -> Vec<Value> {
    let rows = project.json("timeline");
    let number = |id: &Value| rows.iter().position(|row| row["id"] == *id).map(|index| index + 1);
    rows.iter().map(|row| json!([row["kind"], number(&row["parent"]), row["branch"]])).collect()
}

#[test]
fn restoring_and_forking_lose_nothing_and_the_graph_is_right() {
    let (project, first, second) = two_changes();
    project.write("unsaved", "typed just now");
    let latest = files_on_disk(&project.root);
    project.ok(&format!("restore {first} --yes"));
    assert_eq!((project.read("a"), files_on_disk(&project.root).len()), ("1\n".into(), 1));
    assert_eq!(project.ok("show 2 unsaved"), "typed just now");

    let said = project.ok(&format!("fork {second} other --yes"));
    assert!(said.contains("whydid restore main"), "{said}");
    project.write("a", "other\n");
    let expected = json!([
        ["edit", 2, "other"],
        ["fork", 5, "other"],
        ["restore", 6, "main"],
        ["edit", 5, "main"],
        ["edit", 6, "main"],
        ["edit", 7, "main"],
        ["init", null, "main"],
    ]);
    assert_eq!(json!(graph(&project)), expected);
    let drawn = project.ok("timeline");
    let lanes: Vec<_> =
        drawn.lines().map(|line| line.split(char::is_numeric).next().unwrap().trim()).collect();
    assert_eq!(lanes, ["@", "●", "│ ●", "│ │ ●", "●─│─╯", "●─╯", "●"], "{drawn}");
    assert!(["(other)", "(main)", "(left by a restore)"].iter().all(|label| drawn.contains(label)));

    for (point, a) in [("main", "1\n"), ("other", "other\n")] {
        project.ok(&format!("restore {point} --yes"));
        assert_eq!((project.read("a"), &graph(&project)[0][2]), (a.into(), &json!(point)));
    }
    project.ok("restore 6 --yes");
    assert_eq!(files_on_disk(&project.root), latest);
}

#[test]
fn a_restore_previews_its_deletions_and_needs_consent() {
    let (project, first, _) = two_changes();
    let preview = project.ok(&format!("restore {first} --dry-run"));
    assert!(preview.contains("b (deleted)") && preview.contains("-2\n+1"), "{preview}");
    project.run(&format!("restore {first}")).fails(3, "--yes");
    project.run(&format!("fork {first} other")).fails(3, "--yes");
    assert_eq!(project.read("a"), "2\n");
    assert!(project.ok("restore 1 --yes").contains("Nothing to restore"));
    assert_eq!(graph(&project).len(), 3);
}

#[test]
fn some_files_can_be_restored_to_before_a_change() {
    let (project, first, _) = two_changes();
    project.run(&format!("restore {first} --only typo --yes")).fails(1, "typo");
    project.run("restore 3 --before --yes").fails(1, "nothing before");
    project.ok(&format!("restore {first} --before --only a --yes"));
    assert_eq!([project.read("a"), project.read("b")], ["0\n", "b\n"]);
    assert_eq!(graph(&project)[0], json!(["restore", 2, "main"]));
}

#[test]
fn undoing_a_fork_goes_back_onto_the_line_it_left() {
    let (project, first, _) = two_changes();
    project.ok(&format!("fork {first} other --yes"));
    project.ok("undo --yes");
    assert_eq!(
        (project.read("a"), &graph(&project)[0]),
        ("2\n".into(), &json!(["undo", 3, "main"]))
    );
}

#[test]
fn a_state_can_be_written_to_another_folder() {
    let (project, _, second) = two_changes();
    let then = files_on_disk(&project.root);
    project.write("a", "3\n");
    project.ok(&format!("fork {second} --into ../copy"));
    assert_eq!(
        (files_on_disk(&project.scratch.join("copy")), project.read("a")),
        (then, "3\n".into())
    );
    project.run("fork 1 --into ../copy").fails(1, "not empty");
    project.run("fork 1 --into inside").fails(1, "inside the project");
    project.run("fork 1 --into ../missing/../project/inside").fails(1, "inside the project");
}

#[test]
fn a_milestone_stands_for_its_state_until_it_is_removed() {
    let (project, first, _) = two_changes();
    project.ok(&format!("milestone {first} v1 launch"));
    assert_eq!(project.json("milestone")[0]["id"], first);
    assert_eq!(project.json("timeline")[1]["milestone"], "v1 launch");
    assert_eq!(project.ok("show 'v1 launch' a"), "1\n");
    for taken in ["'v1 launch'", "main", "12", "s3", "a..b", &first] {
        assert_eq!(project.run(&format!("milestone 1 {taken}")).code, 1, "{taken}");
        assert_eq!(project.run(&format!("fork 1 {taken} --yes")).code, 1, "{taken}");
    }
    project.ok("milestone --remove 'v1 launch'");
    assert!(project.json("milestone").is_empty());
    project.run("milestone --remove 'v1 launch'").fails(1, "no milestone");
}

#[test]
fn the_states_within_a_change_can_be_listed_compared_and_restored() {
    let project = Project::unwatched(&[("a", "0\n")]);
    project.turn("aider", "s", "Try things", || {
        project.write("brief", "here for a moment\n");
        project.ok("list");
        project.remove("brief");
        project.write("a", "1\n");
    });
    let states = project.json("timeline --states")[0]["states"].clone();
    let early = states[1]["id"].as_str().unwrap();
    assert!(project.ok("timeline --states").contains("A brief"));
    assert!(project.ok(&format!("diff {early}")).contains("+here for a moment"));
    assert!(project.ok(&format!("diff {early}..")).contains("-here for a moment"));
    project.ok(&format!("restore {early} --only brief --yes"));
    assert_eq!([project.read("a"), project.read("brief")], ["1\n", "here for a moment\n"]);
}

#[test]
fn show_gives_exact_bytes() {
    let (project, first, _) = two_changes();
    let bytes = b"\x1b[31m\xff\r\n\0no end";
    project.write("odd", bytes);
    project.checkpoint();
    assert_eq!(project.command("show 1 odd").output().unwrap().stdout, bytes);
    assert_eq!(project.ok(&format!("show {first} a --before")), "0\n");
    project.run(&format!("show {first} b")).fails(1, "no file b");
}

#[cfg(unix)]
#[test]
fn git_applies_a_patch_of_every_kind_of_file_both_ways() {
    needs!("git");
    let files = [
        ("text", "a\r\nb"),
        ("gone", "x\n"),
        ("run", "#!\n"),
        ("link", "file"),
        ("image", "\0old"),
    ];
    let project = Project::with(&files);
    let before = files_on_disk(&project.root);
    project.write("text", b"a\r\n\xe9\x1b[0m\nc");
    project.remove("gone");
    crate::support::chmod(&project.path("run"), 0o755);
    project.remove("link");
    std::os::unix::fs::symlink("text", project.path("link")).unwrap();
    project.checkpoint();
    project.write("image", (0..4000u32).map(|n| (n * n % 251) as u8).collect::<Vec<_>>());
    project.write("new é/\"with\" space", "new\n");
    project.write("empty", "");
    project.checkpoint();
    let after = files_on_disk(&project.root);

    let patch = project.command("diff 3..1 --patch").output().unwrap().stdout;
    let contents = |files: crate::support::Files| {
        files.into_iter().map(|(path, (_, bytes))| (path, bytes)).collect::<Vec<_>>()
    };
    for (flags, expected) in [(&["apply", "-R"][..], before), (&["apply"], after)] {
        Ran::from(project.program("git").args(flags), &patch).ok();
        assert_eq!(contents(files_on_disk(&project.root)), contents(expected));
    }
    assert!(String::from_utf8_lossy(&patch).contains("old mode 100644\nnew mode 100755"));
}
