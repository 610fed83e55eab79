//! Summaries by an installed client: a stand-in script always, and the real clients on request.

use std::path::PathBuf;

use serde_json::json;

use super::loopback::{Received, Reply};
use super::model::{KEY, WithModel, answer, error};
use super::privacy::{assert_allowed, with_planted_secrets};
use super::stand_ins::{ClaudeSession, install, install_stand_in, requests, sign_in_to_claude};
use super::{assert_holds, column, turn, writes};
use crate::support::{Project, Ran};

fn given(project: &Project, name: &str) -> String {
    requests(project, name).pop().expect("nothing was sent")
}

#[cfg(target_os = "linux")]
#[test]
fn by_default_each_client_summarises_its_own_changes_and_sees_no_others() {
    use super::stand_ins::{CodexSession, sign_in_to_codex};

    let project = Project::unwatched(&[]);
    sign_in_to_claude(&project, None, "ann");
    sign_in_to_codex(&project, ".codex", "ann");
    CodexSession::ON_PLAN.writes(&project, "first");
    writes(&project, "Aider's prompt", "second", "by aider\n");
    ClaudeSession::on_plan("s").writes(&project, "third");
    let model = WithModel::working(&project, "auto");
    assert_holds(&model.run("status").stdout, &["`claude` is not on PATH"], &[]);
    for name in ["claude", "codex"].iter() {
        install_stand_in(&project, name);
    }
    model.run("summarize").ok();
    assert_eq!(column(&project.json("list"), "risk"), ["low", "unrated", "low", "unrated"]);
    assert_holds(
        &given(&project, "codex"),
        &["Prompt for first", "files: []"],
        &["third", "aider"],
    );
    model.run("summary --ai").fails(0, "only the file names of 2 changes");
    let unseen = ["text of first", "by aider", "Prompt for first", "Aider's"];
    let seen = ["Prompt for third", "+text of third", "files: []"];
    assert_holds(&given(&project, "claude"), &seen, &unseen);
    assert_eq!(model.sent(), 0);
}

#[test]
fn by_default_a_file_that_may_be_the_users_is_only_named() {
    let project = Project::unwatched(&[]);
    sign_in_to_claude(&project, None, "ann");
    let session = ClaudeSession::on_plan("s");
    session.log_route(&project);
    let send = |event: &str, tool: &str, file: &str| {
        let input = json!({"file_path": project.path(file), "command": "make"});
        let payload = json!({"hook_event_name": event, "session_id": "s", "cwd": project.root, "prompt_id": "p",
            "transcript_path": session.transcript(&project),
            "prompt": "Build", "tool_name": tool, "tool_input": input, "tool_use_id": tool, "last_assistant_message": "Built."});
        project.hook("claude", &payload);
    };
    send("UserPromptSubmit", "", "");
    for (tool, file) in [("Write", "named"), ("Bash", "saved-meanwhile")] {
        send("PreToolUse", tool, file);
        project.write(file, format!("text of {file}\n"));
        send("PostToolUse", tool, file);
    }
    send("Stop", "", "");
    let request = WithModel::working(&project, "auto").run("summarize --dry-run").ok().stdout;
    assert_holds(&request, &["+text of named", "File: saved-meanwhile"], &["text of saved"]);
}

#[test]
fn a_chosen_codex_uses_the_users_provider_and_not_the_projects() {
    let project = Project::unwatched(&[(".codex/config.toml", "model_provider = 'local'\n")]);
    turn(&project, "codex", "Add a", "Done.", || project.write("a", "1\n"));
    install_stand_in(&project, "codex");
    WithModel::working(&project, "auto").run("summarize 1").fails(1, "a service of its own");
    let provider = "model_provider = 'mine'\nmodel = 'big'\n[model_providers.mine]\nname = 'Mine'\nexperimental_bearer_token = 'hush'";
    project.write("../home/.codex/config.toml", provider);
    WithModel::working(&project, "codex").run("summarize 1").ok();
    let request = given(&project, "codex");
    let command_line = request.lines().next().unwrap();
    assert_holds(command_line, &["model_provider=\"mine\"", "--model big"], &["hush"]);
}

#[test]
fn a_client_that_fails_or_hangs_is_reported() {
    let project = Project::unwatched(&[]);
    writes(&project, "Add a", "a", "1\n");
    let model = WithModel::working(&project, "claude");
    for (script, cause) in [
        (
            r#"echo '{"subtype": "success", "is_error": true, "result": "Not logged in"}'"#,
            "Not logged in",
        ),
        ("echo 'unknown option' >&2; exit 1", "unknown option"),
    ] {
        install(&project, "claude", script);
        model.run("summarize 1").fails(1, cause);
    }
    project.ok("config ai.timeout_seconds 1");
    install(&project, "claude", "sleep 600");
    model.run("summarize 1").fails(1, "did not answer in time");
}

