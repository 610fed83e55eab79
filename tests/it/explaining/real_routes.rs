//! Routes, with the real Claude Code and two loopback models, judged by what each model received.
//!
//! `WHYDID_TEST_CLIENTS` names the folder that holds `claude`. Run these in a network namespace that
//! has only loopback.

use std::path::PathBuf;

use serde_json::{Value, json};
use whydid::engine::project;

use super::clients::streamed;
use super::loopback::{Loopback, Received, Reply};
use super::stand_ins::{DECLINED_KEY, Variables, install, run, sign_in_to_claude};
use crate::support::{Project, Ran, WHYDID, wait_until};

const LOGIN: &str = "sk-ant-oat01-the-plans-token";

/// A model that writes the file which a prompt names after "Create ", and summarises when asked to.
fn model() -> Loopback {
    Loopback::start(|request, earlier| {
        if !request.path.starts_with("/v1/messages") || is_for_summary(request) {
            return streamed(request, earlier);
        }
        let named = request.body.split("Create <").nth(1).and_then(|rest| rest.split('>').next());
        match named {
            Some(path) if !request.body.contains("\"tool_use_id\"") => {
                let name = path.rsplit('/').next().unwrap();
                let input = json!({"file_path": path, "content": format!("text of {name}\n")});
                let block =
                    json!({"type": "tool_use", "id": "toolu_1", "name": "Write", "input": {}});
                let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
                one_block(request, block, delta, "tool_use")
            }
            _ => {
                let delta = json!({"type": "text_delta", "text": "Done."});
                one_block(request, json!({"type": "text", "text": ""}), delta, "end_turn")
            }
        }
    })
}

fn one_block(request: &Received, block: Value, delta: Value, stop_reason: &str) -> Reply {
    let usage = json!({"input_tokens": 9, "output_tokens": 9});
    Reply::events(&[
        json!({"type": "message_start", "message": {"id": format!("msg_{stop_reason}"), "type": "message",
            "role": "assistant", "model": request.json()["model"], "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

fn is_for_summary(request: &Received) -> bool {
    request.body.contains("Recorded changes, oldest first")
}

/// Returns the file that each request for a summary was about, and the credential that it carried.
fn summaries(model: &Loopback) -> Vec<(String, String)> {
    let describe = |request: Received| {
        let file = request.body.split("+text of ").nth(1).unwrap().split('\\').next().unwrap();
        let credential = request.header("x-api-key").or(request.header("authorization")).unwrap();
        (file.to_owned(), credential.trim_start_matches("Bearer ").to_owned())
    };
    model.requests().into_iter().filter(is_for_summary).map(describe).collect()
}

/// A project with whydid's hooks, whose user has a subscription.
fn subscribed() -> Project {
    let folder = std::env::var_os("WHYDID_TEST_CLIENTS").expect("WHYDID_TEST_CLIENTS is unset");
    let project = Project::with(&[]);
    let claude = PathBuf::from(folder).join("claude");
    let quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1";
    let path = format!("PATH={}/bin:$PATH", project.scratch.display());
    install(&project, "claude", &format!("{quiet} {path} exec '{}' \"$@\"", claude.display()));
    std::os::unix::fs::symlink(WHYDID, project.scratch.join("bin/whydid")).unwrap();
    sign_in_to_claude(&project, None, "ann");
    let login = json!({"claudeAiOauth": {"accessToken": LOGIN, "refreshToken": "r", "expiresAt": 4e12,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}});
    project.write("../home/.claude/.credentials.json", login.to_string());
    project.ok("agents connect claude");
    project
}

fn session_writes(project: &Project, file: &str, variables: Variables) {
    let mut claude = project.program(project.scratch.join("bin/claude"));
    claude.env_remove("WHYDID_AI").envs(variables.iter().copied());
    claude.args(["-p", "--permission-mode", "acceptEdits"]);
    let prompt = format!("Create <{}>", project.path(file).display());
    Ran::from(&mut claude, prompt.as_bytes()).ok();
    wait_until("the change has a summary", || project.json("list")[0]["summary"].is_string());
}

#[test]
#[ignore = "needs the real clients"]
fn each_service_hears_only_of_the_change_that_it_made() {
    let project = subscribed();
    let gateway = model();
    let usual = model();
    let token = ("ANTHROPIC_AUTH_TOKEN", "the-gateways-token");
    session_writes(&project, "first", &[("ANTHROPIC_BASE_URL", &gateway.url), token]);
    assert!(project::watcher_info(project.engine().location()).is_some());
    session_writes(&project, "second", &[("ANTHROPIC_BASE_URL", &usual.url)]);

    assert_eq!(summaries(&gateway), [("first".to_owned(), token.1.to_owned())]);
    assert_eq!(summaries(&usual), [("second".to_owned(), LOGIN.to_owned())]);
}

#[test]
#[ignore = "needs the real clients"]
fn the_plan_pays_although_the_watcher_has_a_declined_key() {
    let project = subscribed();
    let usual = model();
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": usual.url}});
    project.write("../home/.claude/settings.json", settings.to_string());
    run(&project, "daemon start", &[("ANTHROPIC_API_KEY", DECLINED_KEY)]).ok();
    session_writes(&project, "first", &[]);

    assert_eq!(summaries(&usual), [("first".to_owned(), LOGIN.to_owned())]);
}
