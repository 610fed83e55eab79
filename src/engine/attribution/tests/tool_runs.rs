//! What the starts and ends of tools do to a turn's runs.

use std::time::Duration;

use super::support::{Files, command, edit_tool, fold_all, hook, millis, prompt, transcript};
use crate::model::EventKind::{SubagentStarted, ToolEnded, ToolStarted};
use crate::model::{Event, Tool, ToolRun, WriteScope};

/// Holds a case's name, the events that follow a prompt at 0, the runs that the turn then has, and
/// the time from which the last event bears on edits.
type Case = (&'static str, Vec<Event>, &'static str, i64);

/// Describes a run as what it can write and when it ran, with `?` if it is a guess.
fn describe(run: &ToolRun) -> String {
    let files = match &run.reach {
        WriteScope::Anything => "*".to_owned(),
        WriteScope::Files(paths) if paths.is_empty() => "nothing".to_owned(),
        WriteScope::Files(paths) => {
            paths.iter().map(ToString::to_string).collect::<Vec<_>>().join("+")
        }
    };
    let end = run.ended.map(|end| millis(end.time).to_string()).unwrap_or_default();
    let guess = if run.is_guessed { "?" } else { "" };
    format!("{files} {}..{end}{guess}", millis(run.started.time))
}

fn check(files: &Files, cases: impl IntoIterator<Item = Case>) {
    for (name, events, expected_runs, expected_time) in cases {
        let (turn, affects_from) = fold_all(&[vec![hook(0, prompt("A"))], events].concat(), files);
        let runs: Vec<_> = turn.tools.iter().map(describe).collect();
        assert_eq!(runs.join(", "), expected_runs, "{name}");
        assert_eq!(affects_from, Some(expected_time), "{name}");
    }
}

fn start(time: i64, tool: Tool) -> Event {
    hook(time, ToolStarted(tool))
}

fn end(time: i64, tool: Tool) -> Event {
    hook(time, ToolEnded(tool))
}

fn logged_start(time: i64, tool: Tool) -> Event {
    transcript(time, ToolStarted(tool))
}

fn logged_end(time: i64, tool: Tool) -> Event {
    transcript(time, ToolEnded(tool))
}

fn write_a() -> Tool {
    edit_tool(&["/project/a"])
}

fn without_id(tool: Tool) -> Tool {
    Tool { id: None, ..tool }
}

fn lasting(millis: u64, tool: Tool) -> Tool {
    Tool { lasted: Some(Duration::from_millis(millis)), ..tool }
}

#[test]
fn a_start_adds_one_run_and_only_a_hook_moves_it() {
    let other_call = Tool { id: Some("other".into()), ..command() };
    let anonymous = |time| start(time, without_id(command()));
    let cases = [
        ("a command", vec![start(100, command())], "* 100..", 100),
        ("an edit tool", vec![start(100, write_a())], "a 100..", 100),
        ("a tool that only reads", vec![start(100, edit_tool(&[]))], "", 100),
        ("a file outside the project", vec![start(100, edit_tool(&["/other/a"]))], "", 100),
        ("two calls", vec![start(100, command()), start(200, other_call)], "* 100.., * 200..", 200),
        (
            "the hook after the log",
            vec![logged_start(100, command()), start(200, command())],
            "* 200..",
            100,
        ),
        (
            "the log after the hook",
            vec![start(200, command()), logged_start(100, command())],
            "* 200..",
            100,
        ),
        (
            "a start after the end",
            vec![start(100, command()), end(300, command()), start(200, command())],
            "* 100..300",
            200,
        ),
        ("no id, delivered twice", vec![anonymous(100), anonymous(100)], "* 100..", 100),
        ("no id, called twice", vec![anonymous(100), anonymous(200)], "* 100.., * 200..", 200),
    ];
    check(&Files::default(), cases);
}

