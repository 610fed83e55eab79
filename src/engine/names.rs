//! The names that users give to states: milestones, and lines of work.

use anyhow::{Result, ensure};

use super::{Engine, History, Order};
use crate::model::{ChangeId, StateId};
use crate::store::tables;

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    pub label: String,
    pub state: StateId,
    /// The change that the state is part of.
    pub change: ChangeId,
}

impl Engine {
    pub fn set_milestone(&self, state: StateId, label: &str) -> Result<()> {
        let (mut recorder, label) = (self.recorder()?, label.to_owned());
        if recorder.get(tables::MILESTONES, &label)? != Some(recorder.state(state)?.id) {
            recorder.check_name_is_free(&label)?;
            recorder.put(tables::MILESTONES, &label, &state)?;
        }
        recorder.commit()
    }

    pub fn remove_milestone(&self, label: &str) -> Result<()> {
        let (mut recorder, label) = (self.recorder()?, label.to_owned());
        ensure!(
            recorder.get(tables::MILESTONES, &label)?.is_some(),
            "there is no milestone \"{label}\"\nhint: `whydid milestone` lists them"
        );
        recorder.remove(tables::MILESTONES, &label);
        recorder.commit()
    }
}

impl History {
    /// Newest first.
    pub fn milestones(&self) -> Result<Vec<Milestone>> {
        let milestone = |row: Result<_>| {
            let (label, state) = row?;
            Ok(Milestone { label, state, change: self.change_of(state)?.id })
        };
        let rows = self.rows(tables::MILESTONES, .., Order::Ascending)?;
        let mut milestones: Vec<_> = rows.map(milestone).collect::<Result<_>>()?;
        milestones.sort_by_key(|milestone| std::cmp::Reverse(milestone.state));
        Ok(milestones)
    }

    /// Each named line of work and its tip, the present one first.
    pub fn lines_of_work(&self) -> Result<Vec<(String, StateId)>> {
        let head = self.head()?;
        let others = self.rows(tables::LINES, .., Order::Ascending)?;
        std::iter::once(Ok((head.line, head.state))).chain(others).collect()
    }

    /// A name stands wherever a number or an id does, so it must not read as one.
    pub(super) fn check_name_is_free(&self, name: &str) -> Result<()> {
        let is_numeric = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let is_id = name.len() == ChangeId::LENGTH && self.resolve_id(name).is_ok();
        ensure!(
            !is_numeric && !is_id && name.parse::<StateId>().is_err() && !name.contains(".."),
            "\"{name}\" could be taken for a number, an id or a range\nhint: choose a name with other letters in it"
        );
        ensure!(
            name.trim() == name
                && !name.starts_with('-')
                && !name.contains(char::is_control)
                && name.chars().count() <= LONGEST_NAME,
            "a name is one line of at most {LONGEST_NAME} characters, with no space around it and no dash before it"
        );
        ensure!(
            self.lines_of_work()?.iter().all(|(line, _)| line != name),
            "there is already a line of work called \"{name}\"\nhint: `whydid timeline` shows it; choose another name"
        );
        ensure!(
            self.get(tables::MILESTONES, &name.to_owned())?.is_none(),
            "there is already a milestone called \"{name}\"\nhint: choose another name, or free it with `whydid milestone --remove`"
        );
        Ok(())
    }
}
