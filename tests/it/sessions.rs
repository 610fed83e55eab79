//! Sessions as work logs, undoing one, and telling the agent.

use serde_json::{Value, json};

use crate::scripted_agent::Agent;
use crate::support::{Project, files_on_disk, numbered_lines};

#[test]
fn a_session_lists_every_turn_even_one_that_changed_nothing() {
    let project = Project::unwatched(&[]);
    project
        .turn("aider", "0123456789-first-session", "Write \u{1b}[31ma", || project.write("a", "x"));
    project.turn("aider", "0123456789-first-session", "Explain", || ());
    project.turn("aider", "0123456789-second-session", "Other", || ());
    let sessions = project.json("sessions");
    assert_eq!(sessions[0]["id"], "0123456789-second-session");
    let turns = &sessions[1]["turns"];
    assert_eq!(turns[0]["changes"], json!([project.json("list")[0]["id"]]));
    assert_eq!((&turns[1]["reply"], &turns[1]["changes"]), (&json!("Done: Explain"), &json!([])));

    assert!(project.ok("sessions").contains("Session 0123456789-f "));
    let log = project.ok("sessions 0123456789-f --color always");
    assert!(
        log.contains("no changes") && !log.contains("Other") && !log.contains("\u{1b}[31ma"),
        "{log}"
    );
    project.run("sessions 0123").fails(1, "2 sessions match");
    project.run("sessions nope").fails(1, "whydid sessions");
}

#[test]
fn undoing_a_session_keeps_the_other_session_and_the_users_work() {
    let project = Project::unwatched(&[("shared", &numbered_lines(30))]);
    project.turn("claude", "A", "One", || project.edit("shared", "line 1\n", "A\n"));
    project.turn("codex", "B", "Two", || project.edit("shared", "line 10\n", "B\n"));
    project.edit("shared", "line 20\n", "mine\n");
    project.turn("claude", "A", "Three", || {
        project.edit("shared", "line 30\n", "A again\n");
        project.write("foo", "x");
    });
    project.write("notes.md", "mine");
    let before = files_on_disk(&project.root);
    project.ok("undo --session A --yes");
    assert_eq!(
        project.read("shared"),
        numbered_lines(30).replace("line 10\n", "B\n").replace("line 20\n", "mine\n")
    );
    assert!(!project.path("foo").exists() && project.path("notes.md").exists());
    assert!(project.ok("undo --session A --yes").contains("othing to undo"));
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn a_session_that_only_talked_has_nothing_to_undo() {
    let project = Project::unwatched(&[]);
    project.turn("claude", "A", "Edit", || project.write("a", "x"));
    project.turn("claude", "B", "Talk", || ());
    assert!(project.ok("undo --session B --yes").contains("othing to undo"));
    assert!(project.json("undo --session B --yes")[0]["id"].is_null());
    assert_eq!(project.read("a"), "x");
}

#[test]
fn an_overlap_stops_a_session_undo_before_anything_is_written() {
    let project = Project::unwatched(&[("a", "one\n")]);
    project.turn("claude", "A", "First", || project.write("b", "x"));
    project.turn("claude", "A", "Second", || project.write("a", "two\n"));
    project.write("a", "three\n");
    let blocker = project.checkpoint();
    let before = files_on_disk(&project.root);
    let ran = project.run("--json undo --session A --yes").fails(3, "overlap");
    let overlap = &ran.json()[0]["overlaps"][0];
    assert_eq!((&overlap["path"], &overlap["blockers"]), (&json!("a"), &json!([blocker])));
    assert_eq!(files_on_disk(&project.root), before);
}

/// A session whose one turn, which wrote `a`, has been undone.
fn undone<'p>(project: &'p Project, name: &'static str) -> Agent<'p> {
    let mut agent = Agent::new(project, name, "s");
    agent.prompt("Add retries");
    agent.write("a", "x");
    agent.stop();
    project.ok("undo --yes");
    agent
}

#[test]
fn the_agent_whose_work_was_undone_is_told_once() {
    for name in ["claude", "codex"] {
        let project = Project::unwatched(&[]);
        let mut agent = undone(&project, name);
        assert_eq!(Agent::new(&project, name, "unrelated").prompt("Hello"), "");
        assert_eq!(agent.send("Stop", json!({})), "");
        let answer: Value = serde_json::from_str(&agent.prompt("Go on")).unwrap();
        assert_eq!(answer["hookSpecificOutput"]["hookEventName"], "UserPromptSubmit");
        let note = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert!(note.contains("\"Add retries\"") && note.contains("a (deleted)"), "{note}");
        assert_eq!(agent.prompt("And on"), "");
    }
}

#[test]
fn cursor_and_generic_tools_are_told_in_their_own_forms() {
    let project = Project::unwatched(&[]);
    let cursor = |event| {
        project.hook(
            "cursor",
            &json!({"hook_event_name": event, "conversation_id": "c", "prompt": "Go"}),
        )
    };
    assert_eq!(cursor("beforeSubmitPrompt"), "{\"continue\":true}\n");
    project.write("a", "x");
    assert_eq!(cursor("stop"), "{}\n");
    project.ok("undo --yes");
    let answer: Value = serde_json::from_str(&cursor("beforeSubmitPrompt")).unwrap();
    assert!(answer["continue"] == true && answer["additional_context"].is_string());
    cursor("stop");

    project.turn("aider", "s", "Write b", || project.write("b", "x"));
    project.ok("undo --yes");
    let note = project.hook(
        "generic",
        &json!({"event": "prompt", "agent": "aider", "session": "s", "text": "Next"}),
    );
    assert!(note.starts_with("whydid: ") && note.contains("b (deleted)"), "{note}");
}

#[test]
fn an_undo_that_was_redone_meanwhile_is_no_news() {
    let project = Project::unwatched(&[]);
    let mut agent = undone(&project, "claude");
    project.ok("undo --yes");
    assert_eq!(agent.prompt("Go on"), "");
}

#[test]
fn a_restore_is_told_to_the_sessions_that_it_goes_back_past() {
    let project = Project::unwatched(&[]);
    let mut agent = Agent::new(&project, "codex", "s");
    agent.prompt("Add retries");
    agent.write("a", "x");
    agent.stop();
    project.ok("restore 2 --yes");
    assert!(agent.prompt("Go on").contains("earlier state"));
}

#[test]
fn a_setting_turns_the_note_off() {
    let project = Project::unwatched(&[]);
    project.write(".whydid/config.json", r#"{"tell_agents": false}"#);
    assert_eq!(undone(&project, "claude").prompt("Go on"), "");
}
