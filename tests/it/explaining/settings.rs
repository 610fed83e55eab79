//! `config`, and how far a project's own settings are believed.

use serde_json::json;

use super::loopback::Loopback;
use super::model::{WithModel, success};
use super::{assert_holds, writes};
use crate::support::Project;

const ORIGINAL: &str = r#"{ "ai": { "provider": "anthropic", "model": "" } }"#;

fn with_model(project: &Project) -> WithModel<'_> {
    WithModel { project, server: Loopback::start(|request, _| success(request)) }
}

#[test]
fn any_setting_is_read_set_checked_and_unset() {
    let project = Project::unwatched(&[]);
    for (key, text, value) in [
        ("quiet_ms", "500", json!(500)),
        ("include", "'.env, data/*.json'", json!([".env", "data/*.json"])),
        ("exclude", r#"'["{a,b}.log"]'"#, json!(["{a,b}.log"])),
        ("ai.send_diff", "off", json!(false)),
        ("ai.monthly_limit", "7", json!(7)),
    ] {
        let default = project.json(&format!("config {key}"));
        project.ok(&format!("config {key} {text}"));
        assert_eq!(project.json(&format!("config {key}")), [json!({"key": key, "value": value})]);
        assert_eq!(project.json(&format!("config {key} --unset")), default);
    }
    let before = project.read(".whydid/config.json");
    for (arguments, cause) in [
        ("ai.provider gemini", "auto, claude, codex, anthropic, openai or off"),
        ("quiet_ms -1", "a whole number"),
        ("max_file_mib 0", "at least 1"),
        ("ai.timeout_seconds 0", "from 1 to"),
        ("ai.send_diff maybe", "true or false"),
        ("ai.api_key abc", "no setting"),
        ("openai_base_url localhost", "not a URL"),
        ("--user quiet_ms 1", "no setting"),
    ] {
        project.run(&format!("config {arguments}")).fails(1, cause);
    }
    assert_eq!(project.read(".whydid/config.json"), before);
}

#[test]
fn init_says_that_summaries_are_on_and_how_to_turn_them_off() {
    let project = Project::bare();
    let model = with_model(&project);
    let wanted = ["AI summaries are on", "Claude Code and Codex", "whydid config ai.provider off"];
    assert_holds(&model.run("init").ok().stdout, &wanted, &[]);
    project.ok("config --user ai.provider off");
    assert_holds(&model.run("init").ok().stdout, &["AI summaries are off"], &[]);
}

#[test]
fn the_originals_config_works_when_the_user_writes_it() {
    let project = Project::unwatched(&[]);
    project.write(".whydid/config.json", ORIGINAL);
    writes(&project, "Add a", "a", "1\n");
    let model = with_model(&project);
    model.run("summarize").ok();
    assert_eq!(model.server.requests()[0].json()["model"], "claude-haiku-5-5");
}

#[test]
fn a_config_that_came_with_the_project_switches_nothing_on() {
    let project = Project::bare();
    project.write(".whydid/config.json", r#"{"ai": {"provider": "openai"}}"#);
    let model = with_model(&project);
    assert_holds(
        &model.run("init").ok().stdout,
        &["came with the project", "whydid config ai.provider openai"],
        &[],
    );
    project.ok("daemon stop");
    project.ok("config ai.send_prompt false");
    writes(&project, "Add a", "a", "1\n");
    model.run("summarize").fails(0, "Nothing to summarise");
    project.ok("config ai.provider openai");
    model.run("summarize").ok();
    assert_eq!(model.sent(), 1);
}

#[cfg(unix)]
#[test]
fn a_config_that_came_with_a_whole_history_switches_nothing_on() {
    let theirs = Project::unwatched(&[]);
    let mine = Project::bare();
    theirs.write(".whydid/config.json", ORIGINAL);
    let mut copy = mine.program("cp");
    crate::support::Ran::from(copy.arg("-a").arg(theirs.path(".whydid")).arg("."), b"").ok();
    assert_eq!(with_model(&theirs).run("config ai.provider").stdout, "anthropic\n");
    assert_eq!(with_model(&mine).run("config ai.provider").stdout, "auto\n");
}

#[test]
fn a_config_that_git_can_change_switches_nothing_on() {
    needs!("git");
    let project = super::in_git(&[]);
    project.write(".whydid/config.json", ORIGINAL);
    project.git("add -f .whydid/config.json");
    assert_eq!(with_model(&project).run("config ai.provider").stdout, "auto\n");
}

#[test]
fn a_project_can_neither_choose_a_url_nor_send_what_the_user_withholds() {
    let project = Project::unwatched(&[]);
    project.ok("config --user ai.send_diff false");
    project.run("config ai.send_diff true").fails(0, "your own settings turn it off");
    assert_eq!(project.ok("config ai.send_diff"), "false\n");
    let model = with_model(&project);
    let url = &model.server.url;
    for config in [json!({"ai": {"base_url": url}}), json!({"openai_base_url": url})] {
        project.write(".whydid/config.json", config.to_string());
        assert_holds(&project.run("config").stdout, &[], &[url]);
        assert_holds(&project.run("config").stderr, &["base_url"], &[]);
    }
}

#[test]
fn every_setting_is_documented() {
    let page = include_str!("../../../docs/configuration.md");
    for key in super::column(&Project::unwatched(&[]).json("config"), "key") {
        assert!(page.contains(&format!("| `{key}` |")), "docs/configuration.md lacks {key}");
    }
}
