//! The change that a bisect blames, what a front end shows of it, and the undo that it offers.

use anyhow::Result;

use super::fix::Fix;
use super::part::Part;
use super::progress::BisectRun;
use crate::engine::query;
use crate::model::ChangeId;
use crate::store::Snapshot;
use crate::text::FileDiff;

/// The change that broke the tests.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub change: ChangeId,
    /// The git move that brought it here, if it was made on another git branch.
    pub brought_by: Option<ChangeId>,
    /// The first run that failed because of it.
    pub failure: BisectRun,
    /// The smallest part of the change that was found whose undo makes that run pass.
    pub parts: Vec<Part>,
    /// Whether that is all of the change.
    pub is_whole: bool,
    /// Whether narrowing ran to its end. If not, less than `parts` may be enough.
    pub is_minimal: bool,
    pub fix: Fix,
    /// Whether its undo could not be tried, and the present does not fail as `failure` did.
    pub fails_differently_today: bool,
}

impl Culprit {
    /// Returns the parts whose undo is offered, as [`Part::undo`] takes them, or `None` if the
    /// change's edits are gone already.
    pub fn parts_to_undo(&self) -> Option<&[Part]> {
        match &self.fix {
            Fix::Passes { parts } => Some(parts),
            Fix::NothingToUndo => None,
            _ if self.is_whole || !self.is_minimal => Some(&[]),
            _ => Some(&self.parts),
        }
    }

    /// Returns a diff for each run of edits in `parts`, with only the hunks that broke the tests.
    pub fn diffs(&self, snapshot: &Snapshot) -> Result<Vec<FileDiff>> {
        let mut diffs = Vec::new();
        for file in query::change_files(snapshot, &query::get_change(snapshot, self.change)?)? {
            let Some(part) = self.parts.iter().find(|part| part.path == file.path) else {
                continue;
            };
            for diff in query::file_diffs(snapshot, &file) {
                if let Some(picked) = part.pick_from(diff?) {
                    diffs.push(picked);
                }
            }
        }
        Ok(diffs)
    }
}
