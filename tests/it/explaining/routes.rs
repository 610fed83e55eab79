//! Under `auto`, a request goes only to the service and account that made the change.

use serde_json::json;
use whydid::engine::project;

use super::stand_ins::{
    ClaudeSession, DECLINED_KEY, Variables, install, install_stand_in, requests, run,
    sign_in_to_claude,
};
use super::{assert_holds, turn};
use crate::support::{Project, Ran, wait_until};

const GATEWAY: Variables =
    &[("ANTHROPIC_BASE_URL", "http://gateway.test"), ("ANTHROPIC_AUTH_TOKEN", "gateway-token")];

const BEDROCK: Variables = &[("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_PROFILE", "work")];

fn signed_in(project: Project) -> Project {
    sign_in_to_claude(&project, None, "ann");
    install_stand_in(&project, "claude");
    project
}

/// Waits for the one request that holds a file's text.
#[track_caller]
fn request_about(project: &Project, client: &str, file: &str) -> String {
    let text = format!("+text of {file}\n");
    let about = || requests(project, client).into_iter().filter(|request| request.contains(&text));
    wait_until(&format!("{client} is asked about {file}"), || about().next().is_some());
    assert_eq!(about().count(), 1);
    about().next().unwrap()
}

/// Checks that no command sends the latest change, to `file`, and that `status` gives the reason.
#[track_caller]
fn assert_held_back(project: &Project, file: &str, variables: Variables, reason: &str) {
    run(project, "summarize", variables).ok();
    for asking in ["summarize 1", &format!("why {file} --ask"), "summary --ai"] {
        let ran = run(project, asking, variables);
        assert_holds(&ran.stderr, &[reason], &[]);
    }
    run(project, &format!("prompt {file} --mode revert"), variables).fails(0, reason);
    assert_holds(&run(project, "status", variables).stdout, &["no AI summary", reason], &[]);
    for client in ["claude", "codex"] {
        assert_eq!(requests(project, client), Vec::<String>::new());
    }
}

#[test]
fn a_watcher_that_one_session_started_does_not_send_anothers_changes_its_way() {
    for (variables, credential) in [(GATEWAY, "token"), (BEDROCK, "cloud")] {
        let project = signed_in(Project::with(&[]));
        let special = ClaudeSession::on_plan("s1").routed("customEndpoint", credential);
        special.with_hooks(variables).writes(&project, "special");
        assert!(project::watcher_info(project.engine().location()).is_some());
        ClaudeSession::on_plan("s2").with_hooks(&[]).writes(&project, "hooked");
        ClaudeSession::on_plan("s3").writes(&project, "unhooked");

        for (name, value) in variables {
            let setting = format!("{name}={value}");
            assert_holds(&request_about(&project, "claude", "special"), &[&setting], &[]);
            assert_holds(&request_about(&project, "claude", "hooked"), &[], &[name]);
            assert_holds(&request_about(&project, "claude", "unhooked"), &[], &[name]);
        }
    }
}

#[test]
fn a_session_with_a_route_of_its_own_is_summarised_on_it_whatever_the_watcher_has() {
    let project = signed_in(Project::with(&[]));
    run(&project, "daemon start", &[("ANTHROPIC_API_KEY", "the-watchers-key")]).ok();
    let session = ClaudeSession::on_plan("s1");
    session.routed("bedrock", "cloud").with_hooks(BEDROCK).writes(&project, "a");
    let own_key = [("ANTHROPIC_API_KEY", "the-sessions-key")];
    let session = ClaudeSession::on_plan("s2");
    session.routed("anthropic", "key").with_hooks(&own_key).writes(&project, "b");
    let proxy = [("https_proxy", "http://me:proxy-password@proxy.test")];
    ClaudeSession::on_plan("s3").with_hooks(&proxy).writes(&project, "c");

    for (file, setting) in
        [("a", "AWS_PROFILE=work"), ("b", "the-sessions-key"), ("c", "proxy.test")]
    {
        assert_holds(&request_about(&project, "claude", file), &[setting], &["the-watchers-key"]);
    }
    let secrets = ["-e", "the-sessions-key", "-e", "proxy-password"];
    let mut search = project.program("grep");
    search.arg("-rl").args(secrets).arg(".whydid").arg(project.home.join(".local"));
    assert_eq!(Ran::from(&mut search, b"").stdout, "");
}

