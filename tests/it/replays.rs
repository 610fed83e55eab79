//! What real clients sent and wrote, played again along with the edits that their tools made.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use whydid::agents::hook::Format;
use whydid::engine::record::{self, RecordRequest};
use whydid::model::{EventKind, Time, WriteScope};

use crate::support::{Project, wait_until};

/// A fixture's lines, moved into the project.
fn records(project: &Project, name: &str) -> Vec<Value> {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/agents/{name}.jsonl"));
    let root = serde_json::to_string(&project.root).unwrap();
    let text =
        fs::read_to_string(path).unwrap().replace("/home/dev/project", root.trim_matches('"'));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The file that a call of an edit tool, or a command such as `echo x > FILE`, writes.
fn target(tool: &Value, input: &Value) -> Option<PathBuf> {
    let command = input["command"].as_str().unwrap_or_default();
    let after = |mark| command.split_once(mark)?.1.split([';', '\n']).next();
    let path = input["file_path"].as_str().or(input["path"].as_str());
    path.filter(|_| tool != "Read").or(after(" File: ")).or(after("> ")).map(PathBuf::from)
}

fn touch(project: &Project, path: &Path) {
    project.write(path, format!("{}\n", Time::now().0));
}

/// Each tool writes just before it reports its end. `formats` are the hook files that get each payload.
fn replay_hooks(project: &Project, formats: &[&str], name: &str) {
    for payload in records(project, name) {
        let written = match payload["hook_event_name"].as_str().unwrap() {
            "PostToolUse" | "PostToolUseFailure" => {
                target(&payload["tool_name"], &payload["tool_input"])
            }
            "afterFileEdit" | "afterShellExecution" => target(&Value::Null, &payload),
            _ => None,
        };
        written.inspect(|path| touch(project, path));
        formats.iter().for_each(|format| drop(project.hook(format, &payload)));
    }
}

/// Where Claude Code keeps the transcripts of sessions started in the project.
pub fn transcript_folder(project: &Project) -> PathBuf {
    let name =
        project.root.to_str().unwrap().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    project.home.join(".claude/projects").join(name)
}

/// Appends a transcript's records as of now. `hooks` are sent as the records that they go with pass.
fn replay_transcript(project: &Project, name: &str, hooks: &[Value]) {
    let folder = transcript_folder(project);
    fs::create_dir_all(&folder).unwrap();
    let mut file = fs::File::create(folder.join(format!("{name}.jsonl"))).unwrap();
    let engine = project.engine();
    let send = |fits: &dyn Fn(&Value) -> bool| {
        hooks.iter().filter(|hook| fits(hook)).for_each(|hook| drop(project.hook("claude", hook)));
    };
    for mut record in records(project, name) {
        let now = Time::now();
        record["timestamp"] = format!("{:.3}", now.timestamp()).into();
        writeln!(file, "{record}").unwrap();
        let (content, block) = (&record["message"]["content"], &record["message"]["content"][0]);
        send(&|hook| content.is_string() && hook["prompt"] == *content);
        send(&|hook| block["text"].is_string() && hook["last_assistant_message"] == block["text"]);
        if block["type"] == "tool_use" {
            let is_call = |hook: &Value, event: &str| {
                hook["tool_use_id"] == block["id"]
                    && hook["hook_event_name"].as_str().unwrap().starts_with(event)
            };
            send(&|hook| is_call(hook, "Pre"));
            target(&block["name"], &block["input"]).inspect(|path| touch(project, path));
            send(&|hook| is_call(hook, "Post"));
            // As the watcher would.
            record::record_disk(&engine, &RecordRequest::everything(), &()).unwrap();
        } else if block["type"] == "tool_result" {
            // A real model takes longer to answer than file times take to tick.
            wait_until("the clock moves on", || Time::now().since(now).as_millis() > 12);
        }
    }
}

/// A line for each turn, oldest first: `agent: prompt | files | reply`. `?` marks an inferred file.
fn work_log(project: &Project) -> Vec<String> {
    let changes = project.json("list --all");
    let unowned: Vec<_> = changes.iter().filter(|change| change["agent"].is_null()).collect();
    assert_eq!(unowned.len(), 1, "only the first snapshot has no agent: {unowned:#?}");
    let mut lines = Vec::new();
    for session in project.json("sessions").iter().rev() {
        for turn in session["turns"].as_array().unwrap() {
            let own = changes
                .iter()
                .filter(|change| turn["changes"].as_array().unwrap().contains(&change["id"]));
            let files = own.flat_map(|change| change["files"].as_array().unwrap());
            let name = |file: &Value| {
                file["path"].as_str().unwrap().to_owned()
                    + if file["inferred"] == true { "?" } else { "" }
            };
            let files = files.map(name).collect::<Vec<_>>().join(" ");
            let text = |value: &Value| value.as_str().unwrap_or("-").replace("\n\n", " + ");
            lines.push(format!(
                "{}: {} | {files} | {}",
                text(&session["agent"]),
                text(&turn["prompt"]),
                text(&turn["reply"])
            ));
        }
    }
    lines
}

/// The same script was played to Claude Code and to Codex.
fn scripted_turns(agent: &str) -> Vec<String> {
    let turns = [
        "Create a greeting module | src/greet.py | Added greet() in src/greet.py.",
        "Make the greeting more excited | src/greet.py | The greeting now ends with an exclamation mark.",
        "Add a changelog using the shell | CHANGELOG.md? NOTES.md? | Wrote CHANGELOG.md.",
        "Have a subagent write the README | README.md | The subagent wrote README.md.",
        "Add a farewell | src/bye.py | -",
        "Add a licence in a fork | LICENSE | Added LICENSE.",
    ];
    turns.iter().map(|turn| format!("{agent}: {turn}")).collect()
}

#[test]
fn resumed_failed_and_forked_sessions_land_on_their_prompts() {
    for (agent, fixture) in [("claude", "claude-print-hooks"), ("codex", "codex-exec-hooks")] {
        let project = Project::unwatched(&[]);
        replay_hooks(&project, &[agent], fixture);
        assert_eq!(work_log(&project), scripted_turns(agent));
    }
}

#[test]
fn claude_codes_hooks_alone_follow_an_interactive_session() {
    let project = Project::unwatched(&[]);
    replay_hooks(&project, &["claude"], "claude-interactive-hooks");
    let log = work_log(&project);
    assert_eq!(log[..7], INTERACTIVE_TURNS);
    assert_eq!(
        log[7..],
        [
            "claude: - |  | Nothing more to do.",
            "claude: Use a background subagent | g.txt | The subagent is running.",
            "claude: [background task] finished |  | Nothing more to do.",
            "claude: After the clear |  | Fresh session here.",
            "claude: Fail now |  | -",
        ]
    );
}

const INTERACTIVE_TURNS: [&str; 7] = [
    "claude: Create a.txt | a.txt | Created the first file.",
    "claude: Start slow work | b.txt | -",
    "claude: Think for long |  | -",
    "claude: Work in two steps + Also keep it short | c.txt d.txt d2.txt | Both steps are done.",
    "claude: Answer slowly | e.txt | Slow answer given.",
    "claude: Queued for afterwards | f.txt | Queued work is done.",
    "claude: /tidy a.txt | a.txt | Tidied it.",
];

#[test]
fn a_transcript_tells_the_same_with_or_without_its_hooks() {
    for has_hooks in [false, true] {
        let project = Project::unwatched(&[]);
        let hooks =
            if has_hooks { records(&project, "claude-interactive-hooks") } else { Vec::new() };
        replay_transcript(&project, "claude-interactive", &hooks);
        let log = work_log(&project);
        assert_eq!(log[..7], INTERACTIVE_TURNS);
        assert_eq!(log.len(), 10, "{log:#?}");
    }
}

#[test]
fn a_fork_read_as_it_is_copied_adds_only_its_own_turn() {
    let project = Project::unwatched(&[]);
    replay_transcript(&project, "claude-print", &[]);
    let original = work_log(&project);

    let mut file = fs::File::create(transcript_folder(&project).join("fork.jsonl")).unwrap();
    let engine = project.engine();
    for mut record in records(&project, "claude-print-fork") {
        record["timestamp"] = format!("{:.3}", Time::now().timestamp()).into();
        writeln!(file, "{record}").unwrap();
        record::catch_up(&engine).unwrap();
    }
    let own = "claude: Add a licence in a fork |  | Added LICENSE.".to_owned();
    assert_eq!(work_log(&project), [original, vec![own]].concat());
}

#[test]
fn codex_steering_and_a_command_that_outlives_its_turn() {
    let project = Project::unwatched(&[]);
    replay_hooks(&project, &["codex"], "codex-interactive-hooks");
    assert_eq!(
        work_log(&project),
        [
            "codex: Create a.txt | a.txt | Created the first file.",
            "codex: Start slow work | b.txt | -",
            "codex: Work in two steps + Also add d.txt | c.txt? d.txt | Steered work is done.",
            "codex: Answer slowly | e.txt | Slow answer given.",
            "codex: Queued for afterwards | f.txt | Queued work is done.",
            "codex: Fail now |  | -",
        ]
    );
}

#[test]
fn cursor_counts_once_through_its_own_hook_file_or_claude_codes_or_both() {
    for formats in [&["cursor"][..], &["claude"], &["cursor", "claude"]] {
        let project = Project::unwatched(&[]);
        replay_hooks(&project, formats, "cursor-hooks");
        assert_eq!(
            work_log(&project),
            ["cursor: Create a.txt | a.txt | Created it.", "cursor: Use the shell | b.txt? | -"]
        );
    }
}

#[test]
fn copilot_is_not_taken_for_claude_code() {
    let project = Project::unwatched(&[]);
    replay_hooks(&project, &["claude"], "copilot-hooks");
    assert_eq!(work_log(&project), ["copilot: Create a.txt | a.txt b.txt? | -"]);
}

#[test]
fn codexs_subagent_tool_is_not_taken_for_a_command() {
    let project = Project::bare();
    let spawn = records(&project, "codex-exec-hooks")
        .into_iter()
        .find(|hook| hook["tool_input"]["task_name"].is_string());
    let call = "codex"
        .parse::<Format>()
        .unwrap()
        .parse_payload(spawn.unwrap().to_string().as_bytes(), &project.root, Time::now())
        .unwrap();
    assert!(
        matches!(call.event.kind, EventKind::ToolStarted(tool) if tool.reach == WriteScope::Files(Vec::new()))
    );
}
