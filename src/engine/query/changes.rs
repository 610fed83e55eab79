//! Reading changes, and describing them as rows of a list.

use std::ops::Bound;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{states, summaries, test_results, turns};
use crate::model::{Cause, Change, ChangeId, Operation, Summary, TestResult, Time, Turn};
use crate::store::{Order, Snapshot, tables};

/// All that a list shows of a change, apart from its files.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub change: Change,
    /// The prompt, the checkpoint's message, or a description. It may have several lines.
    pub title: String,
    /// The turn that made the change, or ran the git command behind it.
    pub turn: Option<Turn>,
    /// The turns that may have made it, where the evidence does not single one out.
    pub candidates: Vec<Turn>,
    pub is_running: bool,
    /// The undo that took all of it out, unless that was undone in turn.
    pub undone_by: Option<ChangeId>,
    pub is_partly_undone: bool,
    /// What a model made of it. Without one it is unrated.
    pub summary: Option<Summary>,
    /// For how long, at most, nobody was watching before it was found.
    pub unwatched: Option<Duration>,
    /// How the tests last ended on the state that it left.
    pub test: Option<TestResult>,
}

impl Row {
    /// Who made it, in a word.
    pub fn author(&self) -> &str {
        match &self.change.cause {
            Cause::Hand => "you",
            Cause::Turn(_) => self.turn.as_ref().map_or("agent", |turn| &turn.agent),
            Cause::Candidates(_) => "unsure",
            cause => cause.kind(),
        }
    }

    pub fn reply(&self) -> Option<&str> {
        self.turn.as_ref()?.reply.as_deref()
    }
}

impl Change {
    /// A hand edit with nothing to tell it from the next. Lists fold runs of them.
    pub fn is_plain_edit(&self) -> bool {
        self.cause == Cause::Hand && self.message.is_none()
    }
}

/// The change that `id` names, or the one that took over its edits.
pub fn get_change(snapshot: &Snapshot, id: ChangeId) -> Result<Change> {
    find_change(snapshot, id)?.with_context(|| format!("change {id} is no longer in the history"))
}

pub fn find_change(snapshot: &Snapshot, mut id: ChangeId) -> Result<Option<Change>> {
    // Bounded, in case a damaged table forwards in a circle.
    for _ in 0..64 {
        if let Some(change) = snapshot.get(tables::CHANGES, &id)? {
            return Ok(Some(change));
        }
        let Some(heir) = snapshot.get(tables::FORWARDS, &id)? else { break };
        id = heir;
    }
    Ok(None)
}

