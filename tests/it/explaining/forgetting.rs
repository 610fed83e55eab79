//! `forget --text` and `gc --older-than`, judged by the bytes of every file that whydid keeps.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use bstr::ByteSlice;
use serde_json::{Value, json};
use whydid::model::Time;

use super::model::{WithModel, error, saying};
use super::{assert_holds, column, in_git, turn};
use crate::replays::transcript_folder;
use crate::support::{Project, Ran};

/// It has no shape and is given no name, so redaction alone would let it through.
const SECRET: &str = "pale heron lantern";

/// Returns whydid's files that hold `text`, in any checkout and in the user's folders.
fn files_holding(project: &Project, text: &str) -> Vec<PathBuf> {
    let mut folders = vec![project.scratch.clone()];
    let mut found = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
            let inside = path.strip_prefix(&project.scratch).unwrap();
            let is_whydids = inside.iter().any(|name| name == ".whydid" || name == "whydid");
            if path.is_dir() {
                folders.push(path);
            } else if is_whydids && fs::read(&path).is_ok_and(|bytes| bytes.contains_str(text)) {
                found.push(path);
            }
        }
    }
    found
}

#[track_caller]
fn assert_gone(project: &Project, text: &str) {
    assert_eq!(files_holding(project, text), [] as [PathBuf; 0], "{text}");
}

/// Appends one turn to the Claude Code transcript of `session`, and returns that file.
fn claude_turn(project: &Project, session: &str, said: [&str; 2], work: impl FnOnce()) -> PathBuf {
    let path = transcript_folder(project).join(format!("{session}.jsonl"));
    fs::create_dir_all(transcript_folder(project)).unwrap();
    let id = Time::now().0.to_string();
    let append = |kind: &str, message: Value| {
        let record = json!({
            "type": kind, "message": message, "sessionId": session, "cwd": project.root,
            "promptId": id, "uuid": format!("{kind}-{id}"),
            "timestamp": format!("{:.6}", Time::now().timestamp()),
        });
        let mut file = fs::File::options().append(true).create(true).open(&path).unwrap();
        writeln!(file, "{record}").unwrap();
        project.ok("list");
    };
    append("user", json!({"content": said[0]}));
    work();
    let content = json!([{"type": "text", "text": said[1]}]);
    append("assistant", json!({"id": id, "stop_reason": "end_turn", "content": content}));
    path
}

/// Has whydid read a transcript from its start again, as it does one that was cut short.
fn read_again(project: &Project, transcript: &PathBuf) {
    let text = fs::read(transcript).unwrap();
    for text in [&b""[..], &text] {
        fs::write(transcript, text).unwrap();
        project.ok("list");
    }
}

fn leave_in_spool(project: &Project, name: &str, text: &str) {
    let event = json!({
        "agent": "killed", "session": name, "time": Time::now(), "source": "Generic",
        "kind": {"Prompt": {"text": text}},
    });
    let message = json!({"events": [event]}).to_string();
    project.write(
        format!(".whydid/spool/{name}"),
        &message[..message.len() - usize::from(name == "cut.draft")],
    );
}

