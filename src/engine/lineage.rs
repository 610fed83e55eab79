//! The versions of one file, followed back through its renames.

use std::collections::HashSet;

use anyhow::Result;

use super::{History, Order};
use crate::model::{Cause, ChangeId, Edit, Entry, ProjectPath, Slot, StateId};
use crate::store::tables;
use crate::text::Fingerprint;

/// As in git.
const RENAME_SIMILARITY: f32 = 0.5;
/// How many deleted files are read to find the one that a new file came from.
const RENAME_CANDIDATES: usize = 200;
const LARGEST_COMPARED: u64 = 4 << 20;

/// One change's consecutive edits of the file.
pub(super) struct Revision {
    /// `None` where the file only came into view, or whydid rewrote its own section.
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
        let oldest = self.rows(tables::CHANGE_ORDER, .., Order::Ascending)?.next().transpose()?;
        let oldest = oldest.map(|((_, _, id), ())| self.change(id)).transpose()?;
        Ok(oldest
            .filter(|change| matches!(change.cause, Cause::Init { .. }))
            .map(|change| change.id))
    }

    /// The deletion, by the same change or at the same moment, of what became this new file.
    fn renamed_from(&self, new: &Revision, born: StateId) -> Result<Option<(StateId, Edit)>> {
        let (Slot::Absent, Some(entry), Some(id)) = (new.before, new.after, new.change) else {
            return Ok(None);
        };
        let mut deletions = Vec::new();
        for state in self.change(id)?.states {
            let is_deletion = |edit: &Edit| {
                edit.after == Slot::Absent && (state == born || edit.change() == Some(id))
            };
            let edits = self.state(state)?.edits.into_iter().filter(is_deletion);
            let others = edits.filter(|edit| edit.path != new.path);
            deletions
                .extend(others.filter_map(|edit| Some((edit.before.entry()?.hash, state, edit))));
        }
        if deletions.is_empty() {
            return Ok(None);
        }
        let size = self.content_size(entry.hash)?;
        deletions.sort_by_key(|(hash, _, edit)| {
            (*hash != entry.hash, edit.path.name() != new.path.name())
        });
        if deletions[0].0 == entry.hash || size > LARGEST_COMPARED {
            let (hash, state, edit) = deletions.swap_remove(0);
            return Ok((hash == entry.hash && size > 0).then_some((state, edit)));
        }
        let print = Fingerprint::of(&self.content(entry.hash)?);
        let (mut best, mut likeness) = (None, 0.0);
        for (hash, state, edit) in deletions.into_iter().take(RENAME_CANDIDATES) {
            if (size / 2..=size * 2).contains(&self.content_size(hash)?) {
                let similarity = print.similarity(&Fingerprint::of(&self.content(hash)?));
                if similarity >= RENAME_SIMILARITY && similarity > likeness {
                    (best, likeness) = (Some((state, edit)), similarity);
                }
            }
        }
        Ok(best)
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
