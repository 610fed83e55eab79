//! The main job: three prompts to Claude Code, known from its transcript alone, and the middle one
//! undone.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;
use whydid::engine::record;
use whydid::model::Time;

use crate::support::{Project, files_on_disk, paths_of, wait_until};
use crate::watching::wait_until_recorded;

/// Written by Claude Code 2.1.328 as it edited `shop.txt`, saved as `shop.py`.
const TRANSCRIPT: &str = include_str!("../fixtures/agents/claude-three-prompts.jsonl");

const TURNS: [(&str, &str); 3] = [
    ("Show two decimals on the receipt", "The receipt shows two decimals."),
    ("Make shipping free", "Shipping is free now."),
    ("Count quantities in the subtotal", "subtotal() now multiplies by the count."),
];

fn shop() -> Project {
    Project::with(&[("shop.py", include_str!("../fixtures/shop.txt")), ("notes", "")])
}

fn transcript_file(project: &Project) -> PathBuf {
    let name =
        project.root.to_str().unwrap().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    project.home.join(".claude/projects").join(name).join("session.jsonl")
}

fn append(project: &Project, text: &str) {
    let path = transcript_file(project);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

/// Plays the session again now: each record goes to `deliver`, and each edit is made and then
/// followed by `after_edit`.
fn replay(project: &Project, mut deliver: impl FnMut(String), after_edit: impl Fn()) {
    let root = serde_json::to_string(&project.root).unwrap();
    for line in TRANSCRIPT.replace("/home/dev/project", root.trim_matches('"')).lines() {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let now = Time::now();
        record["timestamp"] = format!("{:.3}", now.timestamp()).into();
        deliver(format!("{record}\n"));
        let tool = &record["message"]["content"][0];
        match (tool["name"].as_str(), &tool["input"]) {
            (Some("Edit"), input) => {
                project.edit(
                    "shop.py",
                    input["old_string"].as_str().unwrap(),
                    input["new_string"].as_str().unwrap(),
                );
            }
            (Some("Bash"), _) => project.edit("shop.py", "return 5", "return 0"),
            (Some(_), _) => continue,
            // A real model takes longer to answer than file times take to tick.
            (None, _) => {
                wait_until("the clock moves on", || Time::now().since(now).as_millis() > 12);
                continue;
            }
        }
        after_edit();
    }
}

#[track_caller]
fn assert_three_prompts(project: &Project) {
    let list = project.json("list");
    assert_eq!(list.len(), 4, "{list:#?}");
    for (change, (prompt, reply)) in list.iter().zip(TURNS) {
        assert_eq!(
            [&change["agent"], &change["prompt"], &change["reply"]],
            ["claude", prompt, reply]
        );
        assert_eq!(paths_of(change), ["shop.py"]);
        assert_eq!(change["files"][0]["inferred"], prompt == "Make shipping free");
    }
}

#[test]
fn the_middle_prompt_is_undone_and_everything_else_kept() {
    let project = shop();
    project.ok("daemon start");
    replay(&project, |line| append(&project, &line), || wait_until_recorded(&project));
    assert_three_prompts(&project);
    let middle = project.json("list")[1]["id"].as_str().unwrap().to_owned();

    project.edit("shop.py", "TAX = 0.2", "TAX = 0.25");
    assert!(project.json("list")[0]["prompt"].is_null());
    let text = project.read("shop.py");
    let before = files_on_disk(&project.root);
    project.ok(&format!("undo {middle} --yes"));
    assert_eq!(project.read("shop.py"), text.replace("return 0", "return 5"));
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn a_late_transcript_splits_a_burst_into_its_prompts_and_old_ids_still_resolve() {
    let project = shop();
    project.write(".whydid/config.json", r#"{"quiet_ms": 600000}"#);
    project.ok("daemon start");
    let mut transcript = String::new();
    replay(&project, |line| transcript += &line, || wait_until_recorded(&project));
    let unlabelled = project.json("list");
    assert_eq!(unlabelled.len(), 2);

    append(&project, &transcript);
    assert_three_prompts(&project);
    assert_eq!(project.json(&format!("diff {}", unlabelled[0]["id"]))[0]["agent"], "claude");
}

#[test]
fn unknown_and_half_written_records_cost_nothing() {
    let project = shop();
    let deliver = |line: String| {
        append(&project, "{\"type\":\"from-the-future\"}\nnot json\n");
        let (first, second) = line.split_at(line.len() / 2);
        append(&project, first);
        record::catch_up(&project.engine()).unwrap();
        append(&project, second);
    };
    replay(&project, deliver, || record::catch_up(&project.engine()).unwrap());
    assert_three_prompts(&project);
}

#[test]
fn prompts_that_nobody_watched_share_a_file_openly() {
    let project = shop();
    replay(&project, |line| append(&project, &line), || ());
    let change = project.json("list").remove(0);
    assert!(change["prompt"].is_null(), "the file holds more than one prompt's work: {change:#}");
    assert_eq!(change["candidates"][0]["prompt"], TURNS[2].0);
}

#[test]
fn a_run_of_hand_edits_does_not_bury_the_prompts() {
    let project = shop();
    let engine = project.engine();
    replay(&project, |line| append(&project, &line), || record::catch_up(&engine).unwrap());
    for round in 0..30 {
        project.write("notes", format!("{round}"));
        record::checkpoint(&engine, None).unwrap();
    }
    let list = project.ok("list");
    assert!(
        list.contains("3-30: 28 more edits")
            && TURNS.iter().all(|(prompt, _)| list.contains(prompt)),
        "{list}"
    );
    assert_eq!(project.ok("list --all").matches("no prompt recorded").count(), 30);
}
