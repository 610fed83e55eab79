//! Folds agents' events into turns. An event that arrives twice, by hook and by transcript, counts once.

use std::time::Duration;

use anyhow::Result;

use super::tool_runs::{self, ProjectFiles};
use crate::model::{Event, EventKind, EventSource, Moment, Time, Turn, TurnId};

/// How far apart in time two reports of the same prompt can be.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(2);

/// Says how much an agent is known to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporting {
    /// It has only ever reported the starts and ends of its turns.
    TurnsOnly,
    /// It reports its tools too.
    Tools,
}

/// Returns whether an event that belongs to no known turn starts one. A bare end does not.
pub fn can_start_turn(kind: &EventKind) -> bool {
    !matches!(kind, EventKind::Heard | EventKind::Interrupted | EventKind::Reply { text: None })
}

/// Returns whether a prompt belongs to `turn`, and so starts no turn of its own.
///
/// If the event has an id for its turn, `turn` is the one with that id. Otherwise it is the
/// session's latest, and the prompt belongs to it only as a second report of its first prompt.
pub fn is_prompt_of(turn: &Turn, event: &Event, text: &str) -> bool {
    if event.turn.is_some() {
        // A fork's own first prompt has the id that the fork gave to its copy of the original.
        return turn.session == event.session;
    }
    let has_just_started =
        turn.ended.is_none() && event.time.since(turn.started.time) < DUPLICATE_WINDOW;
    turn.prompts.first().is_some_and(|first| first == text)
        && (has_just_started || turn.started.time == event.time)
}

/// Returns the turn that `event` starts, into which the event has yet to be folded.
///
/// A session runs one turn at a time, so this ends the session's `previous` turn, unless the event
/// is a subagent's. The prompts that were queued in that turn move to the new one, unless the event
/// is some other prompt.
pub fn start_turn(id: TurnId, event: &Event, previous: Option<&mut Turn>) -> Turn {
    let started = Moment { time: event.time, source: event.source };
    let mut queued = Vec::new();
    let mut ended = None;
    if event.subagent.is_some() {
        // Nothing will report the end of a turn that is known only through its subagent.
        ended = Some(started);
    } else if let Some(previous) = previous {
        if previous.ended.is_none() {
            previous.ended = Some(Moment { time: previous.end().min(event.time), ..started });
        }
        queued = take_queued_prompts(previous, event);
    }
    Turn {
        id,
        agent: event.agent.clone(),
        session: event.session.clone(),
        prompts: queued.clone(),
        queued,
        reply: None,
        started,
        ended,
        interrupted: false,
        last_heard: event.time,
        reports_tools: false,
        tools: Vec::new(),
        changes: Vec::new(),
    }
}

/// Empties a finished turn's queue, and returns the prompts that go to the turn that `event` starts.
///
/// Claude Code announces a queued prompt as it is typed, and not again when its turn comes.
fn take_queued_prompts(previous: &mut Turn, event: &Event) -> Vec<String> {
    let queued = std::mem::take(&mut previous.queued);
    if let EventKind::Prompt { text, .. } = &event.kind
        && !queued.contains(text)
    {
        return Vec::new();
    }
    previous.prompts.retain(|prompt| !queued.contains(prompt));
    queued
}

