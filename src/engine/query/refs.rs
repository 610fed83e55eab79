//! Reads the names that users give to states: milestones, and branches ("lines of work").

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::{resolve, states};
use crate::model::{ChangeId, Error, ErrorKind, Hint, StateId};
use crate::store::{Order, Snapshot, tables};

const MAX_NAME_CHARS: usize = 100;

/// A state that the user has given a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    pub label: String,
    pub state: StateId,
    /// The change that the state is part of.
    pub change: ChangeId,
}

/// Returns all milestones, newest first.
pub fn list_milestones(snapshot: &Snapshot) -> Result<Vec<Milestone>> {
    let mut milestones = Vec::new();
    for row in snapshot.rows(tables::MILESTONES, .., Order::Ascending)? {
        let (label, state) = row?;
        let change = resolve::change_of(snapshot, state)?.id;
        milestones.push(Milestone { label, state, change });
    }
    milestones.sort_by_key(|milestone| Reverse(milestone.state));
    Ok(milestones)
}

/// Returns each branch's name and tip, starting with the current branch.
pub fn list_branches(snapshot: &Snapshot) -> Result<Vec<(String, StateId)>> {
    let head = states::get_head(snapshot)?;
    let mut branches = vec![(head.branch, head.state)];
    for row in snapshot.rows(tables::BRANCHES, .., Order::Ascending)? {
        branches.push(row?);
    }
    Ok(branches)
}

/// Checks that a name can be given to a new milestone or branch. A name is accepted wherever a
/// number, an id or a range is, so it must not look like one.
pub fn check_name_is_free(snapshot: &Snapshot, name: &str) -> Result<()> {
    let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);

    let is_numeric = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let is_change_id =
        name.len() == ChangeId::LENGTH && resolve::resolve_id(snapshot, name).is_ok();
    if is_numeric || is_change_id || name.parse::<StateId>().is_ok() || name.contains("..") {
        bail!(
            invalid(format!("\"{name}\" could be taken for a number, an id or a range"))
                .hint(Hint::advice("choose a name with other letters in it"))
        );
    }
    let is_well_formed = name.trim() == name
        && !name.starts_with('-')
        && !name.contains(char::is_control)
        && name.chars().count() <= MAX_NAME_CHARS;
    if !is_well_formed {
        bail!(invalid(format!(
            "a name is one line of at most {MAX_NAME_CHARS} characters, \
             with no space around it and no dash before it"
        )));
    }
    if list_branches(snapshot)?.iter().any(|(branch, _)| branch == name) {
        bail!(
            invalid(format!("there is already a line of work called \"{name}\""))
                .hint(Hint::run("whydid timeline", "shows it; choose another name"))
        );
    }
    if snapshot.get(tables::MILESTONES, &name.to_owned())?.is_some() {
        let hint = Hint::advice("choose another name, or free it with `whydid milestone --remove`");
        bail!(invalid(format!("there is already a milestone called \"{name}\"")).hint(hint));
    }
    Ok(())
}
