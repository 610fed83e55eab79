//! The versions of one file, followed back through its renames.

use std::collections::HashSet;

use anyhow::Result;

use super::{History, Order};
use crate::model::{Cause, ChangeId, Edit, Entry, ProjectPath, Slot, StateId};

/// One change's consecutive edits of the file.
pub(super) struct Revision {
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

impl History {
    /// Oldest first. Empty for a path that was never recorded.
    pub(super) fn lineage(&self, path: &ProjectPath) -> Result<Vec<Revision>> {
        let (mut path, mut end) = (path.clone(), StateId(u64::MAX));
        let (mut revisions, mut followed) = (Vec::<Revision>::new(), HashSet::new());
        'names: loop {
            let edits = self.edits_of(&path, StateId::FIRST, Order::Descending)?;
            let mut edits =
                edits.filter(|row| !matches!(row, Ok((id, _)) if *id >= end)).peekable();
            while let Some((state, edit)) = edits.next().transpose()? {
                let change = edit.change();
                add_older(&mut revisions, state, edit);
                let goes_on =
                    matches!(edits.peek(), Some(Ok((_, older))) if older.change() == change);
                if let Some(created) = revisions.last_mut().filter(|_| !goes_on)
                    && let Some((deleted, source)) = self.renamed_from(created, state)?
                    && followed.insert((deleted, source.path.clone()))
                {
                    (created.before, created.renamed_from) =
                        (source.before, Some(source.path.clone()));
                    drop(edits);
                    (path, end) = (source.path, deleted);
                    continue 'names;
                }
            }
            break;
        }
        if let Some(entry) = self.slot_at(&path, StateId::FIRST)?.entry() {
            revisions.push(Revision {
                change: self.first_snapshot()?,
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
    pub(super) fn first_snapshot(&self) -> Result<Option<ChangeId>> {
        Ok(self
            .oldest_change()?
            .filter(|change| matches!(change.cause, Cause::Init { .. }))
            .map(|change| change.id))
    }

    /// The deletion, by the same change or at the same moment, of what became this new file.
    fn renamed_from(&self, new: &Revision, born: StateId) -> Result<Option<(StateId, Edit)>> {
        let (Slot::Absent, Some(entry), Some(id)) = (new.before, new.after, new.change) else {
            return Ok(None);
        };
        let mut gone = Vec::new();
        for state in self.change(id)?.states {
            let is_deletion = |edit: &Edit| {
                edit.after == Slot::Absent && (state == born || edit.change() == Some(id))
            };
            let deletions = self.state(state)?.edits.into_iter().filter(is_deletion);
            gone.extend(
                deletions.filter_map(|edit| Some((edit.path, edit.before.entry()?, state))),
            );
        }
        let Some((path, state)) = self.sources_of(&[(new.path.clone(), entry)], gone).remove(0)
        else {
            return Ok(None);
        };
        Ok(self.state(state)?.edit_of(&path).map(|deletion| (state, deletion.clone())))
    }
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
