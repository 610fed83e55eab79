//! The names that users give to states: milestones, and lines of work.

use anyhow::{Result, ensure};

use super::{resolve, states};
use crate::model::{ChangeId, StateId};
use crate::store::{Order, Snapshot, tables};

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    pub label: String,
    pub state: StateId,
    /// The change that the state is part of.
    pub change: ChangeId,
}

/// Newest first.
pub fn list_milestones(snapshot: &Snapshot) -> Result<Vec<Milestone>> {
    let milestone = |row: Result<_>| {
        let (label, state) = row?;
        Ok(Milestone { label, state, change: resolve::change_of(snapshot, state)?.id })
    };
    let rows = snapshot.rows(tables::MILESTONES, .., Order::Ascending)?;
    let mut milestones: Vec<_> = rows.map(milestone).collect::<Result<_>>()?;
    milestones.sort_by_key(|milestone| std::cmp::Reverse(milestone.state));
    Ok(milestones)
}

/// Each named line of work and its tip, the present one first.
pub fn list_branches(snapshot: &Snapshot) -> Result<Vec<(String, StateId)>> {
    let head = states::get_head(snapshot)?;
    let others = snapshot.rows(tables::LINES, .., Order::Ascending)?;
    std::iter::once(Ok((head.line, head.state))).chain(others).collect()
}

/// A name stands wherever a number or an id does, so it must not read as one.
pub fn check_name_is_free(snapshot: &Snapshot, name: &str) -> Result<()> {
    let is_numeric = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let is_id = name.len() == ChangeId::LENGTH && resolve::resolve_id(snapshot, name).is_ok();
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
        list_branches(snapshot)?.iter().all(|(line, _)| line != name),
        "there is already a line of work called \"{name}\"\nhint: `whydid timeline` shows it; choose another name"
    );
    ensure!(
        snapshot.get(tables::MILESTONES, &name.to_owned())?.is_none(),
        "there is already a milestone called \"{name}\"\nhint: choose another name, or free it with `whydid milestone --remove`"
    );
    Ok(())
}
