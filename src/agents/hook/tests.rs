use super::*;
use crate::model::{EventKind, Reach};

fn read(format: Format, payload: &Value) -> Call {
    format.read(payload.to_string().as_bytes(), Path::new("/here"), Time(9)).unwrap()
}

fn reach(call: Call) -> Reach<PathBuf> {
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
    assert_eq!(reach(read(Format::Codex, &payload)), Reach::Files(paths.into()));
}

#[test]
fn a_failed_edit_wrote_nothing_but_a_failed_command_may_have() {
    let failed = |tool| {
        let payload = json!({"hook_event_name": "PostToolUseFailure", "session_id": "s",
            "tool_name": tool, "tool_input": {"file_path": "/p/a"}});
        reach(read(Format::Claude, &payload))
    };
    assert_eq!((failed("Edit"), failed("Bash")), (Reach::Files(Vec::new()), Reach::Anything));
}

#[test]
fn cursor_is_recognised_in_claude_codes_hook_file_behind_byte_order_marks() {
    let payload = json!({"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c",
        "cursor_version": "2.4", "workspace_roots": ["/p"], "prompt": "Hello"});
    let marked = format!("\u{feff}\u{feff}{payload}");
    let call = Format::Claude.read(marked.as_bytes(), Path::new("/here"), Time(9)).unwrap();
    assert_eq!(call, read(Format::Cursor, &payload));
    assert_eq!(call.event.agent, "cursor");
    assert_eq!(call.answer.render(None), "{\"continue\":true}\n");
}

#[test]
fn a_generic_payload_is_refused_with_its_fault() {
    let fault = |payload: &str| {
        let error = Format::Generic.read(payload.as_bytes(), Path::new("/"), Time(9)).unwrap_err();
        format!("{error:#}")
    };
    assert!(fault(r#"{"event": "promt"}"#).contains("unknown variant `promt`"));
    assert!(fault(r#"{"event": "prompt"}"#).contains("no \"text\""));
    assert!(fault(r#"{"event": "reply", "time": "noon"}"#).contains("RFC 3339"));
}
