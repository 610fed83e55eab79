//! What only the preview of an undo has: its changes, its overlaps, and how much it takes out.

use std::fmt;

use anyhow::Result;

use super::operation::Undo;
use super::targets::Selection;
use crate::app::App;
use crate::app::history::FileView;
use crate::engine::query::{self, FileChange};
use crate::engine::rewind::{Choice, Overlap, UndoPlan};
use crate::model::wording::counted;
use crate::model::{Change, ChangeId};
use crate::text::FileDiff;

/// Describes a planned undo, beyond the files that it writes.
pub struct UndoDetails {
    /// The changes that were asked for, newest first. A session may have none left.
    pub changes: Vec<ChangeId>,
    /// The changes of a session that stay: git moves, and edits that may be someone else's.
    pub shared: Vec<ChangeId>,
    /// The later changes that are undone too, to clear the way. They are oldest first.
    pub cascaded: Vec<ChangeId>,
    /// What the changes did to the files that were picked.
    files: Vec<FileChange>,
    /// The files in which later work is in the way, whether decided or not.
    pub overlaps: Vec<Overlap>,
    /// How much is taken out.
    pub extent: Extent,
    /// The earlier undo that this one takes back, if that is all that was asked for.
    redone: Option<Change>,
}

/// Says how much an undo takes out. It displays as "kqrxzpm" or "part of 3 changes".
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// How many changes are undone, counting those of a cascade.
    pub change_count: usize,
    /// The change, if there is just one.
    pub sole_change: Option<ChangeId>,
    /// Whether some of their edits stay.
    pub is_partial: bool,
}

impl UndoDetails {
    pub(super) fn new(undo: &Undo, selection: Selection, plan: &UndoPlan) -> Self {
        let changes: Vec<_> = selection.changes.iter().map(|change| change.id).collect();
        let change_count = changes.len() + plan.cascaded.len();
        let extent = Extent {
            change_count,
            sole_change: if change_count == 1 { changes.first().copied() } else { None },
            is_partial: is_partial(undo, plan),
        };
        let redone = match &selection.changes[..] {
            [change] if !change.cause.undone().is_empty() => Some(change.clone()),
            _ => None,
        };
        Self {
            changes,
            shared: selection.shared,
            cascaded: plan.cascaded.clone(),
            files: plan.files.clone(),
            overlaps: plan.overlaps.clone(),
            extent,
            redone,
        }
    }

    /// Returns the files of the changes that were picked, whether or not the undo writes them.
    pub fn files(&self) -> Vec<FileView> {
        FileView::list(&self.files)
    }

    /// Returns what the changes did to each of those files, with the hunks numbered as
    /// [`Undo::hunks`] takes them. A file is read only when the iterator reaches it, and the history
    /// is not held open in between, so the caller may wait for the user.
    pub fn diffs_by_file(&self, app: &App) -> impl Iterator<Item = Result<Vec<FileDiff>>> {
        self.files.iter().map(|file| {
            let snapshot = app.engine.snapshot()?;
            query::file_diffs(&snapshot, file).collect()
        })
    }

    /// Returns whether it takes back an earlier undo.
    pub fn is_redo(&self) -> bool {
        self.redone.is_some()
    }

    /// Returns whether all later work stays, which is not known while an overlap is undecided.
    pub fn keeps_later_work(&self) -> bool {
        self.overlaps.iter().all(keeps_later_work)
    }

    /// Finds the change to undo for a user who asked for a redo, but meant to go further back: the
    /// newest edit before that undo which still stands.
    pub fn change_before_redo(&self, app: &App) -> Result<Option<ChangeId>> {
        let Some(redone) = &self.redone else { return Ok(None) };
        let snapshot = app.engine.snapshot()?;
        let undone = redone.cause.undone();
        for older in query::all_changes(&snapshot)?.skip(query::number_of(&snapshot, redone)?) {
            let older = older?;
            if older.cause.is_edit()
                && !undone.contains(&older.id)
                && query::undone_by(&snapshot, &older)?.is_none()
            {
                return Ok(Some(older.id));
            }
        }
        Ok(None)
    }
}

fn keeps_later_work(overlap: &Overlap) -> bool {
    matches!(overlap.choice, Some(Choice::Keep | Choice::Partial))
}

/// Returns whether some of the changes' edits stay.
fn is_partial(undo: &Undo, plan: &UndoPlan) -> bool {
    if plan.undecided().next().is_none() {
        return plan.is_partial();
    }
    // The plan leaves out each undecided file, but the user may yet choose to undo it.
    undo.has_picks() || plan.overlaps.iter().any(keeps_later_work)
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_partial {
            f.write_str("part of ")?;
        }
        match self.sole_change {
            Some(id) => write!(f, "{id}"),
            None => f.write_str(&counted(self.change_count, "change")),
        }
    }
}
