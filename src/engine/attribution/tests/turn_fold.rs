//! What prompts, replies and interruptions do to a turn.

use super::support::{
    Files, SILENCE, at, by_subagent, command, fold_all, hook, in_other_session, millis, prompt,
    reply, transcript, turn_of, without_turn_id,
};
use crate::engine::attribution::{Reporting, can_start_turn, fold, is_prompt_of, start_turn};
use crate::model::EventKind::{Heard, Interrupted, SubagentStarted, ToolEnded, ToolStarted};
use crate::model::{Event, EventKind, EventSource, Turn, TurnId};

const BARE_REPLY: EventKind = EventKind::Reply { text: None };

/// Returns the events of a turn that a hook started at 0 with the prompt "A".
fn after_prompt(rest: &[Event]) -> Vec<Event> {
    [&[hook(0, prompt("A"))], rest].concat()
}

/// Lists a turn's prompts, with the queued ones again in brackets.
fn prompts_of(turn: &Turn) -> String {
    format!("{} [{}]", turn.prompts.join(" "), turn.queued.join(" "))
}

fn end_of(turn: &Turn) -> String {
    let Some(ended) = turn.ended else { return format!("open until {}", millis(turn.end())) };
    let how = if turn.interrupted { "interrupted" } else { "ended" };
    match &turn.reply {
        Some(reply) => format!("{how} at {}: {reply}", millis(ended.time)),
        None => format!("{how} at {}", millis(ended.time)),
    }
}

#[test]
fn a_prompt_counts_once_and_is_queued_until_it_is_confirmed() {
    let typed = |time, text| hook(time, prompt(text));
    let logged = |time, text| transcript(time, prompt(text));
    let cases = [
        ("the first prompt", vec![], "A []"),
        ("the same by hook", vec![typed(5000, "A")], "A []"),
        ("the same by transcript", vec![logged(5000, "A")], "A []"),
        ("reworded by the transcript", vec![logged(1999, "A.png")], "A []"),
        ("too late to be a rewording", vec![logged(2000, "B")], "A B []"),
        ("typed at once, by the same source", vec![typed(10, "B")], "A B [B]"),
        ("typed while the turn runs", vec![typed(5000, "B")], "A B [B]"),
        ("confirmed by the transcript", vec![typed(5000, "B"), logged(6000, "B")], "A B []"),
        ("logged before those queued", vec![typed(5000, "B"), logged(6000, "C")], "A C B [B]"),
    ];
    for (name, events, expected) in cases {
        assert_eq!(prompts_of(&turn_of(&after_prompt(&events))), expected, "{name}");
    }
}

#[test]
fn a_turn_starts_no_later_than_its_prompt() {
    let cases = [
        ("an earlier report", after_prompt(&[transcript(-5000, prompt("A"))]), -5000),
        ("a later report", after_prompt(&[transcript(50, prompt("A"))]), 0),
        ("a late prompt", vec![hook(100, ToolStarted(command())), hook(0, prompt("A"))], 0),
    ];
    for (name, events, start) in cases {
        let turn = turn_of(&events);
        assert_eq!(millis(turn.started.time), start, "{name}");
        assert_eq!(prompts_of(&turn), "A []", "{name}");
    }
}

