//! Works out when each of a turn's tools ran, and what it can have written.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::model::{
    Event, EventSource, Moment, ProjectPath, SILENCE_LIMIT, Time, Tool, ToolRun, Turn, WriteScope,
};

/// How long after an edit a report that names its file still counts.
const LATE_REPORT: Duration = Duration::from_secs(10);

/// How long an agent may take to start a hook once its tool is done.
const HOOK_LAG: Duration = Duration::from_secs(3);

/// How far apart the two states can be in which one write of a file is saved.
const SPLIT_WRITE: Duration = Duration::from_millis(20);

/// Tells the fold what it must know of the project's files. It is a trait, and not plain data, since
/// each answer costs a read and most events need none.
pub trait ProjectFiles {
    /// Returns the project's paths for a file that a tool names: none if it lies outside.
    fn project_paths(&self, path: &Path) -> Vec<ProjectPath>;

    /// Returns when a file was last edited at or before `by`, if that is known.
    fn last_edit_time(&self, path: &ProjectPath, by: Time) -> Result<Option<Time>>;
}

/// Folds a tool's start into its turn, and returns the time from which that bears on edits.
///
/// - A hook moves the start of a known run that has not ended. Any other second report is ignored.
/// - A new tool that names its turn, and comes after that turn's reply, opens the turn again.
/// - A tool that can write nothing in the project gets no run.
pub(super) fn start_tool(
    turn: &mut Turn,
    event: &Event,
    tool: &Tool,
    files: &dyn ProjectFiles,
) -> Time {
    let moment = Moment { time: event.time, source: event.source };
    if let Some(run) = turn.tools.iter_mut().rfind(|run| run.id.is_some() && run.id == tool.id) {
        if run.ended.is_some() || event.source == EventSource::Transcript {
            return event.time;
        }
        let old_start = std::mem::replace(&mut run.started, moment);
        return old_start.time;
    }
    // Another hook can refuse to let a turn stop.
    if event.turn.is_some()
        && event.subagent.is_none()
        && turn.reply.is_some()
        && event.time > turn.end()
    {
        turn.ended = None;
    }
    let run = new_run(event, tool, files);
    let is_duplicate = turn.tools.iter().any(|known| known.started == moment && known.id == run.id);
    if !run.is_harmless() && !is_duplicate {
        turn.tools.push(run);
    }
    event.time
}

/// Folds a tool's end into its turn, and returns the time from which that bears on edits.
///
/// - An end that a hook has reported is final.
/// - Otherwise a known run ends here, and takes the files that this report names.
/// - A command with no known start gets a run that reaches back as far as it can have run.
/// - An edit tool also claims each file's latest edit, if its run does not cover that.
pub(super) fn end_tool(
    turn: &mut Turn,
    event: &Event,
    tool: &Tool,
    files: &dyn ProjectFiles,
) -> Result<Time> {
    let moment = Moment { time: event.time, source: event.source };
    let reported = ToolRun { ended: Some(moment), ..new_run(event, tool, files) };
    // An agent's own account of the tool's time leaves out the wait for permission.
    let earliest_start = tool.lasted.map(|lasted| event.time - lasted - HOOK_LAG);

    let mut known_start = None;
    if let Some(run) = turn.tools.iter_mut().rfind(|run| is_same_call(run, &reported)) {
        if run.ended.is_some_and(|end| end.source != EventSource::Transcript) {
            return Ok(event.time);
        }
        known_start = Some(run.started.time);
        if run.reach == WriteScope::Anything
            && let Some(earliest_start) = earliest_start
        {
            run.started.time = run.started.time.max(earliest_start);
        }
        if reported.reach != WriteScope::Anything {
            run.reach = reported.reach.clone();
        }
        run.ended = Some(moment);
    }

    match (&reported.reach, known_start) {
        (WriteScope::Anything, Some(start)) => Ok(start),
        (WriteScope::Anything, None) => {
            let start = unreported_start(turn, event.time, earliest_start);
            turn.tools.push(ToolRun { started: Moment { time: start, ..moment }, ..reported });
            Ok(start)
        }
        (WriteScope::Files(paths), _) => {
            claim_missed_edits(turn, &reported, paths, known_start, files)
        }
    }
}

/// Returns whether `reported` tells of the end of `run`. Calls with no id are matched by what they
/// can write.
fn is_same_call(run: &ToolRun, reported: &ToolRun) -> bool {
    if reported.id.is_some() {
        return run.id == reported.id;
    }
    run.id.is_none()
        && (run.ended.is_none() || run.ended == reported.ended)
        && run.reach == reported.reach
}

/// Returns when a command that reported only its end can have started: as early as the agent says,
/// or else when the turn was last heard from, and never before the turn's prompt.
fn unreported_start(turn: &Turn, end: Time, earliest_start: Option<Time>) -> Time {
    let start = earliest_start.unwrap_or(turn.last_heard.max(end - SILENCE_LIMIT));
    if turn.prompts.is_empty() { start } else { start.max(turn.started.time) }
}

/// Adds a short run around the latest edit of each file that an edit tool wrote, and returns the
/// time from which the tool bears on edits.
///
/// With no start on record, or one that came late itself, the file's latest edit is the one meant.
fn claim_missed_edits(
    turn: &mut Turn,
    reported: &ToolRun,
    paths: &[ProjectPath],
    known_start: Option<Time>,
    files: &dyn ProjectFiles,
) -> Result<Time> {
    let report = reported.started;
    let mut affects_from = known_start.unwrap_or(report.time);
    for path in paths {
        let Some(edit_time) = files.last_edit_time(path, report.time)? else { continue };
        let is_missed = known_start.is_none_or(|start| edit_time <= start);
        // A hook can be delivered late along with its prompt, but a transcript dates its own.
        let is_in_turn = report.source != EventSource::Transcript || edit_time > turn.started.time;
        let is_recent = report.time.since(edit_time) < LATE_REPORT;
        if is_missed && is_in_turn && is_recent {
            let run = ToolRun {
                reach: WriteScope::Files(vec![path.clone()]),
                started: Moment { time: edit_time - SPLIT_WRITE, ..report },
                ended: Some(Moment { time: edit_time, ..report }),
                is_guessed: known_start.is_some(),
                ..reported.clone()
            };
            affects_from = affects_from.min(run.started.time);
            if !turn.tools.contains(&run) {
                turn.tools.push(run);
            }
        }
    }
    Ok(affects_from)
}

/// Returns a run that starts at the event's time and has not ended.
fn new_run(event: &Event, tool: &Tool, files: &dyn ProjectFiles) -> ToolRun {
    let reach = match &tool.reach {
        WriteScope::Anything => WriteScope::Anything,
        WriteScope::Files(paths) => {
            WriteScope::Files(paths.iter().flat_map(|path| files.project_paths(path)).collect())
        }
    };
    ToolRun {
        id: tool.id.clone(),
        subagent: event.subagent.clone(),
        reach,
        mentions: tool.mentions.clone(),
        started: Moment { time: event.time, source: event.source },
        ended: None,
        is_guessed: false,
    }
}
