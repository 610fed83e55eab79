//! Whose edit it is, when several work at once and when evidence is late or missing.

use std::time::Duration;

use serde_json::json;
use whydid::engine::record;
use whydid::model::{
    Event, EventKind, EventSource, Mentions, SILENCE_LIMIT, Time, Tool, WriteScope,
};

use crate::scripted_agent::{Agent, outline};
use crate::support::{Project, numbered_lines, wait_until};
use crate::watching::wait_until_recorded;

#[test]
fn two_agents_and_a_person_each_get_their_own_changes() {
    let project = Project::with(&[("shared", &numbered_lines(30))]);
    project.ok("daemon start");
    let mut claude = Agent::new(&project, "claude", "a");
    let mut codex = Agent::new(&project, "codex", "b");
    claude.prompt("Top");
    codex.prompt("Bottom");
    claude.write("shared", &project.read("shared").replace("line 1\n", "claude\n"));
    codex.write("shared", &project.read("shared").replace("line 30\n", "codex\n"));
    project.edit("shared", "line 15\n", "mine\n");
    // A named file is its tool's, even while another agent's command runs.
    codex.shell(|| {
        project.write("built", "x");
        claude.write("own", "x");
    });
    claude.stop();
    codex.stop();
    let mut changes = outline(&project);
    changes.sort();
    assert_eq!(changes, ["Bottom | built? shared", "Top | own shared", "hand | shared"]);
}

#[test]
fn two_commands_at_once_are_both_candidates_unless_one_mentions_the_file() {
    let project = Project::unwatched(&[]);
    let mut claude = Agent::new(&project, "claude", "a");
    let mut codex = Agent::new(&project, "codex", "b");
    claude.prompt("Test");
    codex.prompt("Rename");
    let sed = codex.shell_call("sed -i 's/a/b/' src/app.py");
    claude.shell(|| {
        codex.during(sed, || {
            project.write("src/app.py", "x");
            project.write("unclear", "x");
        });
    });
    let mut changes = outline(&project);
    changes.sort();
    assert_eq!(changes, ["Rename | src/app.py?", "one or more of: Test / Rename | unclear?"]);
}

#[test]
fn a_hook_event_that_comes_late_relabels_the_edit() {
    let project = Project::with(&[]);
    project.ok("daemon start");
    let mut claude = Agent::new(&project, "claude", "a");
    claude.prompt("Write it");
    claude.shell(|| ());
    project.write("late", "x");
    wait_until_recorded(&project);
    let written = Time::now();
    let early = project.json("list").remove(0);
    assert!(early["prompt"].is_null());
    wait_until("three seconds have passed", || Time::now().since(written).as_secs() >= 3);
    let call = claude.edit_call("late");
    claude.send("PostToolUse", call);
    assert_eq!(outline(&project), ["Write it | late"]);
    assert_eq!(project.json(&format!("diff {}", early["id"]))[0]["prompt"], "Write it");
}

#[test]
fn a_whole_turn_reported_after_its_edit_claims_it_only_as_inferred() {
    let project = Project::unwatched(&[]);
    project.write("late", "x");
    let mut claude = Agent::new(&project, "claude", "a");
    claude.prompt("Write it");
    let call = claude.edit_call("late");
    claude.during(call, || ());
    assert_eq!(outline(&project), ["Write it | late?"]);
}

#[test]
fn an_edit_tool_that_failed_or_never_ran_claims_nothing() {
    let project = Project::unwatched(&[]);
    let mut claude = Agent::new(&project, "claude", "a");
    claude.prompt("Try");
    let failed = claude.edit_call("a");
    let refused = claude.edit_call("b");
    claude.send("PreToolUse", failed.clone());
    project.write("a", "mine, while it asked for permission");
    claude.send("PostToolUseFailure", failed);
    claude.send("PreToolUse", refused);
    claude.write("c", "x");
    project.write("b", "mine");
    let log = outline(&project);
    assert!(log.contains(&"Try | c".to_owned()), "{log:?}");
    assert!(log.iter().all(|line| line == "Try | c" || line.starts_with("hand | ")), "{log:?}");
}

#[test]
fn a_turn_that_never_ends_does_not_swallow_hand_edits() {
    let project = Project::unwatched(&[]);
    let mut codex = Agent::new(&project, "codex", "a");
    codex.prompt("Fail half way");
    codex.write("a", "x");
    project.write("mine", "x");
    assert_eq!(outline(&project), ["Fail half way | a", "hand | mine"]);
}

/// An event of a tool that reports through `generic`.
fn event(ago: Duration, kind: EventKind) -> Event {
    let agent = "tool".into();
    let session = "s".into();
    let time = Time::now() - ago;
    Event { agent, session, turn: None, subagent: None, time, source: EventSource::Generic, kind }
}

fn prompt(text: &str) -> EventKind {
    EventKind::Prompt { text: text.into(), record: None }
}

fn command() -> Tool {
    Tool {
        id: Some("1".into()),
        reach: WriteScope::Anything,
        lasted: None,
        mentions: Mentions::default(),
    }
}

