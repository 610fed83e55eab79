//! Tests of the table, and of parsing and editing a config's text.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::edit::{file_with_changes, with_value};
use super::file::ConfigFile;
use super::parse::parse;
use super::setting::{Scope, Trust};
use super::table::{self, AiSettings, Appearance, Config, SETTINGS, find_setting};

fn project_file(text: &str) -> ConfigFile {
    parse(text.as_bytes(), Scope::Project).unwrap()
}

fn edited(text: &str, key: &str, value: Option<Value>) -> ConfigFile {
    let setting = find_setting(key).unwrap();
    with_value(&project_file(text), Scope::Project, setting, value.as_ref()).unwrap()
}

#[test]
fn each_setting_has_its_own_key_and_a_valid_default() {
    let keys: BTreeSet<_> = SETTINGS.iter().map(|setting| setting.key.as_str()).collect();
    assert_eq!(keys.len(), SETTINGS.len());
    for key in [table::EXCLUDE, table::PROVIDER, table::MODEL, table::SEND_PROMPT, table::SEND_DIFF]
    {
        assert!(keys.contains(key), "{key}");
    }
    let mut defaults = Config::default().to_values();
    defaults.extend(AiSettings::default().to_values());
    defaults.extend(Appearance::default().to_values());
    for setting in SETTINGS.iter() {
        let default = &defaults[&setting.key];
        assert_eq!(setting.check(default).unwrap(), *default);
    }
}

#[test]
fn each_struct_has_only_settings_whose_rules_its_reader_applies() {
    // `Engine::config` reads no user's file, and only `resolve_ai_settings` asks who wrote a value.
    let needs_author =
        |key| matches!(find_setting(key).unwrap().rules.trust, Trust::UsersChoice { .. });
    let project_only = Config::default().to_values();
    let appearance = Appearance::default().to_values();
    for key in project_only.keys() {
        assert!(!find_setting(key).unwrap().is_in(Scope::User), "{key}");
    }
    for key in project_only.keys().chain(appearance.keys()) {
        assert!(!needs_author(key), "{key}");
    }
}

