//! What the user has turned off stays off until they turn it on.

use std::fs;

use serde_json::json;

use super::loopback::Loopback;
use super::model::{WithModel, success};
use super::{assert_holds, in_git, writes};
use crate::support::{Project, Ran};

const CONFIG: &str = ".whydid/config.json";

/// A project whose changes would all go to the loopback model, by the user's own settings.
fn with_model(project: &Project) -> WithModel<'_> {
    project.ok("config --user ai.provider anthropic");
    WithModel { project, server: Loopback::start(|request, _| success(request)) }
}

#[track_caller]
fn assert_off(model: &WithModel, reason: &str) {
    writes(model.project, "Add a", "a", "1\n");
    model.run("summarize").ok();
    assert_eq!(model.sent(), 0);
    assert_holds(&model.run("status").stdout, &["off, because", reason], &[]);
}

#[test]
fn a_watcher_that_was_started_with_ai_off_hands_that_on() {
    // The login item, a watcher started by hand, and one that a hook started.
    for start in ["daemon enable", "daemon start", "hook generic"] {
        if cfg!(windows) && start == "daemon enable" {
            continue;
        }
        let project = Project::with(&[]);
        let model = with_model(&project);
        project.ok("config ai.provider openai");
        let payload = json!({"event": "interrupted"}).to_string();
        Ran::from(&mut project.command(start), payload.as_bytes()).ok();
        project.ok("daemon start");
        project.ok("daemon stop");
        model.run("daemon start").ok();
        assert_off(&model, "WHYDID_AI=off");

        model.run("config ai.provider anthropic").ok();
        model.run("summarize").ok();
        assert_eq!(model.sent(), 1);
    }
}

#[test]
fn enabling_with_ai_off_reaches_a_watcher_that_is_running_already() {
    let project = Project::with(&[]);
    let model = with_model(&project);
    model.run("daemon start").ok();
    project.ok("daemon start");
    assert_off(&model, "WHYDID_AI=off");
}

#[test]
fn losing_the_projects_config_turns_nothing_on() {
    let losses: [fn(&Project); 5] = [
        |project| project.write(CONFIG, ""),
        |project| project.write(CONFIG, "{}"),
        |project| project.remove(CONFIG),
        |project| {
            project.write(CONFIG, "{\"ai\": {\"provi");
            project.ok("reset --yes");
        },
        |project| {
            project.remove(".whydid");
            project.ok("init");
            project.write(CONFIG, "");
            project.ok("daemon stop");
        },
    ];
    for lose in losses {
        let project = Project::unwatched(&[]);
        let model = with_model(&project);
        project.ok("config ai.provider off");
        lose(&project);
        assert_off(&model, "ai.provider was set to off");
        project.ok("config ai.provider --unset");
        model.run("summarize").ok();
        assert_eq!(model.sent(), 1);
    }
}

#[test]
fn a_damaged_config_sends_nothing() {
    for file in [CONFIG, "../home/.config/whydid/config.json", ".whydid/ai-off.json"] {
        let project = Project::unwatched(&[]);
        let model = with_model(&project);
        writes(&project, "Add a", "a", "1\n");
        project.write(file, "{\"ai\": {\"provi");
        model.run("summarize 1").fails(1, "is not valid");
        assert_eq!(model.sent(), 0);
    }
}

#[test]
fn what_was_turned_off_by_hand_stays_off_until_it_is_turned_on_by_hand() {
    let project = Project::unwatched(&[]);
    let model = with_model(&project);
    project.write(CONFIG, r#"{"ai": {"send_diff": false, "send_prompt": false}}"#);
    writes(&project, "Private words", "a", "private line\n");
    project.write(CONFIG, "");
    model.run("summarize 1").ok();
    assert_holds(&model.last_body(), &["File: a"], &["Private words", "private line"]);
    project.write(CONFIG, r#"{"ai": {"send_diff": true}}"#);
    model.run("summarize 1").ok();
    assert_holds(&model.last_body(), &["private line"], &["Private words"]);
}

#[test]
fn the_users_own_off_outlasts_their_config_and_another_config_folder() {
    let project = Project::unwatched(&[]);
    let model = with_model(&project);
    project.ok("config --user ai.provider off");
    project.ok("status");
    let mut elsewhere = model.command("config ai.provider");
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"] {
        elsewhere.env(name, project.scratch.join(name));
    }
    assert_eq!(Ran::from(&mut elsewhere, b"").stdout, "off\n");

    fs::remove_dir_all(project.home.join(".config")).unwrap();
    assert_off(&model, "ai.provider was set to off");
    project.ok("config --user ai.provider --unset");
    assert_eq!(model.run("config ai.provider").stdout, "auto\n");
}

#[test]
fn a_worktree_is_off_while_its_main_checkout_is() {
    needs!("git");
    let project = in_git(&[]);
    let model = with_model(&project);
    let provider_in = |tree: &str| {
        model.run(&format!("-C ../{tree} list")).ok();
        model.run(&format!("-C ../{tree} config ai.provider")).ok().stdout
    };
    project.git("worktree add -q ../older");
    assert_eq!(provider_in("older"), "anthropic\n");
    project.ok("config ai.provider off");
    project.write(CONFIG, "");
    project.git("worktree add -q ../newer");
    assert_eq!([provider_in("older"), provider_in("newer")], ["off\n"; 2]);

    project.ok("config ai.provider --unset");
    assert_eq!(provider_in("newer"), "anthropic\n");
    project.ok("daemon start");
    project.ok("daemon stop");
    assert_eq!(provider_in("newer"), "off\n");
}
