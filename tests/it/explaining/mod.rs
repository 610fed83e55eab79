//! why, blame, search, write-ups, exports, context files, AI and the licence.

#[cfg(unix)]
mod clients;
mod config_file;
mod context;
mod exports;
mod finding;
mod forgetting;
#[cfg(unix)]
mod json_shapes;
mod licence;
mod lines;
mod loopback;
mod model;
mod planted;
mod privacy;
mod providers;
#[cfg(unix)]
mod real_routes;
#[cfg(unix)]
mod routes;
mod settings;
#[cfg(unix)]
pub mod stand_ins;
mod staying_off;
mod writeups;

use serde_json::{Value, json};

use crate::support::Project;

/// One turn in session `s1`. Returns the id of its change.
#[track_caller]
fn turn(project: &Project, agent: &str, prompt: &str, reply: &str, work: impl FnOnce()) -> String {
    let send = |event, text| {
        project.hook(
            "generic",
            &json!({"event": event, "agent": agent, "session": "s1", "text": text}),
        )
    };
    send("prompt", prompt);
    work();
    send("reply", reply);
    project.json("list -n 1")[0]["id"].as_str().unwrap().to_owned()
}

/// A turn that writes one file.
#[track_caller]
fn writes(project: &Project, prompt: &str, path: &str, text: &str) -> String {
    turn(project, "aider", prompt, "Done.", || project.write(path, text))
}

/// One field of each line, with null as an empty string.
fn column(lines: &[Value], field: &str) -> Vec<String> {
    lines.iter().map(|line| line[field].as_str().unwrap_or_default().to_owned()).collect()
}

fn in_git(files: &[(&str, &str)]) -> Project {
    let project = Project::bare();
    for (path, text) in files.iter() {
        project.write(path, text);
    }
    for step in ["init -q", "add -A", "commit -q --allow-empty -m start"] {
        project.git(step);
    }
    project.ok("init");
    project.ok("daemon stop");
    project
}

#[track_caller]
fn assert_holds(text: &str, wanted: &[&str], unwanted: &[&str]) {
    for part in wanted.iter() {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
    for part in unwanted.iter() {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}