#[test]
fn a_command_sends_a_plans_change_with_none_of_its_own_routing() {
    let project = signed_in(Project::unwatched(&[]));
    ClaudeSession::on_plan("s1").writes(&project, "a");
    let inherited = [
        ("ANTHROPIC_API_KEY", DECLINED_KEY),
        ("ANTHROPIC_BASE_URL", "http://gateway.test"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-team: other"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "another-plans-token"),
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("CLAUDE_CONFIG_DIR", "/another/account"),
        ("A_SWITCH_THAT_IS_YET_TO_BE_INVENTED", "1"),
    ];
    let commands = ["summarize", "why a --ask", "summary --ai", "prompt a --mode revert"];
    for asking in commands {
        run(&project, asking, &inherited).ok();
    }
    let sent = requests(&project, "claude");
    assert_eq!(sent.len(), commands.len());
    for request in sent {
        assert_holds(&request, &["+text of a"], &inherited.map(|(name, _)| name));
    }
}

#[test]
fn a_declined_key_is_never_spent() {
    let exported = [("ANTHROPIC_API_KEY", DECLINED_KEY)];
    let project = signed_in(Project::unwatched(&[]));
    ClaudeSession::on_plan("s1").with_hooks(&exported).writes(&project, "a");
    assert_holds(&request_about(&project, "claude", "a"), &[], &[DECLINED_KEY]);
    project.ok("config ai.provider claude");
    run(&project, "summarize 1", &exported).ok();
    assert_holds(&requests(&project, "claude")[1], &[], &[DECLINED_KEY]);

    // `claude -p` uses the key without asking.
    let project = signed_in(Project::unwatched(&[]));
    let session = ClaudeSession::on_plan("s1").routed("anthropic", "key");
    session.with_hooks(&exported).writes(&project, "a");
    assert_held_back(&project, "a", &exported, "an API key that you declined");
}

#[test]
fn nothing_is_sent_once_the_client_would_no_longer_use_the_plan() {
    for (file, text, reason) in [
        (
            ".claude/settings.json",
            json!({"env": {"ANTHROPIC_API_KEY": "k"}}),
            "in place of the plan",
        ),
        (".claude/settings.json", json!({"apiKeyHelper": "pass show key"}), "apiKeyHelper"),
        (
            ".claude/settings.json",
            json!({"env": {"CLAUDE_CODE_USE_FOUNDRY": 1}}),
            "another service",
        ),
        (".claude.json", json!({"oauthAccount": {"accountUuid": "bob"}}), "no longer signed in"),
    ] {
        let project = signed_in(Project::unwatched(&[]));
        ClaudeSession::on_plan("s1").writes(&project, "a");
        project.write(project.home.join(file), text.to_string());
        assert_held_back(&project, "a", &[], reason);
    }
}

#[test]
fn the_client_has_the_last_word_on_whether_the_plan_pays() {
    let project = signed_in(Project::unwatched(&[]));
    ClaudeSession::on_plan("s1").writes(&project, "a");
    let status = json!({"authMethod": "api_key", "apiProvider": "firstParty"});
    install(&project, "claude", &format!("echo \"$1\" >> \"$HOME/calls\"; echo '{status}'"));
    run(&project, "summarize 1", &[]).fails(1, "would not use the plan");
    assert_eq!(project.read("../home/calls"), "auth\n");
}

#[test]
fn without_hooks_only_a_login_at_anthropic_can_be_told() {
    let plan = ClaudeSession::on_plan("s1");
    let older = ClaudeSession { route: None, ..plan.clone() };
    let answering = |answer| ClaudeSession { answer, ..older.clone() };
    let proxy: Variables = &[("HTTPS_PROXY", "http://proxy.test")];
    for (session, variables, reason) in [
        (plan.clone().routed("customEndpoint", "login"), GATEWAY, "which gateway or cloud"),
        (plan.clone().routed("bedrock", "cloud"), &[], "which gateway or cloud"),
        (plan.clone().routed("anthropic", "key"), &[], "which key"),
        (ClaudeSession { account: None, ..plan.clone() }, &[], "whydid cannot see"),
        (plan.clone(), proxy, "the proxy that is set here"),
        (ClaudeSession { account: None, ..older.clone() }, &[], "does not say"),
        (answering(["claude-opus-5-6", "msg_bdrk_01A", "req_011C"]), &[], "which gateway or cloud"),
        (answering(["glm-5", "msg_01A", "req_011C"]), &[], "which gateway or cloud"),
        (answering(["claude-opus-5-6", "msg_01A", ""]), &[], "which gateway or cloud"),
    ] {
        let project = signed_in(Project::unwatched(&[]));
        session.writes(&project, "a");
        assert_held_back(&project, "a", variables, reason);
    }
    let project = signed_in(Project::unwatched(&[]));
    older.writes(&project, "a");
    run(&project, "summarize", &[]).ok();
    request_about(&project, "claude", "a");
}

#[test]
fn a_session_that_was_resumed_on_another_route_is_sent_nowhere() {
    let project = signed_in(Project::unwatched(&[]));
    ClaudeSession::on_plan("s1").writes(&project, "a");
    ClaudeSession::on_plan("s1").routed("customEndpoint", "login").writes(&project, "b");
    assert_held_back(&project, "b", &[], "more than one service");
}

#[test]
fn a_second_account_summarises_its_own_changes() {
    let project = signed_in(Project::with(&[]));
    sign_in_to_claude(&project, Some("work"), "bob");
    let folder = project.home.join("work");
    let variables = [("CLAUDE_CONFIG_DIR", folder.to_str().unwrap())];
    let at_work =
        ClaudeSession { account: Some("bob"), folder: "work", ..ClaudeSession::on_plan("s1") };
    at_work.with_hooks(&variables).writes(&project, "a");
    ClaudeSession::on_plan("s2").with_hooks(&[]).writes(&project, "b");

    let setting = format!("CLAUDE_CONFIG_DIR={}\n", folder.display());
    assert_holds(&request_about(&project, "claude", "a"), &[&setting], &[]);
    assert_holds(&request_about(&project, "claude", "b"), &[], &["CLAUDE_CONFIG_DIR"]);
}

#[test]
fn a_request_about_several_changes_shows_only_those_of_its_own_route() {
    let project = signed_in(Project::unwatched(&[]));
    let gateway = ClaudeSession::on_plan("s1").routed("customEndpoint", "token");
    gateway.with_hooks(GATEWAY).writes(&project, "a");
    request_about(&project, "claude", "a");
    ClaudeSession::on_plan("s2").writes(&project, "b");
    run(&project, "summary --ai", GATEWAY).fails(0, "only the file names of 1 change");
    let request =
        requests(&project, "claude").into_iter().rfind(|sent| sent.contains("commit message"));
    assert_holds(
        &request.unwrap(),
        &["+text of b"],
        &["text of a", "Prompt for a", "gateway.test"],
    );

    let other_token = [GATEWAY[0], ("ANTHROPIC_AUTH_TOKEN", "another-token")];
    run(&project, "why a --ask", &other_token).fails(1, "not set the same here");
    run(&project, "why a --ask", GATEWAY).ok();
}

#[test]
fn a_gateway_in_the_users_settings_is_used_by_any_process() {
    let project = signed_in(Project::unwatched(&[]));
    let env: serde_json::Map<_, _> =
        GATEWAY.iter().map(|(name, value)| (name.to_string(), json!(value))).collect();
    project.write("../home/.claude/settings.json", json!({"env": env}).to_string());
    let session = ClaudeSession::on_plan("s1").routed("customEndpoint", "token");
    session.with_hooks(GATEWAY).writes(&project, "a");
    request_about(&project, "claude", "a");
    run(&project, "why a --ask", BEDROCK).ok();
    assert_holds(&requests(&project, "claude")[1], &["gateway.test"], &["BEDROCK"]);
}

#[test]
fn a_tool_that_only_calls_itself_claude_is_not_sent_to_claude() {
    let project = signed_in(Project::unwatched(&[]));
    turn(&project, "claude", "Add a", "Done.", || project.write("a", "1\n"));
    assert_held_back(&project, "a", &[], "nothing shows which service");
}

#[test]
fn another_client_that_runs_claudes_hook_file_is_not_taken_for_claude() {
    let time = "2027-01-02T09:22:04.519Z";
    for (signs, agent) in [
        (
            json!({"timestamp": time, "transcript_path": "/u/Code/GitHub.copilot-chat/transcripts/s.jsonl"}),
            "copilot",
        ),
        (
            json!({"timestamp": time, "transcript_path": "C:\\u\\.copilot\\session-state\\s\\events.jsonl"}),
            "copilot",
        ),
        (
            json!({"timestamp": time, "prompt_id": "s#0", "transcript_path": "/u/.qwen/projects/p/chats/s.jsonl"}),
            "agent",
        ),
        (
            json!({"turn_id": "t", "transcript_path": "/u/.codex/sessions/2027/01/02/rollout-s.jsonl"}),
            "codex",
        ),
        (json!({"transcript_path": "/u/.claude/transcripts/s.jsonl"}), "agent"),
    ] {
        let project = signed_in(Project::unwatched(&[]));
        let send = |event: &str| {
            let mut payload = json!({"hook_event_name": event, "session_id": "s", "cwd": project.root, "prompt": "Add a"});
            payload.as_object_mut().unwrap().extend(signs.as_object().unwrap().clone());
            // It may have been started from Claude Code's shell.
            let mut hook =
                super::stand_ins::command(&project, "hook claude", &[("CLAUDECODE", "1")]);
            Ran::from(&mut hook, payload.to_string().as_bytes()).ok();
        };
        send("UserPromptSubmit");
        project.write("a", "1\n");
        send("Stop");
        assert_eq!(project.json("list")[0]["agent"], agent, "{signs}");
        run(&project, "summarize", &[]).ok();
        assert_eq!(requests(&project, "claude"), Vec::<String>::new());
    }
}

#[test]
fn a_subagents_change_in_a_worktree_takes_its_sessions_route() {
    needs!("git");
    let project = signed_in(super::in_git(&[]));
    let session = ClaudeSession::on_plan("s1").with_hooks(&[]);
    session.writes(&project, "a");
    project.git("worktree add -q ../tree");
    let tree = project.scratch.join("tree");
    let send = |event: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "s1", "prompt_id": "a", "agent_id": "sub",
            "cwd": tree, "transcript_path": session.transcript(&project), "tool_name": "Write",
            "tool_input": {"file_path": tree.join("b")}, "tool_use_id": "t"});
        project.hook("claude", &payload);
    };
    send("PreToolUse");
    project.write(tree.join("b"), "text of b\n");
    send("PostToolUse");
    run(&project, "-C ../tree summarize 1", GATEWAY).ok();
    assert_holds(&request_about(&project, "claude", "b"), &[], &["gateway.test"]);
}

