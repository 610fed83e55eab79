//! `search`, the filters and `recap`.

use serde_json::json;
use whydid::engine::{query, record};
use whydid::model::{Risk, Summary};

use super::{assert_holds, column, turn, writes};
use crate::support::Project;

fn rate(project: &Project, id: &str, risk: Risk) {
    let engine = project.engine();
    let change = query::resolve_change(&engine.snapshot().unwrap(), id).unwrap();
    let summary = "Hardens the gate".into();
    let reason = "Tokens leaked".into();
    let summary = Summary {
        summary,
        reason,
        decisions: vec!["Chose argon2".into()],
        risk,
        by: "test".into(),
    };
    record::put_summary(&engine, change.id, Some(&summary)).unwrap();
}

/// The ids of a turn by aider, one by goose that is rated high, and a hand edit.
fn history() -> (Project, [String; 3]) {
    let project = Project::unwatched(&[("src/auth.rs", "fn keep() {}\nfn old_name() {}\n")]);
    let first = turn(&project, "aider", "Fix the CAFÉ bug (a.*b)", "Renamed it.", || {
        project.edit("src/auth.rs", "old_name", "new_name");
    });
    project.turn("goose", "g7", "Write docs", || project.write("docs/guide.md", "see new_name\n"));
    let second = column(&project.json("list -n 1"), "id").remove(0);
    rate(&project, &second, Risk::High);
    project.write("src/util.rs", "x\n");
    let third = column(&project.json("checkpoint -m 'Before lunch'"), "id").remove(0);
    (project, [first, second, third])
}

#[test]
fn search_covers_words_paths_ids_and_code() {
    let (project, [first, second, third]) = history();
    let start = column(&project.json("list --all"), "id").remove(3);
    for (arguments, expected) in [
        ("café", vec![&first]),
        ("'(a.*b)'", vec![&first]),
        ("renamed", vec![&first]),
        ("argon2", vec![&second]),
        ("lunch", vec![&third]),
        ("src/", vec![&third, &first]),
        (&second[..6], vec![&second]),
        ("new_name", vec![]),
        ("--code new_name", vec![&second, &first]),
        ("--code old_name", vec![&first, &start]),
        ("--code keep", vec![&start]),
        ("--code new_name --file docs", vec![&second]),
        ("--code new_name --agent aider", vec![&first]),
    ] {
        // With a limit the newest changes are tried one by one; without, the tables are swept.
        for limit in ["", "-n 9"] {
            let found = column(&project.json(&format!("search {arguments} {limit}")), "id");
            assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{arguments} {limit}");
        }
    }
    assert_eq!(project.json("search café")[0]["number"], 3);
    assert_holds(&project.ok("search argon2"), &["found in: Chose argon2", "high risk"], &[]);
    assert_holds(
        &project.ok("search --code old_name -n 1"),
        &["src/auth.rs: - fn old_name() {}"],
        &[],
    );
    project.run("search absent").fails(0, "No change mentions");
    project.run("search ''").fails(2, "no text");
}

#[test]
fn lists_are_filtered_and_keep_their_numbers() {
    let (project, _) = history();
    for (filter, expected) in [
        ("--agent Aider", vec![3]),
        ("--agent you", vec![1]),
        ("--session g", vec![2]),
        ("--file src", vec![1, 3, 4]),
        ("--file src/util.rs --file docs", vec![1, 2]),
        ("--risk high,medium", vec![2]),
        ("--risk unrated --agent goose", vec![]),
        ("--since 1h --until today", vec![1, 2, 3, 4]),
        ("--until 2h", vec![]),
        ("--since 2999-01-01T10:00", vec![]),
    ] {
        for extent in ["", "--all"] {
            let rows = project.json(&format!("list {filter} {extent}"));
            let numbers: Vec<_> = rows.iter().map(|row| row["number"].as_u64().unwrap()).collect();
            assert_eq!(numbers, expected, "{filter} {extent}");
        }
    }
    project.run("list --since soon").fails(2, "such as 30m");
    project.run("list --risk scary").fails(2, "high, medium, low or unrated");
    project.run("list --session nobody").fails(1, "no session");
}

#[test]
fn a_recap_counts_the_work_and_names_problems_with_their_fix() {
    let (project, [_, second, _]) = history();
    writes(&project, "More", "src/auth.rs", "fn keep() {}\n");
    project.ok("undo --yes");
    for (command, buckets) in [("recap", 24), ("doctor --week", 7)] {
        let recap = project.json(command).remove(0);
        let figures =
            ["changes", "undone", "files", "added", "removed"].map(|name| recap[name].clone());
        assert_eq!(figures, [5, 1, 3, 3, 2].map(|figure| json!(figure)));
        assert_eq!(
            recap["most_edited"][0],
            json!({"path": "src/auth.rs", "changes": 2, "added": 1, "removed": 2})
        );
        assert_eq!(recap["risk"], json!({"high": 1, "medium": 0, "low": 0, "unrated": 3}));
        assert_eq!(recap["activity"].as_array().unwrap().len(), buckets);
        let wanted =
            ["█", "aider 2", &second, "Hardens the gate", "no watcher", "whydid daemon start"];
        assert_holds(&project.ok(command), &wanted, &[]);
    }
}

#[test]
fn code_is_found_in_the_middle_of_a_long_file_and_only_where_it_changed() {
    let project = Project::unwatched(&[("a", &crate::support::numbered_lines(500))]);
    let steps = [
        ("line 250\n", "needle(1)\n"),
        ("line 9\n", "x\n"),
        ("(1)", "(2)"),
        ("line 251\n", "y\n"),
        ("needle", "pin"),
    ];
    for (index, (old, new)) in steps.into_iter().enumerate() {
        turn(&project, "aider", &index.to_string(), "Done.", || project.edit("a", old, new));
    }
    assert_eq!(column(&project.json("search --code NEEDLE"), "prompt"), ["4", "2", "0"]);
}