#[test]
fn a_turn_ends_by_a_reply_an_interruption_or_silence() {
    let replied = || hook(1000, reply("x"));
    let stopped = || hook(1000, BARE_REPLY);
    let interrupted = || hook(1000, Interrupted);
    let generic = Event { source: EventSource::Generic, ..hook(2000, reply("y")) };
    let tool = |time| hook(time, ToolStarted(command()));
    let cases = [
        ("silence", vec![], "open until 600000"),
        ("a sign of life", vec![hook(1000, SubagentStarted)], "open until 601000"),
        ("an older sign of life", vec![tool(1000), hook(500, Heard)], "open until 601000"),
        ("a reply", vec![replied()], "ended at 1000: x"),
        ("a reply after the silence", vec![hook(700_000, reply("x"))], "ended at 700000: x"),
        ("the text comes later", vec![stopped(), transcript(2000, reply("x"))], "ended at 1000: x"),
        ("the end was earlier", vec![stopped(), transcript(900, reply("x"))], "ended at 900: x"),
        ("an earlier passage", vec![replied(), transcript(900, reply("y"))], "ended at 1000: y"),
        ("a hook's next passage", vec![replied(), hook(2000, reply("y"))], "ended at 2000: y"),
        ("a generic hook's second reply", vec![replied(), generic], "ended at 1000: y"),
        ("a blank passage", vec![replied(), hook(2000, reply(" \n"))], "ended at 2000: x"),
        ("an interruption", vec![interrupted()], "interrupted at 1000"),
        ("one after the silence", vec![hook(700_000, Interrupted)], "interrupted at 600000"),
        ("one before a bare end", vec![stopped(), hook(900, Interrupted)], "interrupted at 900"),
        ("one after the end", vec![stopped(), hook(1001, Interrupted)], "ended at 1000"),
        ("one of a turn with a reply", vec![replied(), hook(900, Interrupted)], "ended at 1000: x"),
        (
            "a reply after one",
            vec![interrupted(), hook(2000, reply("x"))],
            "interrupted at 1000: x",
        ),
        ("a tool after the reply", vec![replied(), tool(2000)], "open until 602000"),
        ("a tool before the reply", vec![replied(), tool(900)], "ended at 1000: x"),
        ("a tool after a bare end", vec![stopped(), tool(2000)], "ended at 1000"),
        ("a subagent's tool", vec![replied(), by_subagent(tool(2000))], "ended at 1000: x"),
        ("a tool of no turn", vec![replied(), without_turn_id(tool(2000))], "ended at 1000: x"),
    ];
    for (name, events, expected) in cases {
        assert_eq!(end_of(&turn_of(&after_prompt(&events))), expected, "{name}");
    }
}

#[test]
fn an_event_bears_on_edits_from_where_it_changes_the_turn() {
    let cases = [
        ("from its own time", vec![hook(1000, reply("x"))], 1000),
        ("from a silent turn's end", vec![hook(700_000, SubagentStarted)], SILENCE),
        ("from an end that moves on", vec![hook(1000, reply("x")), hook(2000, reply("y"))], 1000),
        (
            "not from one that stays",
            vec![hook(1000, reply("x")), transcript(2000, reply("x"))],
            2000,
        ),
    ];
    for (name, events, expected) in cases {
        let (_, affects_from) = fold_all(&after_prompt(&events), &Files::default());
        assert_eq!(affects_from, Some(expected), "{name}");
    }
}

#[test]
fn the_first_report_of_a_tool_bears_on_the_whole_turn() {
    let first = hook(0, prompt("A"));
    let mut turn = start_turn(TurnId(1), &first, None);
    let steps = [
        (first, Reporting::TurnsOnly, 0, false),
        (hook(1000, SubagentStarted), Reporting::TurnsOnly, 1000, false),
        (hook(2000, SubagentStarted), Reporting::Tools, 0, true),
        (hook(3000, SubagentStarted), Reporting::Tools, 3000, true),
    ];
    for (event, reporting, expected, reports_tools) in steps {
        let affects_from = fold(&mut turn, &event, reporting, &Files::default()).unwrap();
        assert_eq!(affects_from, Some(at(expected)), "{event:?}");
        assert_eq!(turn.reports_tools, reports_tools, "{event:?}");
    }
}