#[test]
fn a_forgotten_text_is_in_no_file_whoever_quoted_it() {
    needs!("git");
    let project = in_git(&[("a", "0\n")]);
    project.ok("daemon start");
    let prompt = format!("Use {SECRET} here");
    let change =
        turn(&project, "aider", &prompt, &format!("Used {SECRET}."), || project.write("a", "1\n"));
    let summary =
        json!({"summary": SECRET, "reason": SECRET, "decisions": [SECRET], "risk": "low"});
    let model = WithModel::new(&project, "openai", move |request, count| match count {
        0 => saying(request, &summary.to_string()),
        _ => error(400, &format!("cannot take {SECRET}")),
    });
    model.run(&format!("summarize {change}")).ok();
    model.run("summary --ai").fails(1, SECRET);
    project.ok("config ai.provider off");
    project.ok(&format!("undo {change} --yes"));
    project.write("b", "by hand\n");
    project.ok(&format!("checkpoint -m 'Before {SECRET}'"));
    claude_turn(
        &project,
        "one",
        [&format!("What is {SECRET}?"), &format!("{SECRET} it is.")],
        || (),
    );
    leave_in_spool(&project, "whole.draft", SECRET);
    leave_in_spool(&project, "cut.draft", SECRET);
    project.write(".whydid/logs/daemon.log.1", format!("no summary: cannot take {SECRET}\n"));
    fs::copy(project.path(".whydid/history.redb"), project.path(".whydid/damaged-1.redb")).unwrap();
    let ids = column(&project.json("list"), "id");
    assert!(files_holding(&project, SECRET).len() >= 7);

    project.run(&format!("forget --text '{SECRET}'")).fails(3, "2 turns, 1 message, 1 summary");
    assert!(project.ok("list").contains(SECRET));
    let mut forget = project.command("forget --text - --yes");
    let ran = Ran::from(&mut forget, format!("{SECRET}\r\n").as_bytes()).ok();
    assert_eq!(ran.stderr, "");
    assert_gone(&project, "heron");

    assert_eq!(column(&project.json("list"), "id"), ids);
    assert_holds(&project.ok("list"), &["Use [redacted] here", "Before [redacted]"], &[]);
    let told = json!({"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": project.root, "prompt": "Go on"});
    assert!(!project.hook("claude", &told).contains(SECRET));
    // The watcher has followed the history into its new file, and the spare is of that file.
    turn(&project, "aider", "Afterwards", "Done.", || project.write("c", "1\n"));
    project.ok("verify");
    project.remove(".whydid");
    assert_holds(&project.ok("list"), &["Afterwards", "Use [redacted] here"], &[]);
}

#[test]
fn a_forgotten_text_does_not_come_back() {
    let project = Project::unwatched(&[]);
    let said = [&format!("Use {SECRET}")[..], &format!("Used {SECRET}.")];
    let transcript = claude_turn(&project, "one", said, || project.write("a", "1\n"));
    project.ok(&format!("forget --text '{SECRET}' --yes"));
    let sessions = project.json("sessions");

    read_again(&project, &transcript);
    assert_eq!(project.json("sessions")[0]["turns"], sessions[0]["turns"]);
    claude_turn(&project, "two", said, || ());
    let change = turn(&project, "aider", said[0], said[1], || project.write("a", "2\n"));
    let summary = json!({"summary": SECRET, "reason": "", "decisions": [], "risk": "low"});
    let model =
        WithModel::new(&project, "openai", move |request, _| saying(request, &summary.to_string()));
    model.run(&format!("summarize {change}")).ok();
    project.write("a", "3\n");
    project.ok(&format!("checkpoint -m '{SECRET}'"));
    project.ok(&format!("test 'echo {SECRET}'"));
    assert_gone(&project, "heron");
    assert_eq!(project.json("sessions").len(), 3);
}

#[test]
fn a_text_of_several_lines_is_forgotten_with_either_line_end_and_in_json() {
    let project = Project::unwatched(&[]);
    let prompt = "a: één \"heron\"\r\ntwo\r\nb: één \\\"heron\\\"\\ntwo";
    turn(&project, "aider", prompt, "één \"heron\"\ntwo", || project.write("a", "1\n"));
    Ran::from(
        &mut project.command("forget --text - -y"),
        "\u{feff}één \"heron\"\ntwo\n".as_bytes(),
    )
    .ok();
    assert_gone(&project, "heron");
    assert_eq!(project.json("list")[0]["prompt"], "a: [redacted]\r\nb: [redacted]");
}

#[test]
fn what_still_holds_a_forgotten_text_is_named_and_does_not_share_it() {
    let project = Project::unwatched(&[]);
    turn(&project, "aider", "Use paleheron", "Done.", || project.write("notes", "paleheron\n"));
    project.ok("milestone 1 paleheron");
    project.remove("notes");
    let ran = project.run("forget --text paleheron --yes").ok();
    assert_holds(&ran.stderr, &["notes", "whydid forget PATH", "milestones"], &["paleheron"]);
    assert_holds(&project.ok("export"), &["+[redacted]"], &["paleheron"]);
    project.ok("undo --yes");
    assert_eq!(project.read("notes"), "paleheron\n");
}