#[test]
fn a_session_with_ai_off_is_left_out_by_a_watcher_that_has_it_on() {
    let project = signed_in(Project::with(&[]));
    run(&project, "daemon start", &[]).ok();
    ClaudeSession::on_plan("s1").with_hooks(&[("WHYDID_AI", "off")]).writes(&project, "a");
    ClaudeSession::on_plan("s2").with_hooks(&[]).writes(&project, "b");
    run(&project, "summarize", &[]).ok();
    request_about(&project, "claude", "b");
    assert_eq!(requests(&project, "claude").len(), 1);
}

/// Only on Linux does a link to the shell go by the link's name.
#[cfg(target_os = "linux")]
mod codex {
    use super::super::stand_ins::{CodexSession, sign_in_to_codex};
    use super::*;

    const PLAN: CodexSession = CodexSession::ON_PLAN;

    fn signed_in(project: Project) -> Project {
        sign_in_to_codex(&project, ".codex", "ann");
        install_stand_in(&project, "codex");
        project
    }

    #[test]
    fn a_key_or_a_folder_is_used_only_for_the_session_that_used_it() {
        let project = signed_in(Project::with(&[]));
        sign_in_to_codex(&project, "work", "bob");
        let folder = project.home.join("work");
        let key = [("CODEX_API_KEY", "the-exported-key")];
        let at_work = [("CODEX_HOME", folder.to_str().unwrap())];
        run(&project, "daemon start", &[key[0], at_work[0], ("HTTPS_PROXY", "http://proxy.test")])
            .ok();
        PLAN.writes(&project, "plan");
        CodexSession { variables: &key, ..PLAN }.writes(&project, "key-ignored");
        CodexSession { variables: &key, arguments: &["exec"], ..PLAN }.writes(&project, "key-used");
        CodexSession { variables: &at_work, account: "bob", ..PLAN }.writes(&project, "work");

        let asked = |file| request_about(&project, "codex", file);
        let work = at_work[0].1;
        assert_holds(&asked("plan"), &[], &["the-exported-key", work, "proxy.test"]);
        assert_holds(&asked("key-ignored"), &[], &["the-exported-key", work]);
        assert_holds(&asked("key-used"), &["the-exported-key"], &[work]);
        assert_holds(&asked("work"), &[work], &["the-exported-key"]);
    }