#[test]
fn an_end_closes_the_run_that_it_belongs_to() {
    let started = || start(100, command());
    let anonymous = || without_id(command());
    let cases = [
        ("a command", vec![started(), end(300, command())], "* 100..300", 100),
        (
            "a hook's end is final",
            vec![started(), end(300, command()), logged_end(400, command())],
            "* 100..300",
            400,
        ),
        (
            "a transcript's end is not",
            vec![started(), logged_end(400, command()), end(300, command())],
            "* 100..300",
            100,
        ),
        ("the end names the files", vec![started(), end(300, write_a())], "a 100..300", 100),
        ("the end names none", vec![start(100, write_a()), end(300, command())], "a 100..300", 100),
        (
            "the write failed",
            vec![start(100, write_a()), end(300, edit_tool(&[]))],
            "nothing 100..300",
            100,
        ),
        (
            "the wait for permission is left out",
            vec![started(), end(9000, lasting(1000, command()))],
            "* 5000..9000",
            100,
        ),
        (
            "but no start moves back",
            vec![started(), end(300, lasting(50, command()))],
            "* 100..300",
            100,
        ),
        (
            "and an edit tool keeps its start",
            vec![start(100, write_a()), end(9000, lasting(1000, write_a()))],
            "a 100..9000",
            100,
        ),
        (
            "no id: matched by what it writes",
            vec![start(100, anonymous()), start(200, without_id(write_a())), end(300, anonymous())],
            "* 100..300, a 200..",
            100,
        ),
        (
            "no id: delivered twice",
            vec![start(100, anonymous()), end(300, anonymous()), end(300, anonymous())],
            "* 100..300",
            300,
        ),
        (
            "no id: another call",
            vec![start(100, anonymous()), end(300, anonymous()), end(500, anonymous())],
            "* 100..300, * 300..500",
            300,
        ),
    ];
    check(&Files::default(), cases);
}

#[test]
fn a_command_with_no_start_reaches_back_as_far_as_it_can_have_run() {
    let cases = [
        (
            "to the last sign of life",
            vec![hook(500, SubagentStarted), end(900, command())],
            "* 500..900",
            500,
        ),
        ("by its own account", vec![end(9000, lasting(1000, command()))], "* 5000..9000", 5000),
        ("not past the prompt", vec![end(900, lasting(500, command()))], "* 0..900", 0),
        ("not past the silence limit", vec![end(700_000, command())], "* 100000..700000", 100_000),
    ];
    check(&Files::default(), cases);

    let (promptless, _) = fold_all(&[end(900, lasting(500, command()))], &Files::default());
    assert_eq!(describe(&promptless.tools[0]), "* -2600..900");
}

#[test]
fn an_edit_tool_claims_a_recent_edit_that_its_run_misses() {
    let write_both = edit_tool(&["/project/a", "/project/b"]);
    let cases = [
        ("with no start", vec![end(6000, write_a())], "a 4980..5000", 4980),
        ("each of its files", vec![end(6000, write_both)], "a 4980..5000, b 4980..5000", 4980),
        (
            "with a late start, as a guess",
            vec![start(5000, write_a()), end(6000, write_a())],
            "a 5000..6000, a 4980..5000?",
            4980,
        ),
        (
            "not one that it covers",
            vec![start(4999, write_a()), end(6000, write_a())],
            "a 4999..6000",
            4999,
        ),
        ("up to ten seconds later", vec![end(14_999, write_a())], "a 4980..5000", 4980),
        ("and no later", vec![end(15_000, write_a())], "", 15_000),
        ("not one after the report", vec![end(4000, write_a())], "", 4000),
        (
            "once, if delivered twice",
            vec![end(6000, without_id(write_a())), end(6000, without_id(write_a()))],
            "a 4980..5000",
            4980,
        ),
        ("by transcript too", vec![logged_end(6000, write_a())], "a 4980..5000", 4980),
    ];
    check(&Files { last_edit: Some(5000) }, cases);

    let before_the_prompt = [
        ("a hook may have come late", vec![end(100, write_a())], "a -120..-100", -120),
        ("a transcript dates its prompt", vec![logged_end(100, write_a())], "", 100),
    ];
    check(&Files { last_edit: Some(-100) }, before_the_prompt);
}