#[test]
fn a_text_that_cannot_be_forgotten_is_refused_and_nothing_changes() {
    let project = Project::unwatched(&[]);
    turn(&project, "aider", "Use abc, redact it", "Done.", || project.write("a", "1\n"));
    let listed = project.json("list");
    let from_stdin = |input: &[u8]| Ran::from(&mut project.command("forget --text - -y"), input);
    project.run("forget --text ' abc ' -y").fails(1, "fewer than 4");
    project.run("forget --text redact -y").fails(1, "part of the mask");
    project.run("forget a --text abcd -y").fails(2, "cannot be used with");
    project.run("forget -y").fails(2, "required");
    from_stdin(b"").fails(1, "fewer than 4");
    from_stdin(b"abcd\xff").fails(1, "not UTF-8");
    from_stdin(&vec![b'a'; 1 << 20]).fails(1, "over 256 KiB");
    assert!(project.ok("forget --text absent").contains("No stored prompt"));
    assert_eq!(project.json("list"), listed);
}

#[test]
fn a_text_is_forgotten_in_the_other_checkouts_and_in_later_ones() {
    needs!("git");
    let project = in_git(&[("a", "0\n")]);
    let say_in = |checkout: &str| {
        let event = json!({"event": "prompt", "agent": "aider", "text": SECRET}).to_string();
        let mut hook = project.command("hook generic");
        Ran::from(hook.current_dir(project.scratch.join(checkout)), event.as_bytes()).ok();
        let sessions = project.ok(&format!("-C ../{checkout} --json sessions"));
        project.ok(&format!("-C ../{checkout} daemon stop"));
        sessions
    };
    project.git("worktree add -q ../first");
    assert!(say_in("first").contains(SECRET));
    project.ok(&format!("forget --text '{SECRET}' --yes"));
    project.git("worktree add -q ../second");
    assert!(say_in("second").contains("[redacted]"));
    assert_gone(&project, "heron");
}

#[test]
fn forgetting_an_env_file_takes_its_secrets_and_its_summaries_along() {
    let project = Project::unwatched(&[]);
    let change = turn(&project, "aider", "Try paleheronlantern in production", "Done.", || {
        project.write(".env", "MODE=production\nDB_PASSWORD=paleheronlantern\n");
    });
    let summary = json!({"summary": "Sets OSPREY", "reason": "", "decisions": [], "risk": "low"});
    let model =
        WithModel::new(&project, "openai", move |request, _| saying(request, &summary.to_string()));
    model.run(&format!("summarize {change}")).ok();
    project.ok("forget .env --yes");
    project.remove(".env");
    assert_holds(&project.ok("export"), &["Try [redacted] in production"], &[]);
    assert_gone(&project, "heron");
    assert_gone(&project, "OSPREY");
}

#[test]
fn a_dropped_sessions_words_are_in_no_file_and_do_not_come_back() {
    let project = Project::with(&[]);
    project.ok("daemon start");
    let transcript = claude_turn(&project, "one", ["heron asked", "heron answered"], || {
        project.write("a", "1\n")
    });
    for number in 0..20 {
        let words = format!("heron {number} ").repeat(50);
        turn(&project, "aider", &words, &words, || project.write("a", &words[6..8]));
    }
    project.ok("undo --yes");
    project.write("b", "by hand\n");
    project.ok("checkpoint -m 'heron noted'");
    leave_in_spool(&project, "cut.draft", "heron");
    project.write(".whydid/logs/daemon.log.1", "2020-01-01T00:00:00Z no summary: heron\n");

    project.ok("gc --older-than 0s --yes");
    assert_gone(&project, "heron");
    project.ok("daemon stop");
    read_again(&project, &transcript);
    fs::copy(&transcript, transcript.with_file_name("fork.jsonl")).unwrap();
    assert_eq!(project.json("sessions").len(), 0);
    assert_gone(&project, "heron");

    claude_turn(&project, "one", ["Go on", "Went on."], || project.write("a", "2\n"));
    assert_eq!(project.json("sessions")[0]["turns"][0]["reply"], "Went on.");
    project.ok("verify");
}

#[test]
fn talk_that_changed_nothing_is_dropped_too_after_asking() {
    let project = Project::unwatched(&[]);
    claude_turn(&project, "one", ["heron asked", "heron answered"], || ());
    project.ok("gc --older-than 1h");
    project.run("gc --older-than 0s").fails(3, "1 prompt that changed nothing");
    assert_eq!(project.json("sessions").len(), 1);
    assert_eq!(project.json("gc --older-than 0s --yes")[0]["pruned_turns"], 1);
    assert_gone(&project, "heron");
}