/// Newest first, so the first is number 1. Skipping ids is cheap.
pub fn change_ids(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<ChangeId>>> {
    Ok(snapshot.rows(tables::CHANGE_ORDER, .., Order::Descending)?.map(|row| Ok(row?.0.2)))
}

/// Newest first.
pub fn all_changes(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<Change>>> {
    Ok(change_ids(snapshot)?.map(|id| get_change(snapshot, id?)))
}

/// Those after `change` in a walk that is `Descending`, towards the oldest, or `Ascending`.
pub fn changes_beyond(
    snapshot: &Snapshot,
    change: &Change,
    order: Order,
) -> Result<impl Iterator<Item = Result<Change>>> {
    let key = Bound::Excluded(change.order_key());
    let range = match order {
        Order::Ascending => (key, Bound::Unbounded),
        Order::Descending => (Bound::Unbounded, key),
    };
    Ok(snapshot.rows(tables::CHANGE_ORDER, range, order)?.map(|row| get_change(snapshot, row?.0.2)))
}

pub fn oldest_change(snapshot: &Snapshot) -> Result<Option<Change>> {
    let first = snapshot.rows(tables::CHANGE_ORDER, .., Order::Ascending)?.next();
    first.map(|row| get_change(snapshot, row?.0.2)).transpose()
}

pub fn change_count(snapshot: &Snapshot) -> Result<usize> {
    snapshot.count(tables::CHANGES)
}

pub fn change_row(snapshot: &Snapshot, change: Change) -> Result<Row> {
    let turn = change.cause.turn().map(|id| turns::get_turn(snapshot, id)).transpose()?;
    let candidates = match &change.cause {
        Cause::Candidates(turns) => {
            turns.iter().map(|id| turns::get_turn(snapshot, *id)).collect::<Result<_>>()?
        }
        _ => Vec::new(),
    };
    let undone_by = self::undone_by(snapshot, &change)?;
    let first = states::get_state(snapshot, change.first_state())?;
    Ok(Row {
        title: change_title(snapshot, &change)?,
        test: test_results::test_of(snapshot, &change)?,
        is_running: turn.as_ref().is_some_and(|turn| turn.is_running(Time::now())),
        is_partly_undone: undone_by.is_none() && !standing_undos(snapshot, &change)?.is_empty(),
        unwatched: first.unwatched_since.map(|since| first.time.since(since)),
        summary: summaries::get_summary(snapshot, change.id)?,
        undone_by,
        turn,
        candidates,
        change,
    })
}

pub fn change_title(snapshot: &Snapshot, change: &Change) -> Result<String> {
    let prompt = |id| {
        anyhow::Ok(turns::get_turn(snapshot, id)?.prompt().unwrap_or_else(|| NO_PROMPT.into()))
    };
    Ok(match &change.cause {
        Cause::Init { .. } => "first snapshot".into(),
        Cause::Hand => change.message.clone().unwrap_or_else(|| NO_PROMPT.into()),
        Cause::Turn(turn) => prompt(*turn)?,
        Cause::Candidates(turns) => {
            let prompts: Vec<_> = turns.iter().map(|turn| prompt(*turn)).collect::<Result<_>>()?;
            let and_you = if turns.len() == 1 { " / a hand edit" } else { "" };
            format!("one or more of: {}{and_you}", prompts.join(" / "))
        }
        Cause::Git { action, .. } => format!("git {action}"),
        Cause::Operation(Operation::Undo { whole, partly }) => undo_title(snapshot, whole, partly)?,
        Cause::Operation(Operation::Restore { to, some_files }) => {
            format!("restore {}to {to}", if *some_files { "some files " } else { "" })
        }
        Cause::Operation(Operation::Fork { from, name }) => format!("fork {name} from {from}"),
    })
}

fn undo_title(snapshot: &Snapshot, whole: &[ChangeId], partly: &[ChangeId]) -> Result<String> {
    let part = if partly.is_empty() { "" } else { "part of " };
    let ((&[mut id], &[]) | (&[], &[mut id])) = (whole, partly) else {
        return Ok(format!("undo {part}{} changes", whole.len() + partly.len()));
    };
    // An undo of an undo is named after the change that it brings back.
    let mut is_redo = false;
    while let Some(target) = find_change(snapshot, id)? {
        let verb = if is_redo { "redo" } else { "undo" };
        match &target.cause.undone()[..] {
            [inner] if *inner < id => (id, is_redo) = (*inner, !is_redo),
            [] => {
                return Ok(format!(
                    "{verb} {part}{}: {}",
                    target.id,
                    change_title(snapshot, &target)?
                ));
            }
            several => {
                return Ok(format!(
                    "{} {part}{} changes",
                    if is_redo { "undo" } else { "redo" },
                    several.len()
                ));
            }
        }
    }
    Ok(format!("undo {part}{id}"))
}

/// The undo that took all of a change out, unless that was undone in turn.
pub fn undone_by(snapshot: &Snapshot, change: &Change) -> Result<Option<ChangeId>> {
    // The chain of an undo, its undo and so on can be long, so it is walked and not recursed into.
    let (mut first, mut length) = (None, 0);
    let mut link = last_whole_undo(snapshot, change)?;
    while let Some(undo) = link {
        first = first.or(Some(undo.id));
        length += 1;
        link = last_whole_undo(snapshot, &undo)?;
    }
    Ok(first.filter(|_| length % 2 == 1))
}

fn last_whole_undo(snapshot: &Snapshot, change: &Change) -> Result<Option<Change>> {
    for id in change.undos.iter().rev() {
        let Some(undo) = find_change(snapshot, *id)? else { continue };
        let Cause::Operation(Operation::Undo { whole, .. }) = &undo.cause else { continue };
        let is_it = |id: &ChangeId| {
            *id == change.id || get_change(snapshot, *id).is_ok_and(|heir| heir.id == change.id)
        };
        // A turn may have gone on after it was undone.
        if undo.last_state() > change.last_state()
            && (whole.contains(&change.id) || whole.iter().any(is_it))
        {
            return Ok(Some(undo));
        }
    }
    Ok(None)
}

/// The undos aimed at a change that have not been undone themselves.
fn standing_undos(snapshot: &Snapshot, change: &Change) -> Result<Vec<ChangeId>> {
    let mut standing = Vec::new();
    for id in &change.undos {
        if let Some(undo) = find_change(snapshot, *id)?
            && undone_by(snapshot, &undo)?.is_none()
        {
            standing.push(undo.id);
        }
    }
    Ok(standing)
}

const NO_PROMPT: &str = "edit (no prompt recorded)";
