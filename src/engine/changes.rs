//! Reading changes, and describing them as rows of a list.

use std::ops::Bound;
use std::time::Duration;

use anyhow::{Context, Result};

use super::History;
use crate::model::{Cause, Change, ChangeId, Operation, Summary, TestResult, Time, Turn};
use crate::store::{Order, tables};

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

impl History {
    /// The change that `id` names, or the one that took over its edits.
    pub fn change(&self, id: ChangeId) -> Result<Change> {
        self.find_change(id)?.with_context(|| format!("change {id} is no longer in the history"))
    }

    pub(super) fn find_change(&self, mut id: ChangeId) -> Result<Option<Change>> {
        // Bounded, in case a damaged table forwards in a circle.
        for _ in 0..64 {
            if let Some(change) = self.get(tables::CHANGES, &id)? {
                return Ok(Some(change));
            }
            let Some(heir) = self.get(tables::FORWARDS, &id)? else { break };
            id = heir;
        }
        Ok(None)
    }

    /// Newest first, so the first is number 1. Skipping ids is cheap.
    pub fn change_ids(&self) -> Result<impl Iterator<Item = Result<ChangeId>>> {
        Ok(self.rows(tables::CHANGE_ORDER, .., Order::Descending)?.map(|row| Ok(row?.0.2)))
    }

    /// Newest first.
    pub fn changes(&self) -> Result<impl Iterator<Item = Result<Change>>> {
        Ok(self.change_ids()?.map(|id| self.change(id?)))
    }

    /// Those after `change` in a walk that is `Descending`, towards the oldest, or `Ascending`.
    pub fn changes_beyond(
        &self,
        change: &Change,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<Change>>> {
        let key = Bound::Excluded(change.order_key());
        let range = match order {
            Order::Ascending => (key, Bound::Unbounded),
            Order::Descending => (Bound::Unbounded, key),
        };
        Ok(self.rows(tables::CHANGE_ORDER, range, order)?.map(|row| self.change(row?.0.2)))
    }

    pub fn oldest_change(&self) -> Result<Option<Change>> {
        let first = self.rows(tables::CHANGE_ORDER, .., Order::Ascending)?.next();
        first.map(|row| self.change(row?.0.2)).transpose()
    }

    pub fn change_count(&self) -> Result<usize> {
        self.count(tables::CHANGES)
    }

    pub fn row(&self, change: Change) -> Result<Row> {
        let turn = change.cause.turn().map(|id| self.turn(id)).transpose()?;
        let candidates = match &change.cause {
            Cause::Candidates(turns) => {
                turns.iter().map(|id| self.turn(*id)).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        let undone_by = self.undone_by(&change)?;
        let first = self.state(change.first_state())?;
        Ok(Row {
            title: self.title(&change)?,
            test: self.test_of(&change)?,
            is_running: turn.as_ref().is_some_and(|turn| turn.is_running(Time::now())),
            is_partly_undone: undone_by.is_none() && !self.standing_undos(&change)?.is_empty(),
            unwatched: first.unwatched_since.map(|since| first.time.since(since)),
            summary: self.summary(change.id)?,
            undone_by,
            turn,
            candidates,
            change,
        })
    }

    pub fn title(&self, change: &Change) -> Result<String> {
        let prompt = |id| anyhow::Ok(self.turn(id)?.prompt().unwrap_or_else(|| NO_PROMPT.into()));
        Ok(match &change.cause {
            Cause::Init { .. } => "first snapshot".into(),
            Cause::Hand => change.message.clone().unwrap_or_else(|| NO_PROMPT.into()),
            Cause::Turn(turn) => prompt(*turn)?,
            Cause::Candidates(turns) => {
                let prompts: Vec<_> =
                    turns.iter().map(|turn| prompt(*turn)).collect::<Result<_>>()?;
                let and_you = if turns.len() == 1 { " / a hand edit" } else { "" };
                format!("one or more of: {}{and_you}", prompts.join(" / "))
            }
            Cause::Git { action, .. } => format!("git {action}"),
            Cause::Operation(Operation::Undo { whole, partly }) => {
                self.undo_title(whole, partly)?
            }
            Cause::Operation(Operation::Restore { to, some_files }) => {
                format!("restore {}to {to}", if *some_files { "some files " } else { "" })
            }
            Cause::Operation(Operation::Fork { from, name }) => format!("fork {name} from {from}"),
        })
    }

    fn undo_title(&self, whole: &[ChangeId], partly: &[ChangeId]) -> Result<String> {
        let part = if partly.is_empty() { "" } else { "part of " };
        let ((&[mut id], &[]) | (&[], &[mut id])) = (whole, partly) else {
            return Ok(format!("undo {part}{} changes", whole.len() + partly.len()));
        };
        // An undo of an undo is named after the change that it brings back.
        let mut is_redo = false;
        while let Some(target) = self.find_change(id)? {
            let verb = if is_redo { "redo" } else { "undo" };
            match &target.cause.undone()[..] {
                [inner] if *inner < id => (id, is_redo) = (*inner, !is_redo),
                [] => return Ok(format!("{verb} {part}{}: {}", target.id, self.title(&target)?)),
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
    pub fn undone_by(&self, change: &Change) -> Result<Option<ChangeId>> {
        // The chain of an undo, its undo and so on can be long, so it is walked and not recursed into.
        let (mut first, mut length) = (None, 0);
        let mut link = self.last_whole_undo(change)?;
        while let Some(undo) = link {
            first = first.or(Some(undo.id));
            length += 1;
            link = self.last_whole_undo(&undo)?;
        }
        Ok(first.filter(|_| length % 2 == 1))
    }

    fn last_whole_undo(&self, change: &Change) -> Result<Option<Change>> {
        for id in change.undos.iter().rev() {
            let Some(undo) = self.find_change(*id)? else { continue };
            let Cause::Operation(Operation::Undo { whole, .. }) = &undo.cause else { continue };
            let is_it = |id: &ChangeId| {
                *id == change.id || self.change(*id).is_ok_and(|heir| heir.id == change.id)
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
    fn standing_undos(&self, change: &Change) -> Result<Vec<ChangeId>> {
        let mut standing = Vec::new();
        for id in &change.undos {
            if let Some(undo) = self.find_change(*id)?
                && self.undone_by(&undo)?.is_none()
            {
                standing.push(undo.id);
            }
        }
        Ok(standing)
    }
}

const NO_PROMPT: &str = "edit (no prompt recorded)";
