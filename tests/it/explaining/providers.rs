//! The two HTTP APIs, and summaries in the background.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;

use super::loopback::Reply;
use super::model::{APIS, KEY, WithModel, error, saying, success};
use super::{assert_holds, column, writes};
use crate::support::{Project, Ran, wait_until};

fn one_change() -> Project {
    let project = Project::unwatched(&[]);
    writes(&project, "Add retries to it", "a.js", "retry(3)\n");
    project
}

fn risks(project: &Project) -> Vec<String> {
    let mut risks = column(&project.json("list --all"), "risk");
    risks.pop();
    risks
}

#[test]
fn a_summary_is_asked_for_once_stored_and_shown() {
    for api in APIS {
        let project = one_change();
        let model = WithModel::working(&project, api);
        assert_eq!(risks(&project), ["unrated"]);
        model.run("summarize").ok();
        model.run("summarize").fails(0, "Nothing to summarise");
        let [request] = &model.server.requests()[..] else { panic!("not one request") };
        let body = request.json();
        if api == "anthropic" {
            assert_eq!(request.header("x-api-key"), Some(KEY));
            assert_eq!(request.header("anthropic-version"), Some("2023-06-01"));
            assert_eq!(body["output_config"]["format"]["type"], "json_schema");
            assert!(body["max_tokens"].is_u64());
        } else {
            assert_eq!(request.header("authorization"), Some(format!("Bearer {KEY}").as_str()));
            assert_eq!(
                (&body["store"], &body["text"]["format"]["strict"]),
                (&json!(false), &json!(true))
            );
        }
        for command in
            ["list", "why a.js", "recap", "export", "export --format html", "search flaky"]
        {
            assert_holds(&project.ok(command), &["Adds retries", "medium"], &[]);
        }
        assert_holds(&project.ok("why a.js"), &["Flaky network", "Three tries"], &[]);
        assert_eq!(model.run("status --json").json()[0]["ai"]["input_tokens"], 100);
    }
}

#[test]
fn a_rejected_key_is_not_retried_and_never_shown() {
    for api in APIS {
        let project = one_change();
        let model =
            WithModel::new(&project, api, |_, _| error(401, &format!("Incorrect key: {KEY}")));
        let ran = model.run("summarize 1").fails(1, "HTTP 401 (check the API key): Incorrect key");
        assert_eq!(model.sent(), 1);
        model.run("summarize --background").ok();
        let log = project.read(".whydid/logs/daemon.log");
        let status = model.run("status").stdout;
        for text in
            [ran.stderr, log, status, project.read("../home/.local/state/whydid/ai-usage.json")]
        {
            assert_holds(&text, &["401"], &[KEY]);
        }
    }
}

#[test]
fn a_rate_limit_is_waited_out_or_pauses_the_background() {
    for api in APIS {
        let project = one_change();
        let model = WithModel::new(&project, api, |request, earlier| match earlier {
            0 => error(429, "slow down").with("Retry-After", "1"),
            1 => success(request),
            _ => error(429, "slow down").with("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"),
        });
        model.run("summarize").ok();
        let requests = model.server.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
        writes(&project, "Next", "b.js", "1\n");
        model.run("summarize").fails(1, "asks to wait");
        model.run("summarize").fails(0, "paused");
        assert_eq!((model.sent(), risks(&project)), (3, vec!["unrated".into(), "medium".into()]));
    }
}

#[test]
fn a_server_error_is_retried_twice_unless_the_server_says_not_to() {
    for api in APIS {
        let project = one_change();
        let model = WithModel::new(&project, api, |request, earlier| match earlier {
            0 => error(500, "oops"),
            1 | 2 => Reply::text(529, "<html>Overloaded").with("retry-after-ms", "0"),
            3 => error(503, "for good").with("x-should-retry", "false"),
            4 => error(503, "briefly").with("retry-after-ms", "1"),
            _ => success(request),
        });
        model.run("summarize 1").fails(1, "HTTP 529: <html>Overloaded");
        model.run("summarize 1").fails(1, "for good");
        model.run("summarize 1").ok();
        assert_eq!(model.sent(), 6);
    }
}

#[test]
fn a_hang_ends_at_the_timeout() {
    for api in APIS {
        let project = one_change();
        project.ok("config ai.timeout_seconds 1");
        WithModel::new(&project, api, |_, _| Reply::Hang)
            .run("summarize 1")
            .fails(1, "did not answer in time");
    }
}

#[test]
fn a_malformed_answer_is_an_error_and_is_not_stored() {
    for api in APIS {
        let project = one_change();
        let model = WithModel::new(&project, api, |request, earlier| match earlier {
            0 => Reply::text(200, "{\"content\": ["),
            1 => Reply::json(200, json!({})),
            2 => saying(request, "Sure! It adds retries."),
            3 => saying(
                request,
                r#"{"summary": "x", "reason": "y", "decisions": [], "risk": "spicy"}"#,
            ),
            4 => Reply::json(200, json!({"stop_reason": "max_tokens", "status": "incomplete"})),
            _ => Reply::text(307, "").with("Location", "/elsewhere"),
        });
        for cause in [
            "not JSON",
            "no text",
            "not the JSON asked for",
            "lacks the fields",
            "stopped early",
            "redirects",
        ] {
            model.run("summarize 1").fails(1, cause);
        }
        assert_eq!((model.sent(), risks(&project)), (6, vec!["unrated".into()]));
    }
}

