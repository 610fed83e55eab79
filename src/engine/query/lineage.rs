//! Lists the revisions of one file, following it back through its renames.

use std::collections::HashSet;

use anyhow::Result;

use super::{changes, renames, states};
use crate::model::{ChangeId, Edit, Entry, ProjectPath, Slot, StateId};
use crate::store::{Order, Snapshot};

/// Holds one change's consecutive edits of a file, merged into one.
pub(super) struct Revision {
    /// The change, or `None` if the edits are nobody's, as when the file only came into view.
    pub change: Option<ChangeId>,
    /// Whether the last edit was attributed to the change by timing alone.
    pub inferred: bool,
    /// The state that holds the last of the edits.
    pub state: StateId,
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub before: Slot,
    pub after: Option<Entry>,
}

/// Returns the revisions of a file, oldest first. A path that was never recorded has none.
pub(super) fn file_revisions(snapshot: &Snapshot, path: &ProjectPath) -> Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    let mut followed_renames = HashSet::new();
    let mut path = path.clone();
    let mut end = StateId(u64::MAX);
    while let Some((deleted_at, old_path)) =
        add_revisions_back_to_rename(snapshot, &path, end, &mut revisions, &mut followed_renames)?
    {
        path = old_path;
        end = deleted_at;
    }
    if let Some(entry) = states::slot_at(snapshot, &path, StateId::FIRST)?.entry() {
        revisions.push(Revision {
            change: changes::first_snapshot(snapshot)?,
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

/// Adds the revisions of one path from before the state `end`, newest first. It stops at a rename
/// that is not among the `followed_renames`, and returns the state in which the old path was
/// deleted, and that path.
fn add_revisions_back_to_rename(
    snapshot: &Snapshot,
    path: &ProjectPath,
    end: StateId,
    revisions: &mut Vec<Revision>,
    followed_renames: &mut HashSet<(StateId, ProjectPath)>,
) -> Result<Option<(StateId, ProjectPath)>> {
    let mut edits = states::edits_of(snapshot, path, StateId::FIRST, Order::Descending)?
        .filter(|row| !matches!(row, Ok((state, _)) if *state >= end))
        .peekable();
    while let Some((state, edit)) = edits.next().transpose()? {
        let change = edit.change();
        add_older_edit(revisions, state, edit);
        if matches!(edits.peek(), Some(Ok((_, older))) if older.change() == change) {
            continue;
        }
        if let Some(revision) = revisions.last_mut()
            && let Some((deleted_at, deletion)) = find_rename_source(snapshot, revision, state)?
            && followed_renames.insert((deleted_at, deletion.path.clone()))
        {
            revision.before = deletion.before;
            revision.renamed_from = Some(deletion.path.clone());
            return Ok(Some((deleted_at, deletion.path)));
        }
    }
    Ok(None)
}

/// Adds an edit to revisions that are listed newest first, merging it into the last one if the same
/// change made both.
fn add_older_edit(revisions: &mut Vec<Revision>, state: StateId, edit: Edit) {
    if edit.after == Slot::Unobserved {
        return;
    }
    let change = edit.change();
    match revisions.last_mut() {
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

/// Returns the deletion of the file that a revision renamed, if it created its own by a rename. The
/// deletion must be by the same change, or in the state `created_at`.
fn find_rename_source(
    snapshot: &Snapshot,
    revision: &Revision,
    created_at: StateId,
) -> Result<Option<(StateId, Edit)>> {
    let Revision { before: Slot::Absent, after: Some(entry), change: Some(id), .. } = *revision
    else {
        return Ok(None);
    };
    let mut deleted = Vec::new();
    for state in changes::get_change(snapshot, id)?.states {
        for edit in states::get_state(snapshot, state)?.edits {
            if let (Slot::Present(old), Slot::Absent) = (edit.before, edit.after)
                && (state == created_at || edit.change() == Some(id))
            {
                deleted.push((edit.path, old, state));
            }
        }
    }
    let created = [(revision.path.clone(), entry)];
    let Some((path, state)) = renames::rename_sources(snapshot, &created, deleted).remove(0) else {
        return Ok(None);
    };
    Ok(states::get_state(snapshot, state)?.edit_of(&path).map(|deletion| (state, deletion.clone())))
}