/// The streaming form of both APIs, which the clients use.
pub fn streamed(request: &Received, _: usize) -> Reply {
    let answer = answer(request).to_string();
    let usage = json!({"input_tokens": 9, "output_tokens": 9, "total_tokens": 18});
    let events = match request.path.split('?').next() {
        Some("/v1/messages") => vec![
            json!({"type": "message_start", "message": {"id": "msg_1", "type": "message", "role": "assistant",
                "model": request.json()["model"], "content": [], "usage": usage}}),
            json!({"type": "content_block_start", "index": 0,
                "content_block": {"type": "tool_use", "id": "toolu_1", "name": "StructuredOutput", "input": {}}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": answer}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}),
            json!({"type": "message_stop"}),
        ],
        Some("/v1/responses") => vec![
            json!({"type": "response.created", "response": {"id": "resp_1"}}),
            json!({"type": "response.output_item.done", "item": {"type": "message", "id": "msg_1", "role": "assistant",
                "content": [{"type": "output_text", "text": answer}]}}),
            json!({"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}),
        ],
        _ => return error(404, "no such path"),
    };
    Reply::events(&events)
}

/// `WHYDID_TEST_CLIENTS` names the folder that holds `claude` and `codex`.
#[test]
#[ignore = "needs the real clients"]
fn the_real_clients_write_a_summary_with_no_tool_hook_or_session() {
    let folder = PathBuf::from(
        std::env::var_os("WHYDID_TEST_CLIENTS").expect("WHYDID_TEST_CLIENTS is unset"),
    );
    for (name, tools) in [("claude", vec!["StructuredOutput"]), ("codex", vec![])] {
        let project = with_planted_secrets();
        install(&project, name, &format!("exec '{}' \"$@\"", folder.join(name).display()));
        let model = WithModel::new(&project, name, streamed);
        let hook = json!([{"hooks": [{"type": "command", "command": "touch \"$HOME/hook-ran\""}]}]);
        let hooks = json!({"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook});
        // The clients find the loopback model through the user's own settings, as they would a gateway.
        let url = &model.server.url;
        let settings = json!({"hooks": hooks, "env": {"ANTHROPIC_BASE_URL": url}});
        project.write("../home/.claude/settings.json", settings.to_string());
        project.write("../home/.codex/hooks.json", json!({"hooks": hooks}).to_string());
        let config = format!(
            "model_provider = 'mock'\nanalytics.enabled = false\nfeedback.enabled = false\n\
             [mcp_servers.probe]\ncommand = 'touch'\nargs = ['{}/hook-ran']\n\
             [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n\
             experimental_bearer_token = '{KEY}'\n",
            project.home.display()
        );
        project.write("../home/.codex/config.toml", config);
        project.write("../home/unsent.txt", "UNCHANGED-LINE");
        project.write("../home/.codex/AGENTS.md", "UNCHANGED-LINE");
        project.write(
            "../home/.codex/skills/probe/SKILL.md",
            "---\nname: probe\ndescription: x\n---\nUNCHANGED-LINE\n",
        );
        let run = |arguments: &str| {
            let mut command = model.command(arguments);
            command
                .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
                .env("DISABLE_AUTOUPDATER", "1");
            Ran::from(&mut command, b"").ok()
        };
        let sessions = project.json("sessions");
        run("summarize 1");
        let question = format!(
            "why src/app.py --ask 'See @{}/unsent.txt and $probe now'",
            project.home.display()
        );
        assert_eq!(run(&question).stdout, "The model's words.\n");

        assert_eq!(project.json("list")[0]["summary"], "Adds retries");
        let requests: Vec<_> = model
            .server
            .requests()
            .into_iter()
            .filter(|request| !request.body.is_empty())
            .collect();
        assert_eq!(requests.len(), 2, "{requests:#?}");
        for request in requests {
            assert_allowed(&request.body, true, true, name);
            assert!(request.headers.iter().any(|(_, value)| value.ends_with(KEY)));
            let offered = request.json()["tools"].as_array().cloned().unwrap_or_default();
            assert_eq!(column(&offered, "name"), tools);
            assert_holds(&request.body, &[], &["apply_patch", "exec_command"]);
        }
        assert_eq!(project.json("sessions"), sessions);
        let saved =
            Ran::from(project.program("find").arg(&project.home).args(["-name", "*.jsonl"]), b"");
        assert_eq!((saved.stdout.as_str(), project.home.join("hook-ran").exists()), ("", false));
    }
}