    #[test]
    fn a_service_that_was_chosen_for_one_session_is_not_replaced_by_the_usual_one() {
        let started = |arguments| CodexSession { arguments, ..PLAN };
        for (session, reason) in [
            (CodexSession { provider: "ollama", ..started(&["exec", "--oss"]) }, "--oss"),
            (
                started(&["resume", "-c", "openai_base_url=\"http://x.test\""]),
                "its own openai_base_url",
            ),
            (
                started(&["resume", "--config=model_providers.openai.base_url=x"]),
                "its own model_providers",
            ),
            (started(&["resume", "-pgateway"]), "a profile that chooses"),
            (CodexSession { provider: "chosen-by-an-editor", ..PLAN }, "another provider"),
            (started(&["app-server"]), "another program ran the session"),
            (CodexSession { account: "bob", ..PLAN }, "no longer signed in"),
            (
                CodexSession { variables: &[("CODEX_ACCESS_TOKEN", "t")], ..PLAN },
                "CODEX_ACCESS_TOKEN",
            ),
        ] {
            let project = signed_in(Project::unwatched(&[]));
            project
                .write("../home/.codex/gateway.config.toml", "openai_base_url = 'http://x.test'");
            session.writes(&project, "a");
            assert_held_back(&project, "a", &[], reason);
        }
    }