#[test]
fn comments_trailing_commas_and_a_byte_order_mark_change_nothing() {
    let plain = project_file(r#"{"exclude": ["a//b"], "ai": {"provider": "off"}}"#);
    let loose = project_file(
        "\u{feff}// Mine\r\n{\"exclude\": [\"a//b\",], /* x */ \"ai\": {\"provider\": \"none\",},}",
    );
    assert_eq!(loose.values, plain.values);
    assert_eq!(loose.unknown_keys, []);
    assert!(project_file(" // Nothing yet").values.is_empty());
}

#[test]
fn what_cannot_be_understood_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{", "line 1"),
        ("[]", "not a JSON object"),
        (r#"{"poll": true "quiet_ms": 1}"#, "comma"),
        (r#"{"exclude": ["a"], "exclude": []}"#, "\"exclude\" is given twice"),
        (r#"{"exclude": "a"}"#, "\"exclude\" takes a list of strings"),
        (r#"{"ai": false}"#, "\"ai\" takes an object"),
        (r#"{"ai": {"send_diff": "no"}}"#, "\"ai.send_diff\" takes true or false"),
        (r#"{"test_timeout_s": 0}"#, "at least 1"),
    ] {
        let error = parse(text.as_bytes(), Scope::Project).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    assert!(parse("[".repeat(100_000).as_bytes(), Scope::Project).is_err());
}

#[test]
fn an_unknown_key_is_named_with_the_nearest_setting() {
    for (text, key, nearest) in [
        (r#"{"quiet": 1}"#, "quiet", Some("quiet_ms")),
        (r#"{"maxFileMiB": 1}"#, "maxFileMiB", Some("max_file_mib")),
        (r#"{"mous": false}"#, "mous", Some("mouse")),
        (r#"{"port": 1}"#, "port", None),
    ] {
        let file = project_file(text);
        let [unknown] = &file.unknown_keys[..] else { panic!("{file:?}") };
        assert_eq!((unknown.key.as_str(), unknown.nearest), (key, nearest));
        assert!(file.values.is_empty() && !file.holds_ai_off(), "{text}");
    }
}

#[test]
fn a_near_miss_of_exclude_excludes() {
    let names =
        ["exlude", "excldue", "Exclude", "excludes", "exclude_patterns", "enclude", "ignore"];
    for name in names {
        for value in [json!(["secret"]), json!("secret")] {
            let config = Config::of(project_file(&json!({name: value}).to_string()));
            assert_eq!(config.exclude, ["secret"], "{name}");
            assert_eq!(config.file.unknown_keys[0].nearest, Some("exclude"));
        }
    }
    let nested = project_file(r#"{"files": {"exclude": ["secret"]}}"#);
    assert_eq!(Config::of(nested).exclude, ["secret"]);
    let both = project_file(r#"{"exclude": ["secret"], "exlude": ["!secret"]}"#);
    assert_eq!(Config::of(both).exclude, ["!secret", "secret"]);
    for text in
        [r#"{"excludes": "a, b/"}"#, r#"{"files.exclude": {"a": true, "b/": true, "c": false}}"#]
    {
        assert_eq!(Config::of(project_file(text)).exclude, ["a", "b/"], "{text}");
    }
}

#[test]
fn a_near_miss_of_include_keeps_its_files_private() {
    let config = Config::of(project_file(r#"{"includes": ["customers.json"]}"#));
    assert_eq!(config.include, ["customers.json"]);
    assert!(config.exclude.is_empty());
}

#[test]
fn an_unknown_key_in_or_near_ai_holds_it_off() {
    for text in [
        r#"{"ai": {"send_dif": false}}"#,
        r#"{"ai": {"includeDiff": false}}"#,
        r#"{"AI": {"provider": "off"}}"#,
        r#"{"ia": false}"#,
        r#"{"ai.provider": "off"}"#,
        r#"{"aiEnabled": false}"#,
        r#"{"send_prompt": false}"#,
        r#"{"llm": {"sendDiff": false}}"#,
        r#"{"no_ai": true}"#,
        r#"{"summaries": "off"}"#,
        r#"{"llm": {"enabled": false}}"#,
        r#"{"cloud": false}"#,
        r#"{"api_base": "http://model.invalid"}"#,
        r#"{"includes": ["a"]}"#,
        r#"{"excludes": 1}"#,
        r#"{"base_url": "http://model.invalid"}"#,
        r#"{"openai_base_ulr": "http://model.invalid"}"#,
    ] {
        for scope in [Scope::Project, Scope::User] {
            assert!(parse(text.as_bytes(), scope).unwrap().holds_ai_off(), "{text}");
        }
    }
    let url = br#"{"openai_base_url": "http://model.invalid"}"#;
    assert!(parse(url, Scope::Project).unwrap().holds_ai_off());
    assert!(!parse(url, Scope::User).unwrap().holds_ai_off());
}

#[test]
fn an_edit_changes_only_its_own_value() {
    let text = "\u{feff}// Mine\r\n{\r\n\t\"later\": 1.50, // unknown\r\n\t\"quiet_ms\": 1, // short\r\n\
                \t\"exclude\": [\r\n\t\t\"a\", // why\r\n\t\t\"b\",\r\n\t],\r\n}\r\n";
    assert_eq!(edited(text, "quiet_ms", Some(json!(2))).text, text.replace("\": 1,", "\": 2,"));
    assert_eq!(
        edited(text, "exclude", Some(json!(["a", "c"]))).text,
        text.replace("\"b\"", "\"c\"")
    );
    assert_eq!(edited(text, "ai.model", None).text, text);
}

#[test]
fn any_text_can_be_set_in_any_valid_file_and_unset_again() {
    let model = json!("\"quoted\" \\ \n\t\u{1}\u{2028} // é");
    for text in
        ["", "\u{feff}", "{}", "// Mine", "{ // Mine\n}", "{\"poll\": true // Mine\n}", "{\r}\r"]
    {
        let file = edited(text, "ai.model", Some(model.clone()));
        assert_eq!(file.values.get("ai.model"), Some(&model), "{:?}", file.text);
        let unset = edited(&file.text, "ai.model", None);
        assert_eq!(unset.values, project_file(text).values);
        assert_eq!(unset.text.contains("// Mine"), text.contains("// Mine"));
    }
}

#[test]
fn saving_writes_what_was_changed_and_no_default() {
    assert_eq!(file_with_changes(&Config::default()).unwrap().text, "{}\n");
    let mut config = Config::of(project_file("{\n  // Mine\n  \"theme\": \"light\"\n}\n"));
    config.exclude.push("secret".to_owned());
    assert_eq!(
        file_with_changes(&config).unwrap().text,
        "{\n  // Mine\n  \"theme\": \"light\",\n  \"exclude\": [\"secret\"]\n}\n"
    );
}
