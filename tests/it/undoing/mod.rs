//! Undoing one change from the middle.

#[cfg(unix)]
mod folders;
mod git_work;
mod graph;
mod hazards;
#[cfg(target_os = "linux")]
mod one_workflow;
mod overlaps;
#[cfg(unix)]
mod properties;
mod sets;
mod staged;

use whydid::engine::rewind::{self, PlanChanged, UndoRequest};
use whydid::engine::{query, record};

use crate::support::{Project, files_on_disk, numbered_lines};

/// Three changes to different parts of one file; the second also adds a file.
fn three_changes() -> (Project, [String; 3]) {
    let project = Project::with(&[("a", &numbered_lines(30))]);
    let ids = [("line 3\n", "three\n"), ("line 15\n", "fifteen\n"), ("line 27\n", "last\n")].map(
        |(old, new)| {
            project.edit("a", old, new);
            if new == "fifteen\n" {
                project.write("new/b", "b");
            }
            project.checkpoint()
        },
    );
    (project, ids)
}

#[test]
fn undo_takes_out_one_change_and_can_be_undone() {
    let (project, [_, middle, _]) = three_changes();
    project.edit("a", "line 20\n", "by hand, not yet recorded\n");
    let before = files_on_disk(&project.root);

    let undo = project.json("undo 2 --yes").remove(0);
    let expected =
        String::from_utf8_lossy(&before[std::path::Path::new("a")].1).replace("fifteen", "line 15");
    assert_eq!(project.read("a"), expected);
    assert!(!project.path("new").exists(), "a folder that the undo emptied goes too");
    let undone_by = || project.json(&format!("diff {middle}"))[0]["undone_by"].clone();
    assert_eq!(undone_by(), undo["id"]);

    assert!(project.ok("undo --dry-run").contains("redo"));
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
    assert!(undone_by().is_null());
}

#[test]
fn nothing_is_written_without_consent() {
    let (project, _) = three_changes();
    let before = files_on_disk(&project.root);
    assert!(project.ok("undo 2 --dry-run").contains("-fifteen\n+line 15"));
    assert!(project.json("undo 2 --dry-run")[0]["id"].is_null());
    project.run("undo 2").fails(3, "--yes");
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn only_picks_files_and_folders() {
    let (project, _) = three_changes();
    project.ok("undo 2 --only new --yes");
    assert!(project.read("a").contains("fifteen") && !project.path("new/b").exists());
    assert!(project.ok("list").contains("partly undone"));
}

#[test]
fn an_overlap_names_the_later_change_and_writes_nothing() {
    let (project, [_, middle, _]) = three_changes();
    project.edit("a", "fifteen", "quite another thing");
    let later = project.checkpoint();
    project.edit("a", "line 1\n", "one\n");
    project.checkpoint();
    let before = files_on_disk(&project.root);

    let line = project
        .run(&format!("undo {middle} --yes --json"))
        .fails(3, "nothing was written")
        .json()
        .remove(0);
    assert_eq!(line["overlaps"][0]["path"], "a");
    assert_eq!(line["overlaps"][0]["blockers"], serde_json::json!([later]));
    assert!(line["id"].is_null());
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn later_work_in_a_file_that_the_change_created_is_never_deleted() {
    let (project, [_, middle, _]) = three_changes();
    project.write("new/b", "b, and much more");
    project.run(&format!("undo {middle} --yes")).fails(3, "new/b");
    assert_eq!(project.read("new/b"), "b, and much more");
}

#[test]
fn undoing_twice_says_that_there_is_nothing_to_do() {
    let (project, [_, middle, _]) = three_changes();
    project.ok(&format!("undo {middle} --yes"));
    assert!(project.ok(&format!("undo {middle} --yes")).contains("Nothing to undo"));
    assert_eq!(project.json("list").len(), 5);
}

#[test]
fn a_plan_that_the_disk_has_outrun_is_not_applied() {
    let (project, [_, middle, _]) = three_changes();
    let engine = project.engine();
    record::catch_up(&engine).unwrap();
    let change = query::resolve_change(&engine.snapshot().unwrap(), &middle).unwrap();
    let request = UndoRequest { changes: vec![change.id], ..UndoRequest::default() };
    let shown = rewind::plan_undo(&engine.snapshot().unwrap(), &request).unwrap();
    project.edit("a", "line 1\n", "typed during the preview\n");
    let before = files_on_disk(&project.root);

    assert!(rewind::apply_undo(&engine, &request, &shown).unwrap_err().is::<PlanChanged>());
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn a_file_and_a_folder_can_trade_names_and_back() {
    let project = Project::with(&[("was-file", "f"), ("was-folder/deep/x", "x")]);
    let before = files_on_disk(&project.root);
    project.remove("was-file");
    project.remove("was-folder");
    project.write("was-file/deep/y", "y");
    project.write("was-folder", "g");
    let after = files_on_disk(&project.root);

    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), after);
    assert!(project.ok("checkpoint").contains("Nothing new"));
}

#[test]
fn undoing_a_change_to_many_files_leaves_nothing_behind() {
    let project = Project::with(&[]);
    let write_all = |range: std::ops::Range<usize>, text| {
        range.for_each(|n| project.write(format!("{}/{n}", n / 50), text))
    };
    write_all(0..400, "old");
    project.checkpoint();
    let before = files_on_disk(&project.root);
    write_all(0..500, "new");
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
    assert!(!project.path("9").exists());
}

#[test]
fn a_file_that_is_now_ignored_is_never_overwritten() {
    let project = Project::with(&[("data", "1")]);
    project.write("data", "2");
    let change = project.checkpoint();
    project.write(".gitignore", "data\n");
    project.checkpoint();
    project.write("data", "only copy");
    project.run(&format!("undo {change} --yes")).fails(3, "data");
    assert_eq!(project.read("data"), "only copy");
}
