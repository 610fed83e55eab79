//! Who owns an edit of `src/a.rs` that was made at 5000.

use super::support::{SILENCE, at, hook, prompt, turn_of};
use crate::engine::attribution::{LastLook, Owner, git_move_owner, owner, revised_owner};
use crate::model::{
    Cause, ChangeId, Edit, EventSource, Label, Mentions, Moment, Operation, Slot, StateId, ToolRun,
    Turn, TurnId, WriteScope,
};

const FILE: &str = "src/a.rs";

fn edit_of(path: &str) -> Edit {
    Edit::new(path.into(), Slot::Absent, Slot::Absent, at(5000))
}

fn moment(time: i64) -> Moment {
    Moment { time: at(time), source: EventSource::Hook }
}

/// Returns a turn from 0 to 9000 whose agent reports its tools.
fn turn(id: u64, tools: impl Into<Vec<ToolRun>>) -> Turn {
    let started = turn_of(&[hook(0, prompt("Go"))]);
    Turn { id: TurnId(id), ended: Some(moment(9000)), tools: tools.into(), ..started }
}

/// Returns a turn whose agent reports no tools.
fn opaque_turn(id: u64, start: i64, end: Option<i64>) -> Turn {
    Turn {
        started: moment(start),
        last_heard: at(start),
        ended: end.map(moment),
        reports_tools: false,
        ..turn(id, [])
    }
}

fn command(text: &str, start: i64, end: i64) -> ToolRun {
    ToolRun {
        id: None,
        subagent: None,
        reach: WriteScope::Anything,
        mentions: Mentions::of(Some(text)),
        started: moment(start),
        ended: Some(moment(end)),
        is_guessed: false,
    }
}

fn write(path: &str, start: i64, end: i64) -> ToolRun {
    ToolRun { reach: WriteScope::Files(vec![path.into()]), ..command("", start, end) }
}

fn unended(run: ToolRun) -> ToolRun {
    ToolRun { ended: None, ..run }
}

fn by_subagent(run: ToolRun) -> ToolRun {
    ToolRun { subagent: Some("subagent".into()), ..run }
}

fn from_transcript(run: ToolRun) -> ToolRun {
    ToolRun { started: Moment { source: EventSource::Transcript, ..run.started }, ..run }
}

fn ending_at(end: i64, turn: Turn) -> Turn {
    Turn { ended: Some(moment(end)), ..turn }
}

fn hand() -> Owner {
    Owner { cause: Cause::Hand, is_inferred: false }
}

fn certain(id: u64) -> Owner {
    Owner { cause: Cause::Turn(TurnId(id)), is_inferred: false }
}

fn inferred(id: u64) -> Owner {
    Owner { is_inferred: true, ..certain(id) }
}

fn candidates(ids: &[u64]) -> Owner {
    let turns = ids.iter().copied().map(TurnId).collect();
    Owner { cause: Cause::Candidates(turns), is_inferred: true }
}

fn git(turn: Option<u64>) -> Owner {
    Owner {
        cause: Cause::Git { action: "pull".into(), turn: turn.map(TurnId) },
        is_inferred: false,
    }
}

