//! `init --agents` and `whydid agents`.

use serde_json::Value;

use crate::support::{Project, files_on_disk};

const FILES: [&str; 3] = [".claude/settings.local.json", ".codex/hooks.json", ".cursor/hooks.json"];

fn agent(project: &Project, name: &str) -> Value {
    project.json("agents").into_iter().find(|agent| agent["name"] == name).unwrap()
}

#[test]
fn init_connects_every_agent_once_and_says_what_to_approve() {
    let project = Project::bare();
    project.write(FILES[2], r#"{"version": 1, "hooks": {"stop": [{"command": "mine"}]}}"#);
    let said = project.ok("init --agents");
    assert!(said.contains("/hooks") && said.contains("trust this workspace"), "{said}");
    let cursor: Value = serde_json::from_str(&project.read(FILES[2])).unwrap();
    assert_eq!(cursor["hooks"]["stop"][0]["command"], "mine");
    assert!(FILES.iter().all(|file| project.read(file).contains("whydid hook")));
    let files = files_on_disk(&project.root);
    project.ok("init --agents");
    assert_eq!(files_on_disk(&project.root), files);

    project.write("mine", "x");
    let list = project.json("list");
    assert_eq!(crate::support::paths_of(&list[0]), ["mine"]);

    project.ok("agents disconnect codex");
    project.remove("mine");
    assert_eq!(agent(&project, "codex")["connected"], false);
    project.ok("agents connect codex");
    assert_eq!(files_on_disk(&project.root), files);
    project.run("agents connect nobody").fails(1, "claude, codex or cursor");
}

#[test]
fn a_broken_hook_file_is_reported_and_the_other_agents_still_connected() {
    let project = Project::bare();
    project.write(FILES[1], "{\n  \"hooks\": oops");
    project.run("init --agents").fails(1, ".codex/hooks.json").fails(1, "line 2");
    assert_eq!(project.read(FILES[1]), "{\n  \"hooks\": oops");
    assert_eq!(agent(&project, "cursor")["connected"], true);
    assert!(agent(&project, "codex")["error"].is_string());
}

#[cfg(unix)]
#[test]
fn status_flags_an_agent_until_its_installed_command_has_run() {
    let project = Project::unwatched(&[]);
    project.ok("agents connect codex");
    assert!(project.ok("status").contains("hooks have never run"));
    let file: Value = serde_json::from_str(&project.read(FILES[1])).unwrap();
    let mut shell = project.program("/bin/sh");
    shell
        .env("PATH", "/usr/bin:/bin")
        .arg("-c")
        .arg(file["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap());
    let ran = crate::support::Ran::from(
        &mut shell,
        br#"{"hook_event_name": "SessionStart", "session_id": "s"}"#,
    );
    assert_eq!(ran.ok().stdout, "");
    assert!(!project.ok("status").contains("hooks have never run"));
    assert!(agent(&project, "codex")["last_heard"].is_string());
    assert!(project.json("sessions").is_empty());
}
