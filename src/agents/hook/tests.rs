//! Tests of parsing payloads and of rendering answers.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::call::Call;
use super::format::Format;
use crate::model::{EventKind, Time, WriteScope};

fn format(name: &str) -> Format {
    name.parse().unwrap()
}

fn read(agent: &str, payload: &Value) -> Call {
    format(agent)
        .parse_payload(payload.to_string().as_bytes(), Path::new("/here"), Time(9))
        .unwrap()
}

fn write_scope(call: Call) -> WriteScope<PathBuf> {
    match call.event.kind {
        EventKind::ToolStarted(tool) | EventKind::ToolEnded(tool) => tool.reach,
        other => panic!("{other:?} is not a tool"),
    }
}

#[test]
fn a_patch_names_each_file_that_it_adds_moves_or_deletes() {
    let patch = "*** Begin Patch\r\n*** Add File: a b\r\n+*** Add File: no\n*** Update File: /p/c\n\
                 *** Move to: d\n*** Delete File: e\n*** End Patch\n";
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/p/sub",
        "tool_name": "apply_patch", "tool_input": {"command": patch}});
    let paths = ["/p/sub/a b", "/p/c", "/p/sub/d", "/p/sub/e"].map(PathBuf::from);
    assert_eq!(write_scope(read("codex", &payload)), WriteScope::Files(paths.into()));
}

#[test]
fn a_failed_edit_wrote_nothing_but_a_failed_command_may_have() {
    let failed = |tool| {
        let payload = json!({"hook_event_name": "PostToolUseFailure", "session_id": "s",
            "tool_name": tool, "tool_input": {"file_path": "/p/a"}});
        write_scope(read("claude", &payload))
    };
    assert_eq!(
        (failed("Edit"), failed("Bash")),
        (WriteScope::Files(Vec::new()), WriteScope::Anything)
    );
}

#[test]
fn cursor_is_recognised_in_claude_codes_hook_file_behind_byte_order_marks() {
    let payload = json!({"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c",
        "cursor_version": "2.4", "workspace_roots": ["/p"], "prompt": "Hello"});
    let marked = format!("\u{feff}\u{feff}{payload}");
    let call =
        format("claude").parse_payload(marked.as_bytes(), Path::new("/here"), Time(9)).unwrap();
    assert_eq!(call, read("cursor", &payload));
    assert_eq!(call.event.agent, "cursor");
    assert_eq!(call.answer.render(None), "{\"continue\":true}\n");
}

#[test]
fn a_generic_payload_is_refused_with_its_fault() {
    let fault = |payload: &str| {
        let error = format("generic")
            .parse_payload(payload.as_bytes(), Path::new("/"), Time(9))
            .unwrap_err();
        format!("{error:#}")
    };
    assert!(fault(r#"{"event": "promt"}"#).contains("unknown variant `promt`"));
    assert!(fault(r#"{"event": "prompt"}"#).contains("no \"text\""));
    assert!(fault(r#"{"event": "reply", "time": "noon"}"#).contains("RFC 3339"));
}

#[test]
fn a_note_goes_where_each_agent_looks_for_it() {
    let answer = |agent, event, note| {
        let payload = json!({"hook_event_name": event, "session_id": "s"});
        let printed = read(agent, &payload).answer.render(note);
        serde_json::from_str::<Value>(&printed).ok()
    };
    let context =
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "n"}});
    assert_eq!(answer("claude", "PreToolUse", Some("n")), Some(context.clone()));
    assert_eq!(answer("codex", "PreToolUse", Some("n")), Some(context));
    assert_eq!(answer("claude", "PreToolUse", None), None);
    assert_eq!(answer("claude", "Stop", Some("n")), None);
    assert_eq!(
        answer("cursor", "beforeSubmitPrompt", Some("n")),
        Some(json!({"continue": true, "additional_context": "n"}))
    );
    assert_eq!(
        answer("cursor", "postToolUse", Some("n")),
        Some(json!({"additional_context": "n"}))
    );
    assert_eq!(answer("cursor", "postToolUse", None), Some(json!({})));
    assert_eq!(answer("cursor", "stop", Some("n")), Some(json!({})));
}