/// Checks cases in which the watcher saved its last state just before the edit.
fn check(cases: impl IntoIterator<Item = (&'static str, Vec<Turn>, Owner)>) {
    for (name, turns, expected) in cases {
        assert_eq!(owner(&edit_of(FILE), &turns, LastLook::Watched(at(4999))), expected, "{name}");
    }
}

#[test]
fn the_first_rule_that_any_turn_meets_picks_the_owner() {
    let named = || write(FILE, 4000, 6000);
    let mentioning = || command("sed -i s/x/y/ src/a.rs", 4000, 6000);
    let make = || command("make", 4000, 6000);
    check([
        ("no turn", vec![], hand()),
        ("a turn with no tool running", vec![turn(1, [])], hand()),
        ("an edit tool on another file", vec![turn(1, [write("b.rs", 4000, 6000)])], hand()),
        ("an edit tool that ended", vec![turn(1, [named()])], certain(1)),
        ("an edit tool that may be refused", vec![turn(1, [unended(named())])], inferred(1)),
        ("a guessed run", vec![turn(1, [ToolRun { is_guessed: true, ..named() }])], inferred(1)),
        ("a command", vec![turn(1, [make()])], inferred(1)),
        ("an agent that reports no tools", vec![opaque_turn(1, 0, Some(9000))], inferred(1)),
        ("1 beats 2", vec![turn(1, [unended(named())]), turn(2, [named()])], certain(2)),
        ("2 beats 3", vec![turn(1, [mentioning()]), turn(2, [unended(named())])], inferred(2)),
        ("3 beats 4", vec![turn(1, [make()]), turn(2, [mentioning()])], inferred(2)),
        ("4 beats 5", vec![opaque_turn(1, 0, Some(9000)), turn(2, [make()])], inferred(2)),
        ("two edit tools", vec![turn(1, [named()]), turn(2, [named()])], candidates(&[1, 2])),
        ("candidates are sorted", vec![turn(2, [make()]), turn(1, [make()])], candidates(&[1, 2])),
        ("two tools of one turn", vec![turn(1, [make(), make()])], inferred(1)),
    ]);
}

#[test]
fn a_hooks_times_are_exact_and_a_transcripts_have_slack() {
    let by_hook = |start, end| vec![turn(1, [write(FILE, start, end)])];
    let by_transcript = |start, end| vec![turn(1, [from_transcript(write(FILE, start, end))])];
    check([
        ("at a hook's start", by_hook(5000, 6000), hand()),
        ("just after a hook's start", by_hook(4999, 6000), certain(1)),
        ("at a hook's end", by_hook(4000, 5000), certain(1)),
        ("just after a hook's end", by_hook(4000, 4999), hand()),
        ("within the clock's lag", by_transcript(5009, 6000), certain(1)),
        ("beyond the clock's lag", by_transcript(5010, 6000), hand()),
        ("within the rounding", by_transcript(4000, 4999), certain(1)),
        ("beyond the rounding", by_transcript(4000, 4998), hand()),
    ]);
}

#[test]
fn what_never_reports_its_end_does_not_run_for_ever() {
    let open = |start| unended(command("make", start, 0));
    let next = || write("b.rs", 2000, 3000);
    let server = |end| command("serve", 1000, end);
    check([
        ("a tool runs on in its turn", vec![turn(1, [open(1000)])], inferred(1)),
        ("until the next tool starts", vec![turn(1, [open(1000), next()])], hand()),
        ("but not a subagent's", vec![turn(1, [open(1000), by_subagent(next())])], inferred(1)),
        ("or the turn ends", vec![ending_at(4000, turn(1, [open(1000)]))], hand()),
        (
            "which a subagent's tool outlasts",
            vec![ending_at(4000, turn(1, [by_subagent(open(1000))]))],
            inferred(1),
        ),
        ("a tool at its silence limit", vec![turn(1, [open(5000 - SILENCE)])], inferred(1)),
        ("a tool past its silence limit", vec![turn(1, [open(4999 - SILENCE)])], hand()),
        ("a turn at its silence limit", vec![opaque_turn(1, 5000 - SILENCE, None)], inferred(1)),
        ("a turn past its silence limit", vec![opaque_turn(1, 4999 - SILENCE, None)], hand()),
        ("a turn that has ended", vec![opaque_turn(1, 0, Some(4000))], hand()),
        ("a slow command", vec![ending_at(4000, turn(1, [server(64_000)]))], inferred(1)),
        ("a server left running", vec![ending_at(4000, turn(1, [server(64_001)]))], hand()),
    ]);
}

#[test]
fn an_edit_tool_owns_its_temporary_file_and_no_other_name() {
    let turns = [turn(1, [write(FILE, 4000, 6000)])];
    let cases = [
        ("src/a.rs.tmp.123", certain(1)),
        ("src/a.rs.bak", hand()),
        ("src/a.rs/inner", hand()),
        ("a.rs", hand()),
    ];
    for (path, expected) in cases {
        assert_eq!(owner(&edit_of(path), &turns, LastLook::Watched(at(0))), expected, "{path}");
    }
}

#[test]
fn what_other_turns_did_since_the_last_look_is_part_of_the_edit() {
    let watched = LastLook::new(at(1000), None);
    let unwatched = LastLook::new(at(0), Some(at(1000)));
    let writer = || turn(2, [write(FILE, 4000, 6000)]);
    let wrote = |start| turn(1, [write(FILE, start, 3000)]);
    let ran = |start| turn(1, [command("make", start, 3000)]);
    let wrote_twice = turn(2, [write(FILE, 2000, 3000), write(FILE, 4000, 6000)]);
    let cases = [
        ("an unsaved write", vec![wrote(2000), writer()], watched, candidates(&[1, 2])),
        ("an unsaved write and a hand", vec![wrote(2000)], watched, candidates(&[1])),
        ("a write that was saved", vec![wrote(1000), writer()], watched, certain(2)),
        ("the owner's own earlier write", vec![wrote_twice], unwatched, certain(2)),
        ("a command, watched", vec![ran(2000), writer()], watched, certain(2)),
        ("a command, unwatched", vec![ran(2000), writer()], unwatched, inferred(2)),
        ("a command before the gap", vec![ran(500), writer()], unwatched, certain(2)),
        ("a command and a hand", vec![ran(2000)], unwatched, hand()),
    ];
    for (name, turns, last_look, expected) in cases {
        assert_eq!(owner(&edit_of(FILE), &turns, last_look), expected, "{name}");
    }
}

#[test]
fn late_evidence_revises_all_but_whydids_own_work() {
    let running = |id| turn(id, [command("git pull", 4000, 6000)]);
    let restore = Cause::Operation(Operation::Restore { to: StateId::FIRST, some_files: false });
    let cases = [
        ("a hand edit", Cause::Hand, vec![running(1)], Some(inferred(1))),
        ("a turn's edit", certain(1).cause, vec![], Some(hand())),
        ("candidates", candidates(&[1, 2]).cause, vec![running(2)], Some(inferred(2))),
        ("git gains a turn", git(None).cause, vec![running(1)], Some(git(Some(1)))),
        ("git loses its turn", git(Some(1)).cause, vec![running(1), running(2)], Some(git(None))),
        ("the first snapshot", Cause::Init { files: 1 }, vec![running(1)], None),
        ("an operation", restore, vec![running(1)], None),
    ];
    for (name, current, turns, expected) in cases {
        let revised = revised_owner(&edit_of(FILE), &current, &turns, LastLook::Watched(at(0)));
        assert_eq!(revised, expected, "{name}");
    }
}

#[test]
fn a_git_move_takes_every_edit_that_is_not_known_to_be_anothers() {
    let first_snapshot = Owner { cause: Cause::Init { files: 1 }, is_inferred: false };
    let cases = [
        ("a hand edit", hand(), Some(git(None))),
        ("candidates", candidates(&[1, 2]), Some(git(None))),
        ("a command's edit", inferred(1), Some(git(Some(1)))),
        ("an edit tool's edit", certain(1), None),
        ("an earlier move's edit", git(None), None),
        ("the first snapshot", first_snapshot, None),
    ];
    for (name, current, expected) in cases {
        let label = Some(Label { change: ChangeId(1), inferred: current.is_inferred });
        let edit = Edit { label, ..edit_of(FILE) };
        assert_eq!(git_move_owner(&edit, &current.cause, "pull"), expected, "{name}");
    }
}
