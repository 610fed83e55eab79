//! Which changes an undo is aimed at: named ones, ranges, a session's, or the latest.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use crate::app::App;
use crate::app::caller::Caller;
use crate::app::history::{self, IfMoved};
use crate::engine::{query, record};
use crate::model::{Change, ChangeId, Error, ErrorKind};
use crate::store::Snapshot;

/// The changes that an undo takes out.
#[derive(Clone, Debug, Default)]
pub enum Targets {
    /// The latest change that can be undone.
    #[default]
    Latest,
    /// These changes, in any order.
    Changes(Vec<ChangeId>),
    /// The own edits of the agent session that has this id, or an id that starts so.
    Session(String),
    /// What a preview found the targets to be. It means the same whatever is recorded later.
    Pinned {
        changes: Vec<ChangeId>,
        /// The changes of a session that stay: git moves, and edits that may be someone else's.
        shared: Vec<ChangeId>,
    },
}

/// Holds the changes that some [`Targets`] stand for.
pub(super) struct Selection {
    /// The changes to undo, newest first and each once.
    pub changes: Vec<Change>,
    /// The changes of a session that stay.
    pub shared: Vec<ChangeId>,
}

impl Targets {
    /// Looks up the changes that the targets stand for in this snapshot.
    pub(super) fn select(&self, snapshot: &Snapshot) -> Result<Selection> {
        let (mut changes, shared) = match self {
            Self::Latest => (vec![record::latest_undoable(snapshot)?], Vec::new()),
            Self::Changes(ids) => (get_changes(snapshot, ids)?, Vec::new()),
            Self::Pinned { changes, shared } => (get_changes(snapshot, changes)?, shared.clone()),
            Self::Session(name) => {
                let work = query::session_work(snapshot, &query::find_session(snapshot, name)?)?;
                (work.own, work.shared.iter().map(|change| change.id).collect())
            }
        };
        changes.sort_by_key(|change| Reverse(change.order_key()));
        changes.dedup();
        Ok(Selection { changes, shared })
    }
}

fn get_changes(snapshot: &Snapshot, ids: &[ChangeId]) -> Result<Vec<Change>> {
    ids.iter().map(|id| query::get_change(snapshot, *id)).collect()
}

/// Turns names of changes, and ranges such as `3..5` that include both ends, into targets. No name
/// at all means the latest change.
///
/// Call this before anything is recorded, while the numbers still mean what the user meant.
pub fn resolve_targets(
    app: &App,
    caller: &Caller,
    names: &[String],
    if_moved: IfMoved,
) -> Result<Targets> {
    if names.is_empty() {
        return Ok(Targets::Latest);
    }
    let resolve = |name| history::resolve_change(&app.engine, caller, name, if_moved);
    let mut ids = Vec::new();
    for name in names {
        let Some((start, end)) = split_range(name) else {
            ids.push(resolve(name)?.id);
            continue;
        };
        if start.is_empty() || end.is_empty() {
            let message = "a range to undo needs both its ends, such as 1..3";
            bail!(Error::new(ErrorKind::InvalidInput, message));
        }
        let start = resolve(start)?;
        let end = resolve(end)?;
        ids.extend(query::changes_from_to(&app.engine.snapshot()?, &start, &end)?);
    }
    Ok(Targets::Changes(ids))
}

/// Returns the two ends of `A..B`, or of `3-5`, which is how a list shows folded rows.
fn split_range(text: &str) -> Option<(&str, &str)> {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    text.split_once("..")
        .or_else(|| text.split_once('-').filter(|(start, end)| is_number(start) && is_number(end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dash_makes_a_range_only_between_numbers() {
        assert_eq!(split_range("3..v1"), Some(("3", "v1")));
        assert_eq!(split_range("3-5"), Some(("3", "5")));
        assert_eq!(split_range("before-5"), None);
        assert_eq!(split_range("3.."), Some(("3", "")));
    }
}
