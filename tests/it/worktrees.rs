//! Linked git worktrees get histories of their own.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whydid::engine::project::{self, Location};
use whydid::model::Time;

use crate::scripted_agent::Agent;
use crate::support::{Project, Ran, paths_of, wait_until};

fn repository() -> Project {
    let project = Project::bare();
    project.write("a", "1");
    project.git("init -q");
    project.git("add -A");
    project.git("commit -qm first");
    project.ok("init");
    project
}

fn add_worktree(project: &Project, path: PathBuf) -> PathBuf {
    project.git(&format!("worktree add -q {}", shell_words::quote(path.to_str().unwrap())));
    path
}

fn json_in(project: &Project, worktree: &Path, arguments: &str) -> Vec<Value> {
    Ran::from(project.command(&format!("--json {arguments}")).current_dir(worktree), b"")
        .ok()
        .json()
}

#[test]
fn the_watcher_gives_each_new_worktree_a_history_and_a_watcher() {
    needs!("git");
    let project = repository();
    project.write(".whydid/config.json", r#"{"max_file_mib": 7}"#);
    project.ok("daemon start");
    for path in [project.scratch.join("beside"), project.path(".claude/worktrees/inside")] {
        let worktree = add_worktree(&project, path);
        let location = Location::at(&worktree, project.engine().user()).unwrap();
        wait_until("it is watched", || {
            project::watcher_info(&location).is_some_and(|watcher| watcher.ready)
        });
        fs::write(worktree.join("a"), "2").unwrap();
        let list = json_in(&project, &worktree, "list");
        assert_eq!(list.iter().map(paths_of).collect::<Vec<_>>(), [["a"], ["a"]]);
        assert!(fs::read_to_string(project::config_file(&location)).unwrap().contains('7'));
        let listed = json!([{"path": worktree, "has_history": true, "watching": true}]);
        assert_eq!(project.json("status")[0]["worktrees"], listed);
        assert!(project.ok("status").contains(worktree.to_str().unwrap()));

        json_in(&project, &worktree, "daemon stop");
        project
            .git(&format!("worktree remove -f {}", shell_words::quote(worktree.to_str().unwrap())));
    }
    assert_eq!(project.recorded_paths(), ["a"]);
}

#[test]
fn an_agents_first_hook_in_a_worktree_starts_its_history() {
    needs!("git");
    let project = repository();
    project.ok("daemon stop");
    let worktree = add_worktree(&project, project.scratch.join("agent"));
    let send =
        |event| project.hook("generic", &json!({"event": event, "text": "Go", "cwd": worktree}));
    send("prompt");
    assert!(worktree.join(".whydid").exists());
    assert_eq!(json_in(&project, &worktree, "list").len(), 1);
    fs::write(worktree.join("b"), "x").unwrap();
    send("reply");
    let change = &json_in(&project, &worktree, "list")[0];
    assert_eq!((&change["prompt"], paths_of(change)), (&json!("Go"), vec!["b"]));
    assert!(project.json("sessions").is_empty());
    assert_eq!(json_in(&project, &worktree, "status")[0]["watching"], false);
}

#[test]
fn a_worktree_of_a_project_without_whydid_is_left_alone() {
    needs!("git");
    let project = repository();
    project.remove(".whydid");
    let worktree = add_worktree(&project, project.scratch.join("plain"));
    project.hook("generic", &json!({"event": "prompt", "text": "Go", "cwd": worktree}));
    assert!(!worktree.join(".whydid").exists());
}

#[test]
fn a_subagent_given_a_worktree_works_there_under_its_sessions_prompt() {
    needs!("git");
    let project = repository();
    project.ok("daemon stop");
    let mut claude = Agent::new(&project, "claude", "s");
    claude.prompt("Delegate");
    let worktree = add_worktree(&project, project.path(".claude/worktrees/agent-1"));
    json_in(&project, &worktree, "list");
    let record = |kind: &str, content: Value| {
        let time = format!("{:.3}", Time::now().timestamp());
        json!({"type": kind, "sessionId": "s", "promptId": "1", "isSidechain": true, "agentId": "1",
            "cwd": worktree, "timestamp": time, "message": {"content": content}})
    };
    let mut records = vec![record("user", json!("Write b"))];
    records.push(record("assistant", json!([{"type": "tool_use", "id": "t", "name": "Bash"}])));
    fs::write(worktree.join("b"), "x").unwrap();
    records.push(record("user", json!([{"type": "tool_result", "tool_use_id": "t"}])));
    let transcripts = crate::replays::transcript_folder(&project);
    fs::create_dir_all(transcripts.join("s/subagents")).unwrap();
    fs::write(transcripts.join("s.jsonl"), "").unwrap();
    let lines: String = records.iter().map(|record| record.to_string() + "\n").collect();
    fs::write(transcripts.join("s/subagents/agent-1.jsonl"), lines).unwrap();

    let change = &json_in(&project, &worktree, "list")[0];
    assert_eq!((&change["prompt"], paths_of(change)), (&json!("Delegate"), vec!["b"]));
    assert_eq!(change["running"], false);
}

#[test]
fn a_worktree_made_where_one_was_removed_takes_up_its_history() {
    needs!("git");
    let project = repository();
    project.ok("daemon stop");
    let worktree = add_worktree(&project, project.scratch.join("again"));
    json_in(&project, &worktree, "list");
    fs::write(worktree.join("uncommitted"), "x").unwrap();
    let id = json_in(&project, &worktree, "checkpoint")[0]["id"].clone();
    project.git("worktree remove -f ../again");
    project.git("worktree add -q ../again");
    let ran = Ran::from(project.command(&format!("diff {id}")).current_dir(&worktree), b"").ok();
    assert!(ran.stdout.contains("uncommitted") && ran.stderr.is_empty(), "{ran:?}");
}
