//! The versions of one file, followed back through its renames.

use std::collections::HashSet;

use anyhow::Result;

use super::{changes, renames, states};
use crate::model::{Cause, ChangeId, Edit, Entry, ProjectPath, Slot, StateId};
use crate::store::{Order, Snapshot};

/// One change's consecutive edits of the file.
pub struct Revision {
    /// `None` where the edit is nobody's, as when the file only came into view.
    pub change: Option<ChangeId>,
    pub inferred: bool,
    /// The state of its last edit.
    pub state: StateId,
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub before: Slot,
    pub after: Option<Entry>,
}

/// Oldest first. Empty for a path that was never recorded.
pub fn file_lineage(snapshot: &Snapshot, path: &ProjectPath) -> Result<Vec<Revision>> {
    let (mut path, mut end) = (path.clone(), StateId(u64::MAX));
    let (mut revisions, mut followed) = (Vec::<Revision>::new(), HashSet::new());
    'names: loop {
        let edits = states::edits_of(snapshot, &path, StateId::FIRST, Order::Descending)?;
        let mut edits = edits.filter(|row| !matches!(row, Ok((id, _)) if *id >= end)).peekable();
        while let Some((state, edit)) = edits.next().transpose()? {
            let change = edit.change();
            add_older(&mut revisions, state, edit);
            let goes_on = matches!(edits.peek(), Some(Ok((_, older))) if older.change() == change);
            if let Some(created) = revisions.last_mut().filter(|_| !goes_on)
                && let Some((deleted, source)) = renamed_from(snapshot, created, state)?
                && followed.insert((deleted, source.path.clone()))
            {
                (created.before, created.renamed_from) = (source.before, Some(source.path.clone()));
                drop(edits);
                (path, end) = (source.path, deleted);
                continue 'names;
            }
        }
        break;
    }
    if let Some(entry) = states::slot_at(snapshot, &path, StateId::FIRST)?.entry() {
        revisions.push(Revision {
            change: first_snapshot(snapshot)?,
            inferred: false,
            state: StateId::FIRST,
            path,
            renamed_from: None,
            before: Slot::Absent,
            after: Some(entry),
        });
    }
    revisions.reverse();
    Ok(revisions)
}

/// The change that stands for the files that were there when the history starts.
pub fn first_snapshot(snapshot: &Snapshot) -> Result<Option<ChangeId>> {
    Ok(changes::oldest_change(snapshot)?
        .filter(|change| matches!(change.cause, Cause::Init { .. }))
        .map(|change| change.id))
}

/// The deletion, by the same change or at the same moment, of what became this new file.
fn renamed_from(
    snapshot: &Snapshot,
    new: &Revision,
    born: StateId,
) -> Result<Option<(StateId, Edit)>> {
    let (Slot::Absent, Some(entry), Some(id)) = (new.before, new.after, new.change) else {
        return Ok(None);
    };
    let mut gone = Vec::new();
    for state in changes::get_change(snapshot, id)?.states {
        let is_deletion = |edit: &Edit| {
            edit.after == Slot::Absent && (state == born || edit.change() == Some(id))
        };
        let deletions = states::get_state(snapshot, state)?.edits.into_iter().filter(is_deletion);
        gone.extend(deletions.filter_map(|edit| Some((edit.path, edit.before.entry()?, state))));
    }
    let Some((path, state)) =
        renames::rename_sources(snapshot, &[(new.path.clone(), entry)], gone).remove(0)
    else {
        return Ok(None);
    };
    Ok(states::get_state(snapshot, state)?.edit_of(&path).map(|deletion| (state, deletion.clone())))
}

/// Adds an edit to revisions that run from the newest.
fn add_older(revisions: &mut Vec<Revision>, state: StateId, edit: Edit) {
    let change = edit.change();
    match revisions.last_mut() {
        _ if edit.after == Slot::Unobserved => {}
        Some(newer) if newer.change == change => newer.before = edit.before,
        _ => revisions.push(Revision {
            change,
            inferred: edit.label.is_some_and(|label| label.inferred),
            state,
            renamed_from: None,
            before: edit.before,
            after: edit.after.entry(),
            path: edit.path,
        }),
    }
}
