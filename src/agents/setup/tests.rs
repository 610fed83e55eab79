//! Tests of connecting and disconnecting agents, on real files.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::command::Program;
use super::hook_file::{JsonHooks, Timeout};
use super::method::Setup;
use crate::agents::adapter::Adapter;
use crate::agents::table::ALL;
use crate::agents::{claude, cursor};

fn program(path: &str) -> Program {
    Program { path: path.into(), home: "/home/dev".into() }
}

fn project_with(agent: &Adapter, text: &str) -> (tempfile::TempDir, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join(agent.setup.file());
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    (root, path)
}

#[test]
fn connecting_is_repeatable_and_disconnecting_leaves_nothing() {
    let root = tempfile::tempdir().unwrap();
    for agent in ALL {
        assert!(!agent.is_connected(root.path()).unwrap());
        assert!(agent.connect(root.path(), &program("/home/dev/.cargo/bin/whydid")).unwrap());
        assert!(!agent.connect(root.path(), &program("/usr/local/bin/whydid")).unwrap());
        assert!(agent.is_connected(root.path()).unwrap());
        assert!(agent.disconnect(root.path()).unwrap());
        assert!(!agent.disconnect(root.path()).unwrap());
    }
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}

#[test]
fn the_users_own_entries_and_formatting_survive() {
    let own = "\u{feff}{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t\
        {\"hooks\": [{\"type\": \"command\", \"command\": \"lint && whydid hook claude\"}]}\r\n\
        \t\t]\r\n\t},\r\n\t\"a\": []\r\n}\r\n";
    let (root, path) = project_with(&claude::ADAPTER, own);
    claude::ADAPTER.connect(root.path(), &program("/old/whydid")).unwrap();
    claude::ADAPTER.connect(root.path(), &program("/new/whydid")).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    let Setup::JsonHooks(hooks) = claude::ADAPTER.setup;
    assert_eq!(text.matches("whydid hook claude").count(), hooks.events.len() + 1);
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert!(!text.contains("/old"));
    claude::ADAPTER.disconnect(root.path()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), own);
}

#[test]
fn a_timeout_is_written_in_the_agents_own_unit() {
    let Setup::JsonHooks(hooks) = claude::ADAPTER.setup;
    let limit = Duration::from_secs(3);
    for (unit, written) in [(Duration::from_secs(1), 3), (Duration::from_millis(1), 3000)] {
        let root = tempfile::tempdir().unwrap();
        let setup = Setup::JsonHooks(JsonHooks { timeout: Some(Timeout { limit, unit }), ..hooks });
        setup.install("claude", root.path(), &program("/bin/whydid")).unwrap();
        let text = fs::read_to_string(root.path().join(setup.file())).unwrap();
        let settings: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!(settings["hooks"]["Stop"][0]["hooks"][0]["timeout"], written);
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_named_and_left_alone() {
    for text in ["{\"hooks\": {", "[]", "{\"hooks\": 3}", "{\"hooks\": {\"stop\": {}}}", "{} // x"]
    {
        let (root, path) = project_with(&cursor::ADAPTER, text);
        let error = cursor::ADAPTER.connect(root.path(), &program("/bin/whydid")).unwrap_err();
        assert!(error.to_string().contains(".cursor/hooks.json"), "{error}");
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_project_is_not_written_through() {
    let root = tempfile::tempdir().unwrap();
    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(outside.path(), root.path().join(".codex")).unwrap();
    assert!(crate::agents::codex::ADAPTER.connect(root.path(), &program("/bin/whydid")).is_err());
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn the_command_finds_whydid_off_the_path_and_is_harmless_without_it() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("it's \"$odd\" `x`/whydid");
    fs::create_dir(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(which::which("sh").unwrap(), &path).unwrap();
    // With a shell standing in for whydid, `whydid hook` runs the script of that name.
    fs::write(home.path().join("hook"), "echo found \"$1\"").unwrap();
    let command = Program { path: path.clone(), home: home.path().into() }.command("nobody");
    let run = || {
        let mut shell = std::process::Command::new("/bin/sh");
        shell.env_clear().env("HOME", home.path()).env("PATH", "/usr/bin:/bin");
        let output = shell.current_dir(home.path()).args(["-c", &command]).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(run(), "found nobody\n");
    fs::remove_file(path).unwrap();
    assert_eq!(run(), "{\"continue\":true}\n");
}
