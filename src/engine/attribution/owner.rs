//! Who made an edit, by the evidence of the turns around it.

use std::time::Duration;

use crate::model::{Cause, Edit, Moment, ProjectPath, Reach, Source, Time, ToolRun, Turn, TurnId};

/// A file's time comes from a clock that can lag the agent's by one scheduler tick.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// Transcripts round their times down to the millisecond.
pub const ROUNDING: Duration = Duration::from_millis(1);

/// What is known of the time between a state and the one before it.
pub struct Evidence<'a> {
    turns: &'a [Turn],
    /// When the disk was last known to match the state before.
    since: Time,
    was_watched: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(turns: &'a [Turn], state_before: Time, unwatched_since: Option<Time>) -> Self {
        Self {
            turns,
            since: unwatched_since.unwrap_or(state_before),
            was_watched: unwatched_since.is_none(),
        }
    }

    /// The edit's cause, and whether that is only inferred.
    pub fn owner(&self, edit: &Edit) -> (Cause, bool) {
        let running = |fits: &dyn Fn(&ToolRun) -> bool| {
            let turns = self.turns_with(|turn, tool| {
                fits(tool) && spans(tool.started, turn.end_of(tool), edit.time)
            });
            Some(turns).filter(|turns| !turns.is_empty())
        };
        // An edit tool that has not reported its end may have been refused.
        let sure =
            running(&|tool| tool.ended.is_some() && !tool.is_guessed && names(tool, &edit.path));
        let mut inferred = sure.is_none();
        let mut owners = sure
            .or_else(|| running(&|tool| names(tool, &edit.path)))
            .or_else(|| {
                running(&|tool| tool.reach == Reach::Anything && tool.mentions.include(&edit.path))
            })
            .or_else(|| running(&|tool| tool.reach == Reach::Anything))
            .unwrap_or_else(|| {
                let is_open = |turn: &&Turn| {
                    !turn.reports_tools && spans(turn.started, turn.end(), edit.time)
                };
                self.turns.iter().filter(is_open).map(|turn| turn.id).collect()
            });

        // What other turns did to the file since it was last saved is part of this edit too.
        let came_before = |turn: &Turn, tool: &ToolRun| {
            let ended_before = tool.ended.is_some_and(|end| end.time < edit.time);
            tool.started.time > self.since && ended_before && !owners.contains(&turn.id)
        };
        let earlier =
            self.turns_with(|turn, tool| came_before(turn, tool) && names(tool, &edit.path));
        inferred |= !self.was_watched
            && !self
                .turns_with(|turn, tool| came_before(turn, tool) && tool.reach == Reach::Anything)
                .is_empty();

        match (&owners[..], &earlier[..]) {
            ([], []) => (Cause::Hand, false),
            ([turn], []) => (Cause::Turn(*turn), inferred),
            _ => {
                owners.extend(earlier);
                owners.sort_unstable();
                (Cause::Candidates(owners), true)
            }
        }
    }

    fn turns_with(&self, fits: impl Fn(&Turn, &ToolRun) -> bool) -> Vec<TurnId> {
        let turns = self.turns.iter().filter(|turn| turn.tools.iter().any(|tool| fits(turn, tool)));
        turns.map(|turn| turn.id).collect()
    }
}

/// The first moment at which an edit can be the doing of something that began at `start`.
pub fn earliest_effect(start: Time) -> Time {
    start - CLOCK_LAG
}

fn spans(start: Moment, end: Time, time: Time) -> bool {
    match start.source {
        Source::Transcript => earliest_effect(start.time) < time && time <= end + ROUNDING,
        Source::Hook | Source::Generic => start.time < time && time <= end,
    }
}

/// Whether an edit tool named this file, or saves that file by way of this one.
fn names(tool: &ToolRun, path: &ProjectPath) -> bool {
    let is_it = |named: &ProjectPath| {
        let rest = path.as_bytes().strip_prefix(named.as_bytes());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b".tmp."))
    };
    matches!(&tool.reach, Reach::Files(files) if files.iter().any(is_it))
}
