//! All that the user must know before an operation writes anything.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::operation::Operation;
use super::planned::{Planned, PlannedFile};
use super::report::Report;
use super::undo::UndoDetails;
use super::warning::Warning;
use crate::app::App;
use crate::engine::rewind::{Applied, Caution, Overlap};
use crate::model::{ChangeId, ProjectPath, StateId};
use crate::text::FileDiff;

/// Says whether a preview finds out what would happen to git's index, to databases and to open
/// files. That runs git, so it is skipped where nobody reads the preview.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rehearsal {
    /// Finds it out.
    Run,
    /// Leaves it to be reported once the files are written.
    Skip,
}

/// Describes what an operation would do. It serialises to what `--dry-run --json` prints.
pub struct Preview {
    pub(super) operation: Operation,
    pub(super) rehearsal: Rehearsal,
    pub(super) planned: Planned,
    pub(super) undo: Option<UndoDetails>,
    pub(super) warnings: Vec<Warning>,
    /// The states whose git branch must be the present one. `None` if no caution applies at all.
    pub(super) caution_states: Option<Vec<StateId>>,
    /// What the rehearsal found. It is empty if there was none.
    pub(super) expected: Applied,
    pub(super) branch: String,
}

impl Preview {
    /// Returns the operation, with its targets pinned to the changes that were found.
    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    /// Returns what is particular to an undo, if the operation is one.
    pub fn undo(&self) -> Option<&UndoDetails> {
        self.undo.as_ref()
    }

    /// Returns the branch of the history that the project was on when the preview was made.
    pub fn branch(&self) -> &str {
        &self.branch
    }

    /// Returns whether the operation would change nothing, on disk or in the history.
    pub fn is_empty(&self) -> bool {
        self.planned.plan().is_empty()
    }

    /// Returns whether the operation does anything that the user must agree to.
    pub fn needs_consent(&self) -> bool {
        self.planned.needs_consent()
    }

    /// Returns the files that would be written or deleted, sorted by path.
    pub fn files(&self) -> Vec<PlannedFile<'_>> {
        self.planned.files().collect()
    }

    /// Returns how many of the files would be deleted.
    pub fn deleted_count(&self) -> usize {
        self.planned.plan().steps().iter().filter(|step| step.to.is_none()).count()
    }

    /// Returns the files that cannot be written without destroying something else, with the reasons.
    pub fn left_alone(&self) -> impl Iterator<Item = (&ProjectPath, String)> {
        self.planned.plan().obstacles.iter().map(|(path, obstacle)| (path, obstacle.to_string()))
    }

    /// Returns the diff from the present of each of [`Self::files`]. A file is read only when the
    /// iterator reaches it.
    pub fn diffs(&self, app: &App) -> Result<impl Iterator<Item = Result<FileDiff>>> {
        let snapshot = app.engine.snapshot()?;
        let plan = self.planned.plan();
        Ok(plan.steps().iter().map(move |step| {
            FileDiff::read(&step.path, step.from, step.to, |entry| plan.bytes_of(&snapshot, entry))
        }))
    }

    /// Returns the overlaps at which the user has yet to choose. Nothing is written until they have.
    pub fn undecided(&self) -> impl Iterator<Item = &Overlap> {
        let overlaps = self.undo.iter().flat_map(|undo| &undo.overlaps);
        overlaps.filter(|overlap| overlap.choice.is_none())
    }

    /// Returns all that speaks against the operation, or that it leaves undone.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Returns the warnings that keep an unattended operation from writing.
    pub fn cautions(&self) -> impl Iterator<Item = &Caution> {
        self.warnings.iter().filter_map(|warning| match warning {
            Warning::Caution(caution) => Some(caution),
            _ => None,
        })
    }

    /// Returns the prompts that can be undone instead of a restore or fork, to keep git's work.
    pub fn undo_instead(&self) -> &[ChangeId] {
        self.cautions().find_map(Caution::prompts_instead).unwrap_or_default()
    }

    /// Returns the sentence that names the files whose staged edits would follow, if any would.
    pub fn index_notice(&self) -> Option<String> {
        let names = self.expected.index.updated_names()?;
        Some(format!("It does the same to what is staged in git, for {names}."))
    }

    /// Returns the JSON view of the operation, given what came or would come of it.
    pub(super) fn report<'a>(&'a self, result: &'a Applied) -> Report<'a> {
        let mut report = Report::new(&self.planned, result, &self.warnings);
        if let Some(undo) = &self.undo {
            report.add_undo(undo, &self.warnings);
        }
        if matches!(self.operation, Operation::Restore(_) | Operation::Fork { .. }) {
            report.add_undo_instead(self.undo_instead());
        }
        report
    }
}

impl Serialize for Preview {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.report(&self.expected).serialize(serializer)
    }
}
