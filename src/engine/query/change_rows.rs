//! Gathers all that a list shows of one change.

use std::time::Duration;

use anyhow::Result;

use super::{states, summaries, test_results, titles, turns, undos};
use crate::model::{Cause, Change, ChangeId, Risk, Summary, TestResult, Turn};
use crate::store::Snapshot;

/// The author of hand edits, as lists show it and as the user names it in a filter.
pub const HAND_AUTHOR: &str = "you";

/// Holds all that a list shows of a change, apart from its files.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangeRow {
    pub change: Change,
    /// The prompt, the checkpoint's message, or a description. It may have several lines.
    pub title: String,
    /// The turn that made the change, or ran the git command behind it.
    pub turn: Option<Turn>,
    /// The turns that may have made the change, where the evidence does not single one out.
    pub candidates: Vec<Turn>,
    /// Whether `turn` is still running.
    pub is_running: bool,
    /// The undo that took all of the change out, unless that was undone in turn.
    pub undone_by: Option<ChangeId>,
    pub is_partly_undone: bool,
    /// A model's summary of the change. Without one, its risk is unrated.
    pub summary: Option<Summary>,
    /// For how long, at most, nobody was watching before the change was found.
    pub unwatched: Option<Duration>,
    /// The latest test result on the state that the change left.
    pub test: Option<TestResult>,
}

impl ChangeRow {
    /// Returns who made the change, in one word.
    pub fn author(&self) -> &str {
        match &self.change.cause {
            Cause::Hand => HAND_AUTHOR,
            Cause::Turn(_) => self.turn.as_ref().map_or("agent", |turn| &turn.agent),
            Cause::Candidates(_) => "unsure",
            cause => cause.kind(),
        }
    }

    /// Returns the agent's reply in the turn behind the change.
    pub fn reply(&self) -> Option<&str> {
        self.turn.as_ref()?.reply.as_deref()
    }

    /// Returns the risk that the summary gives the change.
    pub fn risk(&self) -> Risk {
        Risk::of(self.summary.as_ref())
    }
}

/// Reads all that a list shows of a change.
pub fn change_row(snapshot: &Snapshot, change: Change) -> Result<ChangeRow> {
    let turn = change.cause.turn().map(|id| turns::get_turn(snapshot, id)).transpose()?;
    let candidates = match &change.cause {
        Cause::Candidates(ids) => turns::get_turns(snapshot, ids)?,
        _ => Vec::new(),
    };
    let undone_by = undos::undone_by(snapshot, &change)?;
    let first_state = states::get_state(snapshot, change.first_state())?;
    Ok(ChangeRow {
        title: titles::change_title(snapshot, &change)?,
        test: test_results::test_at(snapshot, change.last_state())?,
        is_running: turn.as_ref().is_some_and(|turn| turn.is_running(snapshot.now())),
        is_partly_undone: undone_by.is_none() && undos::has_undo_in_effect(snapshot, &change)?,
        unwatched: first_state.unwatched_since.map(|since| first_state.time.since(since)),
        summary: summaries::get_summary(snapshot, change.id)?,
        undone_by,
        turn,
        candidates,
        change,
    })
}