/// Folds one event into its turn, and returns the time from which edits may have another owner
/// because of it. Returns `None`, and leaves the turn alone, if the event is only a copy.
///
/// - A prompt is added once, however often it is reported. One that a hook reports in a turn that
///   has a prompt is queued, until the transcript confirms it or the next turn takes it.
/// - A tool's start or end updates the turn's runs, by the rules in `tool_runs`.
/// - A reply ends the turn. A later hook can move that end on, unless the turn was interrupted.
/// - An interruption ends a turn that has no reply and had not ended by then.
/// - Any event that leaves the turn open is a sign of life, and postpones its end by silence.
///
/// It fails only if `files` does.
pub fn fold(
    turn: &mut Turn,
    event: &Event,
    reporting: Reporting,
    files: &dyn ProjectFiles,
) -> Result<Option<Time>> {
    if is_copy(turn, event) {
        return Ok(None);
    }
    let mut affects_from = event.time;
    if turn.ended.is_none() {
        // A turn or tool that had been given up as silent may turn out to have gone on.
        affects_from = affects_from.min(turn.end());
    }
    if reporting == Reporting::Tools && !turn.reports_tools {
        // The turn loses the edits that were made while none of its tools ran.
        turn.reports_tools = true;
        affects_from = affects_from.min(turn.started.time);
    }

    let moment = Moment { time: event.time, source: event.source };
    match &event.kind {
        EventKind::Prompt { text, .. } => add_prompt(turn, text, moment),
        EventKind::ToolStarted(tool) => {
            affects_from = affects_from.min(tool_runs::start_tool(turn, event, tool, files));
        }
        EventKind::ToolEnded(tool) => {
            affects_from = affects_from.min(tool_runs::end_tool(turn, event, tool, files)?);
        }
        EventKind::Reply { text } => {
            affects_from = affects_from.min(add_reply(turn, text.as_deref(), moment));
        }
        EventKind::Interrupted => interrupt(turn, moment),
        EventKind::SubagentStarted | EventKind::Heard => {}
    }
    if turn.ended.is_none() {
        turn.last_heard = turn.last_heard.max(event.time);
    }
    Ok(Some(affects_from))
}

/// Returns whether an event is a transcript's copy of another session's turn, or is dated well
/// before its turn. A prompt of the turn's own session is never one: it can move the turn's start.
fn is_copy(turn: &Turn, event: &Event) -> bool {
    if event.source != EventSource::Transcript {
        return false;
    }
    if turn.session != event.session {
        return true;
    }
    let is_prompt = matches!(event.kind, EventKind::Prompt { .. });
    !is_prompt && event.time + DUPLICATE_WINDOW < turn.started.time
}

/// Adds a prompt unless the turn has it, and makes the turn start no later than it.
fn add_prompt(turn: &mut Turn, text: &String, moment: Moment) {
    let confirmed_count = turn.prompts.len().saturating_sub(turn.queued.len());
    // A hook and a transcript can word one prompt differently, as when it holds a picture.
    let is_reworded = confirmed_count > 0
        && moment.source != turn.started.source
        && moment.time.since(turn.started.time) < DUPLICATE_WINDOW;
    let is_from_transcript = moment.source == EventSource::Transcript;
    if is_from_transcript && turn.queued.contains(text) {
        turn.queued.retain(|queued| queued != text);
    } else if !turn.prompts.contains(text) && !is_reworded {
        if is_from_transcript || turn.prompts.is_empty() {
            turn.prompts.insert(confirmed_count, text.clone());
        } else {
            turn.prompts.push(text.clone());
            turn.queued.push(text.clone());
        }
    }
    turn.started.time = turn.started.time.min(moment.time);
}

/// Ends the turn with a reply, and returns the time from which that bears on edits. A blank text
/// does not replace the one that the turn has.
fn add_reply(turn: &mut Turn, text: Option<&str>, moment: Moment) -> Time {
    let old_end = turn.end();
    // Cursor reports each passage of its answer, and may work on between them.
    let went_on = moment.source == EventSource::Hook && !turn.interrupted && moment.time > old_end;
    let ended_earlier = moment.time < old_end && turn.reply.is_none();
    let mut affects_from = moment.time;
    if turn.ended.is_none() || went_on || ended_earlier {
        turn.ended = Some(moment);
        affects_from = affects_from.min(old_end);
    }
    if let Some(text) = text
        && !text.trim().is_empty()
    {
        turn.reply = Some(text.to_owned());
    }
    affects_from
}

/// Ends the turn as interrupted, unless it has a reply or was over by then.
fn interrupt(turn: &mut Turn, moment: Moment) {
    let was_open = turn.ended.is_none_or(|end| moment.time <= end.time);
    if was_open && turn.reply.is_none() {
        turn.ended = Some(Moment { time: turn.end().min(moment.time), ..moment });
        turn.interrupted = true;
    }
}
