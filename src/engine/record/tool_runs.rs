//! When each of a turn's tools ran, and what it can have written.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{
    Edit, Event, Moment, ProjectPath, Reach, SILENCE_LIMIT, Source, StateId, Time, Tool, ToolRun,
    Turn,
};
use crate::store::Order;

/// How long after an edit a report that names its file still counts.
const LATE_REPORT: Duration = Duration::from_secs(10);

/// How long an agent may take to start a hook once its tool is done.
const HOOK_LAG: Duration = Duration::from_secs(3);

/// One write of a file can be saved in two states this far apart.
const SPLIT_WRITE: Duration = Duration::from_millis(20);

/// Returns the time from which this bears on edits.
pub fn start_tool(tx: &Transaction, turn: &mut Turn, event: &Event, tool: &Tool) -> Time {
    let moment = Moment { time: event.time, source: event.source };
    if let Some(run) = turn.tools.iter_mut().rfind(|run| run.id.is_some() && run.id == tool.id) {
        if run.ended.is_some() || event.source == Source::Transcript {
            return event.time;
        }
        return std::mem::replace(&mut run.started, moment).time;
    }
    // Another hook can refuse to let a turn stop.
    if event.turn.is_some()
        && event.subagent.is_none()
        && turn.reply.is_some()
        && event.time > turn.end()
    {
        turn.ended = None;
    }
    let run = new_run(tx, event, tool, moment);
    if !run.is_harmless()
        && !turn.tools.iter().any(|known| known.started == moment && known.id == run.id)
    {
        turn.tools.push(run);
    }
    event.time
}

/// Returns the time from which this bears on edits.
pub fn end_tool(
    tx: &Transaction,
    turn: &mut Turn,
    event: &Event,
    tool: &Tool,
    unsaved: &[Edit],
) -> Result<Time> {
    let moment = Moment { time: event.time, source: event.source };
    let reported = ToolRun { ended: Some(moment), ..new_run(tx, event, tool, moment) };
    // An agent's own account of the tool's time leaves out the wait for permission.
    let at_earliest = tool.lasted.map(|lasted| event.time - lasted - HOOK_LAG);
    let is_same = |run: &ToolRun| match &tool.id {
        Some(_) => run.id == tool.id,
        None => {
            run.id.is_none()
                && run.ended.is_none_or(|end| end == moment)
                && run.reach == reported.reach
        }
    };
    let (since, announced) = match turn.tools.iter_mut().rfind(|run| is_same(run)) {
        Some(run) if run.ended.is_some_and(|end| end.source != Source::Transcript) => {
            return Ok(event.time);
        }
        Some(run) => {
            let since = run.started.time;
            if run.reach == Reach::Anything {
                run.started.time = since.max(at_earliest.unwrap_or(since));
            }
            if reported.reach != Reach::Anything {
                run.reach = reported.reach.clone();
            }
            run.ended = Some(moment);
            (since, true)
        }
        None if reported.reach == Reach::Anything => {
            let since = at_earliest.unwrap_or(turn.last_heard.max(event.time - SILENCE_LIMIT));
            let since = if turn.prompts.is_empty() { since } else { since.max(turn.started.time) };
            turn.tools
                .push(ToolRun { started: Moment { time: since, ..moment }, ..reported.clone() });
            (since, false)
        }
        None => (event.time, false),
    };
    let Reach::Files(paths) = &reported.reach else { return Ok(since) };

    // With no start on record, or one that came late itself, the file's last edit is the one meant.
    let mut earliest = since;
    for path in paths {
        let Some(time) = last_edit_time(tx, path, event.time, unsaved)? else { continue };
        // A hook can be delivered late along with its prompt, but a transcript dates its own.
        let is_in_turn = event.source != Source::Transcript || time > turn.started.time;
        let is_missed = !announced || time <= since;
        if is_missed && is_in_turn && event.time.since(time) < LATE_REPORT {
            let run = ToolRun {
                reach: Reach::Files(vec![path.clone()]),
                started: Moment { time: time - SPLIT_WRITE, ..moment },
                ended: Some(Moment { time, ..moment }),
                is_guessed: announced,
                ..reported.clone()
            };
            earliest = earliest.min(run.started.time);
            if !turn.tools.contains(&run) {
                turn.tools.push(run);
            }
        }
    }
    Ok(earliest)
}

fn last_edit_time(
    tx: &Transaction,
    path: &ProjectPath,
    by: Time,
    unsaved: &[Edit],
) -> Result<Option<Time>> {
    if let Some(edit) = unsaved.iter().find(|edit| edit.path == *path) {
        // If it is later, it may hide the one that is meant.
        return Ok(Some(edit.time).filter(|time| *time <= by));
    }
    let times = query::edits_of(tx.snapshot(), path, StateId::FIRST, Order::Descending)?
        .map(|row| Ok(row?.1.time));
    times
        .into_iter()
        .find(|time: &Result<Time>| !time.as_ref().is_ok_and(|time| *time > by))
        .transpose()
}

fn new_run(tx: &Transaction, event: &Event, tool: &Tool, started: Moment) -> ToolRun {
    let reach = match &tool.reach {
        Reach::Anything => Reach::Anything,
        Reach::Files(paths) => {
            Reach::Files(paths.iter().flat_map(|path| names_of(tx, path)).collect())
        }
    };
    let (id, subagent) = (tool.id.clone(), event.subagent.clone());
    ToolRun {
        id,
        subagent,
        reach,
        mentions: tool.mentions.clone(),
        started,
        ended: None,
        is_guessed: false,
    }
}

/// The project's names for a file that a tool wrote: its own, and its target's if it is a link.
fn names_of(tx: &Transaction, path: &Path) -> Vec<ProjectPath> {
    let paths = [Some(path.to_owned()), dunce::canonicalize(path).ok()];
    let mut names: Vec<_> =
        paths.iter().flatten().filter_map(|path| tx.engine.location().project_path(path)).collect();
    names.dedup();
    names
}
