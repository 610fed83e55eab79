//! A `config.json` as people write it: with comments, slips, and keys that whydid does not know.

use super::loopback::Loopback;
use super::model::{WithModel, success};
use super::{assert_holds, writes};
use crate::support::Project;

const CONFIG: &str = ".whydid/config.json";
const USER_CONFIG: &str = "../home/.config/whydid/config.json";
const COMMENTED: &str = "\u{feff}// Mine\n{\n  \"quiet\": 5, // unknown\n  \"exclude\": [\n    \"old\", // why\n  ],\n}\n";

#[test]
fn undo_works_beside_comments_and_unknown_keys_and_names_the_keys() {
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    project.checkpoint();
    project.write(CONFIG, COMMENTED);
    let undo = project.run("undo 1 --yes").ok();
    assert_eq!(project.read("a"), "1");
    let warning = ["config.json has an unknown key, \"quiet\"", "\"quiet_ms\""];
    assert_holds(&project.run("config").ok().stderr, &warning, &[]);
    assert_holds(&undo.stderr, &warning, &[]);
}

#[test]
fn commands_that_write_the_config_keep_its_comments_and_unknown_keys() {
    let project = Project::unwatched(&[("secret", "x")]);
    project.write(CONFIG, COMMENTED);
    project.ok("config ai.send_diff false");
    project.ok("forget secret --yes");
    project.ok("reset --yes");
    let kept = ["\u{feff}// Mine", "\"quiet\": 5, // unknown", "\"old\", // why", "secret"];
    assert_holds(&project.read(CONFIG), &kept, &["max_file_mib"]);
    assert_eq!(project.ok("config ai.send_diff"), "false\n");

    project.write(USER_CONFIG, "// Mine\n{\"later\": 1,}\n");
    project.run("config --user ai.monthly_limit 7").fails(0, "unknown key, \"later\"");
    assert_holds(&project.read(USER_CONFIG), &["// Mine", "\"later\": 1", "7"], &[]);
}

#[test]
fn reset_keeps_ai_off_from_an_invalid_config_with_comments() {
    let project = Project::unwatched(&[]);
    project.write(CONFIG, "// Mine\n{\"poll\": 3, \"ai\": {\"provider\": \"off\"},}");
    project.ok("reset --yes");
    assert_holds(&project.read(CONFIG), &["\"provider\": \"off\""], &["poll"]);
}

#[test]
fn init_writes_no_default() {
    let project = Project::unwatched(&[]);
    assert_eq!(project.read(CONFIG), "{}\n");
    project.ok("config poll true");
    assert_eq!(project.read(CONFIG), "{\n  \"poll\": true\n}\n");
}

#[test]
fn a_misspelt_exclude_still_excludes() {
    let project = Project::bare();
    project.write("kept", "x");
    project.write("secret", "x");
    project.write(CONFIG, r#"{"exlude": ["secret"]}"#);
    project.ok("init");
    assert_eq!(project.recorded_paths(), ["kept"]);
    project.run("config exclude").fails(0, "\"exlude\"; its patterns are taken as \"exclude\"");
}

#[test]
fn a_misspelt_ai_key_sends_nothing_until_it_is_corrected() {
    for (file, text) in [
        (CONFIG, r#"{"ai": {"send_dif": false}}"#),
        (CONFIG, r#"{"AI": {"provider": "off"}}"#),
        (USER_CONFIG, r#"{"anthropic_base_ur": "http://model.invalid"}"#),
    ] {
        let project = Project::unwatched(&[]);
        let server = Loopback::start(|request, _| success(request));
        let model = WithModel { project: &project, server };
        project.write(file, text);
        model.run("config ai.provider anthropic").fails(0, "AI is off until it is corrected");
        writes(&project, "Add a", "a", "1\n");
        model.run("summarize").ok();
        model.run("summarize 1").fails(1, "unknown key");
        assert_holds(&model.run("status").stdout, &["off, because", "unknown key"], &[]);
        assert_eq!(model.sent(), 0);

        project.write(USER_CONFIG, "{}");
        project.write(CONFIG, r#"{"ai": {"provider": "anthropic"}}"#);
        model.run("summarize 1").ok();
        assert_eq!(model.sent(), 1);
    }
}

#[test]
fn the_theme_and_the_mouse_can_be_set_for_all_projects() {
    let project = Project::unwatched(&[]);
    project.ok("config --user theme light");
    project.ok("config --user mouse off");
    assert_eq!([project.ok("config theme"), project.ok("config mouse")], ["light\n", "false\n"]);
    project.ok("config theme dark");
    project.run("config --user theme ansi").fails(0, "whydid config theme --unset");
    assert_eq!(project.ok("config theme"), "dark\n");
    project.ok("config theme --unset");
    assert_eq!(project.ok("config theme"), "ansi\n");
}
