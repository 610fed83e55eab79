//! Gives an edit its owner, by the evidence of the turns around it.

use std::time::Duration;

use crate::model::{
    Cause, Edit, EventSource, Moment, ProjectPath, Time, ToolRun, Turn, TurnId, WriteScope,
};

/// How far the clock that dates files can lag the agent's: one scheduler tick.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// How much a transcript's times can be early, since they are rounded down to the millisecond.
pub const TRANSCRIPT_ROUNDING: Duration = Duration::from_millis(1);

/// Says who made an edit.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub cause: Cause,
    /// Whether the cause is only inferred from timing, so that someone else may have saved the file.
    pub is_inferred: bool,
}

/// Says when the disk was last known to match the state before an edit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastLook {
    /// A watcher has been running since this time.
    Watched(Time),
    /// Nobody has looked at the disk since this time.
    Unwatched(Time),
}

impl LastLook {
    /// Returns the last look before a state, from its `unwatched_since` and the time of the state
    /// before it.
    pub fn new(previous_state: Time, unwatched_since: Option<Time>) -> Self {
        unwatched_since.map_or(Self::Watched(previous_state), Self::Unwatched)
    }

    fn time(self) -> Time {
        match self {
            Self::Watched(time) | Self::Unwatched(time) => time,
        }
    }
}

/// Returns the owner of an edit, given the turns that were active around it.
///
/// The first of these rules that any turn meets picks the suspects. At the time of the edit:
///
/// 1. An edit tool that names the file was running, and has reported its end. Only this is certain.
/// 2. An edit tool that names the file was running, but may have been refused, or its run is a guess.
/// 3. A command that mentions the file's name was running.
/// 4. Any command was running.
/// 5. A turn was open whose agent does not report its tools.
///
/// With no suspect the edit was made by hand, one suspect owns it, and several are all candidates.
///
/// One recorded edit can combine several writes to the file since the `last_look`. So another turn
/// whose edit tool named the file in that time becomes a candidate too. If nobody was watching,
/// another turn's command in that time makes the owner merely inferred.
pub fn owner(edit: &Edit, turns: &[Turn], last_look: LastLook) -> Owner {
    let certain = turns_running(turns, edit.time, |tool| {
        tool.ended.is_some() && !tool.is_guessed && names_file(tool, &edit.path)
    });
    let mut is_inferred = certain.is_empty();
    let mut suspects = if is_inferred { likely_suspects(edit, turns) } else { certain };

    let mut earlier_writers = Vec::new();
    for turn in turns.iter().filter(|turn| !suspects.contains(&turn.id)) {
        let mut has_written = false;
        for tool in &turn.tools {
            if ran_between(tool, last_look.time(), edit.time) {
                has_written |= names_file(tool, &edit.path);
                is_inferred |= is_command(tool) && matches!(last_look, LastLook::Unwatched(_));
            }
        }
        if has_written {
            earlier_writers.push(turn.id);
        }
    }

    match (&suspects[..], &earlier_writers[..]) {
        ([], []) => Owner { cause: Cause::Hand, is_inferred: false },
        ([turn], []) => Owner { cause: Cause::Turn(*turn), is_inferred },
        _ => {
            suspects.extend(earlier_writers);
            suspects.sort_unstable();
            Owner { cause: Cause::Candidates(suspects), is_inferred: true }
        }
    }
}

/// Returns the owner of an edit that has the cause `current`, after new evidence has arrived.
///
/// An edit that git made stays git's, and only the turn that ran git can change. The first snapshot
/// and whydid's own operations are never revised, and give `None`.
pub fn revised_owner(
    edit: &Edit,
    current: &Cause,
    turns: &[Turn],
    last_look: LastLook,
) -> Option<Owner> {
    match current {
        Cause::Hand | Cause::Turn(_) | Cause::Candidates(_) => Some(owner(edit, turns, last_look)),
        Cause::Git { action, .. } => {
            Some(git_owner(action, owner(edit, turns, last_look).cause.turn()))
        }
        Cause::Init { .. } | Cause::Operation(_) => None,
    }
}

/// Returns the owner of an edit that has the cause `current`, and that git's `action` turns out to
/// explain. Returns `None` if the edit keeps its owner.
///
/// An edit tool's work stays its own, even if a commit has the same content.
pub fn git_move_owner(edit: &Edit, current: &Cause, action: &str) -> Option<Owner> {
    match current {
        Cause::Hand | Cause::Candidates(_) => Some(git_owner(action, None)),
        Cause::Turn(turn) if edit.label?.inferred => Some(git_owner(action, Some(*turn))),
        Cause::Turn(_) | Cause::Git { .. } | Cause::Init { .. } | Cause::Operation(_) => None,
    }
}

/// Returns the earliest time that a file can have if something that began at `start` wrote it.
pub fn earliest_effect(start: Time) -> Time {
    start - CLOCK_LAG
}

fn git_owner(action: &str, turn: Option<TurnId>) -> Owner {
    Owner { cause: Cause::Git { action: action.to_owned(), turn }, is_inferred: false }
}

/// Applies rules 2 to 5 of [`owner`].
fn likely_suspects(edit: &Edit, turns: &[Turn]) -> Vec<TurnId> {
    let rules: [&dyn Fn(&ToolRun) -> bool; 3] = [
        &|tool| names_file(tool, &edit.path),
        &|tool| is_command(tool) && tool.mentions.contains(&edit.path),
        &is_command,
    ];
    for rule in rules {
        let suspects = turns_running(turns, edit.time, rule);
        if !suspects.is_empty() {
            return suspects;
        }
    }
    turns
        .iter()
        .filter(|turn| !turn.reports_tools && is_during(edit.time, turn.started, turn.end()))
        .map(|turn| turn.id)
        .collect()
}

/// Returns the turns in which a tool that `rule` accepts was running at `time`.
fn turns_running(turns: &[Turn], time: Time, rule: impl Fn(&ToolRun) -> bool) -> Vec<TurnId> {
    let mut running = Vec::new();
    for turn in turns {
        let mut tools = turn.tools.iter();
        if tools.any(|tool| rule(tool) && is_during(time, tool.started, turn.end_of(tool))) {
            running.push(turn.id);
        }
    }
    running
}

/// Returns whether a file's time lies after `start` and by `end`. A hook's times are exact bounds,
/// and a transcript's get some slack.
fn is_during(time: Time, start: Moment, end: Time) -> bool {
    match start.source {
        EventSource::Transcript => {
            earliest_effect(start.time) < time && time <= end + TRANSCRIPT_ROUNDING
        }
        EventSource::Hook | EventSource::Generic => start.time < time && time <= end,
    }
}

/// Returns whether a tool both started and ended between two times.
fn ran_between(tool: &ToolRun, after: Time, before: Time) -> bool {
    tool.started.time > after && tool.ended.is_some_and(|end| end.time < before)
}

/// Returns whether a tool is a shell, or another that can have written any file.
fn is_command(tool: &ToolRun) -> bool {
    tool.reach == WriteScope::Anything
}

/// Returns whether an edit tool names `path`, or a file that it saves by way of `path`.
fn names_file(tool: &ToolRun, path: &ProjectPath) -> bool {
    let WriteScope::Files(files) = &tool.reach else { return false };
    files
        .iter()
        .filter_map(|file| path.as_bytes().strip_prefix(file.as_bytes()))
        .any(|suffix| suffix.is_empty() || suffix.starts_with(b".tmp."))
}
