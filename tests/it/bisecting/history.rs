//! Which states a bisect tests, in histories that are not a plain row of changes.

use whydid::engine::record;
use whydid::model::{Tool, WriteScope};

use super::*;

/// An edit by one of several sessions that are at work at once.
fn edit_as(project: &Project, engine: &Engine, session: &str, path: &str, text: &str) {
    let tool = Tool {
        id: None,
        lasted: None,
        mentions: Default::default(),
        reach: WriteScope::Files(vec![project.path(path)]),
    };
    say(engine, session, EventKind::ToolStarted(tool.clone()));
    project.write(path, text);
    say(engine, session, EventKind::ToolEnded(tool));
}

fn commit(project: &Project) {
    project.git("add -A");
    project.git("commit -qm work");
}

#[test]
fn a_turn_that_is_broken_half_way_is_not_blamed() {
    let (project, ids) = broken_at(0, 3);
    let engine = project.engine();
    for number in 0..4 {
        turn(&engine, "Refactor", || {
            project.write("value", "half done\n");
            record::catch_up(&engine).unwrap();
            project.write("value", format!("good {number}\n"));
        });
    }
    let id = turn(&engine, "Break", || project.write("other", ""));
    let test = "grep -q half value && exit 9; ! test -e other";
    let runs = bisect(&project, &format!("--good {}", ids[1]), test).blames(&id).runs;
    assert!(runs.iter().all(|run| run["status"] != 9));
}

#[test]
fn changes_that_overlap_in_time_are_told_apart() {
    for culprit in ["a", "b", "c"] {
        let project = Project::with(&[("a", "good"), ("b", "good"), ("c", "good")]);
        let engine = project.engine();
        let sessions = ["a", "b", "c"];
        for session in sessions {
            say(&engine, session, EventKind::Prompt { text: session.into(), record: None });
            edit_as(
                &project,
                &engine,
                session,
                session,
                if session == culprit { "evil" } else { "fine" },
            );
        }
        for session in sessions {
            edit_as(&project, &engine, session, &format!("{session}.md"), "notes");
            say(&engine, session, EventKind::Reply { text: None });
        }
        let result = bisect(&project, "", "! grep -q evil a b c").result;
        assert_eq!(
            (&result["prompt"], &result["undo"]),
            (&culprit.into(), &"passes".into()),
            "{result}"
        );
        let both =
            bisect(&project, "", "grep -q good a && grep -q good c").blames_nothing(1, "range");
        assert_eq!(both.result["range"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn a_detour_to_another_git_branch_is_not_tested() {
    needs!("git");
    let project = Project::with(&[("value", "good\n")]);
    project.git("init -q");
    commit(&project);
    let ids = turns(&project, 2, |number| project.write("value", ["good\n", "evil\n"][number - 1]));
    commit(&project);
    project.git("checkout -qb old HEAD~1");
    project.checkpoint();
    turns(&project, 6, |_| {});
    commit(&project);
    project.git("checkout -q main");
    project.checkpoint();
    bisect(&project, "", CHECK).blames(&ids[2]);
}

#[test]
fn a_break_that_a_merge_brought_in_is_traced_to_its_prompt() {
    needs!("git");
    let project = Project::with(&[("value", "good\n")]);
    project.git("init -q");
    commit(&project);
    let engine = project.engine();
    turn(&engine, "On main", || project.write("notes", ""));
    commit(&project);
    project.git("checkout -qb feature");
    let ids = turns(&project, 5, |number| {
        project.write(if number == 3 { "value" } else { "other" }, number.to_string())
    });
    commit(&project);
    project.git("checkout -q main");
    project.checkpoint();
    project.git("merge -q feature");
    let merge = project.checkpoint();
    assert_eq!(bisect(&project, "", CHECK).blames(&ids[3]).result["brought_by"], merge);
}

#[test]
fn the_search_starts_from_the_last_pass_but_does_not_trust_it() {
    let (project, _) = broken_at(0, 30);
    project.ok(&format!("test '{CHECK}'"));
    let ids = turns(&project, 4, |number| {
        project.write("value", if number < 2 { "good" } else { "evil" })
    });
    let runs = bisect(&project, "", CHECK).blames(&ids[2]).runs;
    assert_eq!(runs[1]["suspects"], 4);

    // It passed only for a reason outside the project.
    let (project, ids) = broken_at(3, 10);
    let test = format!("{CHECK} || test -n \"$LENIENT\"");
    Ran::from(project.command("test").arg(&test).env("LENIENT", "1"), b"").ok();
    turn(&project.engine(), "Harmless", || project.write("notes", ""));
    bisect(&project, "", &test).blames(&ids[3]);
}

#[test]
fn a_line_that_a_restore_left_is_not_searched() {
    let (project, ids) = broken_at(2, 4);
    let engine = project.engine();
    let left = turn(&engine, "Mend", || project.write("value", "good\n"));
    project.ok(&format!("restore {} --yes", ids[3]));
    turns(&project, 2, |_| {});
    bisect(&project, "", CHECK).blames(&ids[2]);
    project.run(&format!("bisect true --good {left}")).fails(1, "did not grow from");
}