#[test]
fn a_transcripts_copy_of_an_event_is_ignored() {
    let cases = [
        ("a fork's reply", in_other_session(transcript(1000, reply("x"))), true),
        ("a fork's prompt", in_other_session(transcript(3000, prompt("B"))), true),
        ("a reply from before the turn", transcript(-2001, reply("x")), true),
        ("a reply from just before it", transcript(-2000, reply("x")), false),
        ("a prompt from before it", transcript(-2001, prompt("A")), false),
        ("another session's hook", in_other_session(hook(1000, reply("x"))), false),
    ];
    let untouched = turn_of(&after_prompt(&[]));
    for (name, event, is_ignored) in cases {
        let (turn, affects_from) = fold_all(&after_prompt(&[event]), &Files::default());
        assert_eq!(affects_from.is_none(), is_ignored, "{name}");
        assert_eq!(turn == untouched, is_ignored, "{name}");
    }
}

#[test]
fn only_an_event_with_something_to_tell_starts_a_turn() {
    let cases = [
        (prompt("A"), true),
        (ToolStarted(command()), true),
        (ToolEnded(command()), true),
        (SubagentStarted, true),
        (reply("x"), true),
        (BARE_REPLY, false),
        (Interrupted, false),
        (Heard, false),
    ];
    for (kind, expected) in cases {
        assert_eq!(can_start_turn(&kind), expected, "{kind:?}");
    }
}

#[test]
fn a_prompt_with_no_turn_id_belongs_to_a_turn_only_as_a_second_report() {
    let open = turn_of(&after_prompt(&[]));
    let ended = turn_of(&after_prompt(&[hook(500, reply("x"))]));
    let named = |time| hook(time, prompt(""));
    let unnamed = |time| without_turn_id(named(time));
    let cases = [
        ("it names the turn", &ended, named(9000), "B", true),
        ("a fork names the turn", &open, in_other_session(named(0)), "A", false),
        ("the same text at once", &open, unnamed(1999), "A", true),
        ("the same text later", &open, unnamed(2000), "A", false),
        ("another text at once", &open, unnamed(10), "B", false),
        ("the same text after the end", &ended, unnamed(1000), "A", false),
        ("the very same report", &ended, unnamed(0), "A", true),
    ];
    for (name, turn, event, text, expected) in cases {
        assert_eq!(is_prompt_of(turn, &event, text), expected, "{name}");
    }
}

#[test]
fn a_new_turn_ends_the_previous_one_and_may_take_its_queue() {
    let queued = || vec![hook(3000, prompt("B"))];
    let tool = || hook(5000, ToolStarted(command()));
    let next_prompt = |text| hook(5000, prompt(text));
    // Each case has the previous turn's events, the event, and then both turns as they become.
    let cases = [
        ("it was open", vec![], next_prompt("C"), "A [] ended at 5000", " [] open until 605000"),
        (
            "it had fallen silent",
            vec![],
            hook(700_000, prompt("C")),
            "A [] ended at 600000",
            " [] open until 1300000",
        ),
        (
            "it had ended",
            vec![hook(1000, reply("x"))],
            next_prompt("C"),
            "A [] ended at 1000: x",
            " [] open until 605000",
        ),
        (
            "a tool takes the queue",
            queued(),
            tool(),
            "A [] ended at 5000",
            "B [B] open until 605000",
        ),
        (
            "the queued prompt takes it",
            queued(),
            next_prompt("B"),
            "A [] ended at 5000",
            "B [B] open until 605000",
        ),
        (
            "another prompt leaves it",
            queued(),
            next_prompt("C"),
            "A B [] ended at 5000",
            " [] open until 605000",
        ),
        (
            "a subagent ends only its own turn",
            queued(),
            by_subagent(tool()),
            "A B [B] open until 603000",
            " [] ended at 5000",
        ),
    ];
    let describe = |turn: &Turn| format!("{} {}", prompts_of(turn), end_of(turn));
    for (name, events, event, expected_previous, expected_new) in cases {
        let mut previous = turn_of(&after_prompt(&events));
        let new = start_turn(TurnId(2), &event, Some(&mut previous));
        assert_eq!(describe(&previous), expected_previous, "{name}");
        assert_eq!(describe(&new), expected_new, "{name}");
    }
}