#[test]
fn a_silent_turn_times_out_and_is_believed_if_it_ends_after_all() {
    let project = Project::unwatched(&[]);
    let engine = project.engine();
    record::report_events(&engine, &[event(SILENCE_LIMIT * 2, prompt("Think long"))]).unwrap();
    project.write("a", "x");
    assert_eq!(outline(&project), ["hand | a"]);
    assert_eq!(project.json("sessions")[0]["turns"][0]["running"], false);
    record::report_events(&engine, &[event(Duration::ZERO, EventKind::Reply { text: None })])
        .unwrap();
    assert_eq!(outline(&project), ["Think long | a?"]);
}

#[test]
fn a_server_left_running_by_an_old_turn_claims_nothing_when_it_ends() {
    let project = Project::unwatched(&[]);
    let engine = project.engine();
    let minutes = |count: u64| Duration::from_secs(60 * count);
    let start = event(minutes(6), EventKind::ToolStarted(command()));
    let reply = event(minutes(5), EventKind::Reply { text: Some("It is up.".into()) });
    record::report_events(&engine, &[event(minutes(7), prompt("Start the server")), start, reply])
        .unwrap();
    project.write("mine", "x");
    record::report_events(&engine, &[event(Duration::ZERO, EventKind::ToolEnded(command()))])
        .unwrap();
    assert_eq!(outline(&project), ["hand | mine"]);
}

#[test]
fn a_background_subagent_stays_with_its_prompt_while_the_next_one_runs() {
    let project = Project::unwatched(&[]);
    let mut claude = Agent::new(&project, "claude", "a");
    claude.prompt("Delegate");
    claude.send("SubagentStart", json!({"agent_id": "helper"}));
    claude.stop();
    claude.prompt("Meanwhile");
    let mut call = claude.edit_call("delegated");
    call["agent_id"] = "helper".into();
    claude.during(call, || project.write("delegated", "x"));
    claude.write("own", "x");
    assert_eq!(outline(&project), ["Delegate | delegated", "Meanwhile | own"]);
}

#[test]
fn a_session_in_a_subfolder_names_files_from_there() {
    let project = Project::unwatched(&[("sub/a", "1"), ("a", "1")]);
    let send = |event: &str| {
        let patch = json!({"command": "*** Update File: a\n"});
        let payload = json!({"hook_event_name": event, "session_id": "s", "turn_id": "1", "prompt": "Edit a",
            "cwd": project.path("sub"), "tool_name": "apply_patch", "tool_input": patch, "tool_use_id": "1"});
        project.hook("codex", &payload);
    };
    send("UserPromptSubmit");
    send("PreToolUse");
    project.write("sub/a", "2");
    project.write("a", "mine");
    send("PostToolUse");
    let mut changes = outline(&project);
    changes.sort();
    assert_eq!(changes, ["Edit a | sub/a", "hand | a"]);
}

#[test]
fn an_undo_that_an_agent_runs_stays_an_undo() {
    let project = Project::unwatched(&[]);
    project.write("a", "x");
    let id = project.checkpoint();
    let mut claude = Agent::new(&project, "claude", "a");
    claude.prompt("Take it back");
    claude.shell(|| drop(project.ok(&format!("undo {id} --yes --force"))));
    claude.stop();
    assert_eq!(project.json("list")[0]["kind"], "undo");
    assert_eq!(project.json("sessions")[0]["turns"][0]["changes"], json!([]));
}

#[test]
fn a_transcript_that_dates_a_tool_after_its_edit_claims_it_only_within_the_turn() {
    let project = Project::unwatched(&[]);
    let engine = project.engine();
    let report = |kind| {
        let now = Time::now();
        wait_until("file times have moved on", || Time::now().since(now).as_millis() > 12);
        record::report_events(
            &engine,
            &[Event { source: EventSource::Transcript, ..event(Duration::ZERO, kind) }],
        )
        .unwrap();
    };
    project.write("before", "mine");
    report(prompt("Write both"));
    report(EventKind::Heard);
    project.write("during", "x");
    let tool = Tool {
        reach: WriteScope::Files(vec![project.path("before"), project.path("during")]),
        ..command()
    };
    report(EventKind::ToolStarted(tool.clone()));
    report(EventKind::ToolEnded(tool));
    assert_eq!(outline(&project), ["hand | before", "Write both | during?"]);
}

#[test]
fn a_generic_tool_can_name_its_files() {
    let project = Project::unwatched(&[]);
    let send = |event| {
        project.hook(
            "generic",
            &json!({"event": event, "session": 42, "text": "Edit a", "paths": ["a"]}),
        )
    };
    send("prompt");
    send("tool_started");
    project.write("a", "x");
    send("tool_ended");
    project.write("mine", "x");
    send("interrupted");
    assert_eq!(outline(&project), ["Edit a | a", "hand | mine"]);
    assert_eq!(project.json("sessions 42")[0]["turns"][0]["interrupted"], true);
}