    #[test]
    fn options_that_leave_the_route_alone_cost_no_summary() {
        let project = signed_in(Project::unwatched(&[]));
        project.write("../home/.codex/deep.config.toml", "model = 'big'");
        let arguments = &["resume", "--profile", "deep", "-c", "model_reasoning_effort=high"];
        CodexSession { arguments, ..PLAN }.writes(&project, "a");
        request_about(&project, "codex", "a");
    }

    #[test]
    fn nothing_is_sent_once_the_settings_or_the_login_have_changed() {
        for (file, text, reason) in [
            ("../home/.codex/config.toml", "openai_base_url = 'http://x.test'", "not set the same"),
            ("../home/.codex/auth.json", r#"{"OPENAI_API_KEY": "k"}"#, "no longer signed in"),
            (".codex/config.toml", "model_provider = 'local'", "a service of its own"),
        ] {
            let project = Project::unwatched(&[]);
            sign_in_to_codex(&project, ".codex", "ann");
            PLAN.writes(&project, "a");
            project.write(file, text);
            install_stand_in(&project, "codex");
            run(&project, "why a --ask", &[]).fails(1, reason);
            assert_eq!(requests(&project, "codex"), Vec::<String>::new());
        }
    }

    #[test]
    fn a_custom_provider_gets_its_own_key_and_no_personal_instructions() {
        let project = signed_in(Project::with(&[]));
        let config = "model_provider = 'mine'\n[model_providers.mine]\nenv_key = 'MY_KEY'";
        project.write("../home/.codex/config.toml", config);
        project.write("../home/.codex/AGENTS.md", "Call me Ann.");
        run(&project, "daemon start", &[("MY_KEY", "the-watchers-key")]).ok();
        let variables = &[("MY_KEY", "the-sessions-key")];
        CodexSession { provider: "mine", variables, ..PLAN }.writes(&project, "a");
        let wanted = ["model_provider=\"mine\"", "MY_KEY=the-sessions-key", "folder: [auth.json]"];
        assert_holds(&request_about(&project, "codex", "a"), &wanted, &["the-watchers-key"]);
    }
}