#[test]
fn three_failures_in_a_row_pause_summaries_until_a_setting_changes() {
    let project = Project::unwatched(&[]);
    (0..4).for_each(|count| drop(writes(&project, "More", "a", &format!("{count}\n"))));
    let model = WithModel::new(&project, "openai", |request, earlier| {
        if earlier < 3 { error(400, "no such model") } else { success(request) }
    });
    model.run("summarize").fails(1, "no such model");
    assert_eq!(model.sent(), 3);
    assert_holds(&model.run("status").stdout, &["paused for 29m", "no such model"], &[]);
    project.ok("config ai.model right-one");
    model.run("summarize").ok();
    assert_eq!(risks(&project), ["medium"; 4]);
    assert_holds(&model.last_body(), &["right-one"], &[]);
}

#[test]
fn the_monthly_limit_stops_requests_and_status_says_so() {
    let project = one_change();
    writes(&project, "Next", "b.js", "1\n");
    project.ok("config ai.monthly_limit 1");
    let model = WithModel::working(&project, "anthropic");
    assert_holds(&model.run("status").stdout, &["0 of 1"], &["warning"]);
    model.run("summarize").ok();
    model.run("why a.js --ask").fails(1, "limit of 1 AI requests is used up");
    assert_eq!(model.sent(), 1);
    assert_holds(&model.run("status").stdout, &["monthly limit", "summaries have stopped"], &[]);
}

#[test]
fn recording_goes_on_while_the_watcher_waits_for_a_model() {
    let project = Project::unwatched(&[]);
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let model = WithModel::new(&project, "anthropic", move |request, _| {
        let _ = held.lock().unwrap().recv();
        success(request)
    });
    project.ok("config quiet_ms 200");
    model.run("daemon start").ok();
    writes(&project, "First", "a", "1\n");
    wait_until("the model is asked", || model.sent() == 1);
    project.write("by-hand", "1\n");
    wait_until("the edit is recorded", || project.recorded_paths().len() == 2);
    drop(release);
    wait_until("both have a summary", || risks(&project) == ["medium"; 2]);
    assert_eq!(model.sent(), 2);
}

#[test]
fn a_checkpoint_is_summarised_without_a_watcher_but_a_running_turn_is_not() {
    let project = Project::unwatched(&[]);
    let model = WithModel::working(&project, "openai");
    project.write("a", "1\n");
    model.run("checkpoint").ok();
    wait_until("it has a summary", || risks(&project) == ["medium"]);
    project.turn("aider", "s1", "Slow work", || {
        project.write("b", "1\n");
        model.run("summarize").fails(0, "Nothing to summarise");
    });
    assert_eq!(model.sent(), 1);
}

#[test]
fn a_model_answers_questions_and_words_write_ups_and_prompts() {
    let project = one_change();
    writes(&project, "Unrelated", "b.js", "elsewhere\n");
    let model = WithModel::working(&project, "anthropic");
    assert_eq!(model.run("why a.js --ask 'Why three?'").ok().stdout, "The model's words.\n");
    assert_holds(
        &model.last_body(),
        &["Why three?", "+retry(3)", "Add retries to it"],
        &["elsewhere"],
    );
    assert_eq!(model.run("summary --ai").ok().stdout, "The model's words.\n");
    assert_holds(&model.last_body(), &["commit message", "+retry(3)", "+elsewhere"], &[]);
    assert_holds(
        &model.run("prompt a.js").ok().stdout,
        &["The model's words.", "No later change"],
        &[],
    );

    let broken = WithModel::new(&project, "anthropic", |_, _| error(400, "no"));
    assert_holds(
        &broken.run("prompt a.js").fails(0, "written without AI").stdout,
        &["+retry(3)"],
        &[],
    );
}

#[test]
fn a_stored_key_and_the_users_own_base_url_serve_when_the_environment_has_none() {
    let project = one_change();
    let model = WithModel::working(&project, "anthropic");
    let bare = |arguments| {
        let mut command = model.command(arguments);
        Ran::from(command.env_remove("ANTHROPIC_API_KEY").env_remove("ANTHROPIC_BASE_URL"), b"")
    };
    assert_holds(&bare("status").stdout, &["no API key", "whydid key anthropic"], &[]);
    project.ok(&format!("config anthropic_base_url {}", model.server.url));
    let stored = Ran::from(&mut project.command("key anthropic"), b"stored-key\n").ok();
    bare("summarize").ok();
    assert_eq!(model.server.requests()[0].header("x-api-key"), Some("stored-key"));
    for text in [
        stored.stdout,
        project.ok("config"),
        project.ok("key"),
        project.read(".whydid/config.json"),
    ] {
        assert_holds(&text, &["anthropic"], &["stored-key"]);
    }
    assert_eq!(project.ok("key anthropic --remove"), "anthropic: no key\n");
}
