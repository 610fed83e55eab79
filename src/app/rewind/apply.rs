//! The second half of the workflow: checks that an operation may go ahead, and carries it out.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::operation::Operation;
use super::planned::PlannedFile;
use super::planning;
use super::preview::Preview;
use super::undo::Extent;
use super::warning::Warning;
use crate::app::App;
use crate::app::caller::Caller;
use crate::app::history;
use crate::engine::record;
use crate::engine::rewind::{self, PlanChanged};
use crate::model::ChangeId;

/// Says how far the user has agreed to an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// The user has not agreed. Only an operation that needs no consent goes ahead.
    Absent,
    /// The user has agreed in advance, provided that there is no warning of any kind.
    UnlessWarned,
    /// The user has agreed in advance, provided that there is no caution.
    UnlessCautioned,
    /// The user has seen this very preview with its cautions, and has agreed.
    Confirmed,
    /// The user has agreed in advance, whatever the cautions.
    Forced,
}

/// Names what the user must decide before anything is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// What to do at the preview's undecided overlaps.
    Overlap,
    /// Whether to go ahead despite the preview's warnings.
    Warnings,
    /// Whether to go ahead at all.
    Confirmation,
}

/// Says how [`apply`] ended.
pub enum Outcome {
    /// The operation was carried out, or there was nothing to do.
    Applied(Box<Applied>),
    /// Nothing was written, because the preview no longer held. This is the new one.
    Stale(Box<Preview>),
    /// Nothing was written, because the consent does not cover this preview.
    NeedsDecision(Box<Preview>, Decision),
}

/// Describes an operation that was carried out. It serialises to what `--json` prints.
pub struct Applied {
    /// The preview that it followed.
    pub preview: Preview,
    pub(super) result: rewind::Applied,
}

/// Carries out what a preview showed, if the consent covers it and the project still matches it.
pub fn apply(app: &App, mut preview: Preview, consent: Consent) -> Result<Outcome> {
    if let Some(decision) = missing_decision(&preview, consent) {
        return Ok(Outcome::NeedsDecision(Box::new(preview), decision));
    }
    if preview.needs_consent() && consent != Consent::Forced {
        let cautions = new_cautions(app, &preview)?;
        if !cautions.is_empty() {
            preview.warnings.extend(cautions);
            return Ok(Outcome::Stale(Box::new(preview)));
        }
    }
    match preview.planned.write(&app.engine) {
        Ok(result) => Ok(Outcome::Applied(Box::new(Applied { preview, result }))),
        Err(error) if error.is::<PlanChanged>() => {
            Ok(Outcome::Stale(Box::new(replan(app, preview)?)))
        }
        Err(error) => Err(error),
    }
}

fn missing_decision(preview: &Preview, consent: Consent) -> Option<Decision> {
    if preview.undecided().next().is_some() {
        return Some(Decision::Overlap);
    }
    if !preview.needs_consent() {
        return None;
    }
    match consent {
        Consent::Absent => Some(Decision::Confirmation),
        Consent::UnlessWarned if !preview.warnings().is_empty() => Some(Decision::Warnings),
        Consent::UnlessCautioned if preview.cautions().next().is_some() => Some(Decision::Warnings),
        _ => None,
    }
}

/// Returns the cautions that have arisen since the preview, such as an agent that was given a
/// prompt while the question was open.
fn new_cautions(app: &App, preview: &Preview) -> Result<Vec<Warning>> {
    let Some(states) = &preview.caution_states else { return Ok(Vec::new()) };
    let cautions = rewind::find_cautions(&app.engine, states)?.into_iter().map(Warning::Caution);
    Ok(cautions.filter(|caution| !preview.warnings.contains(caution)).collect())
}

/// Previews the same operation on the files as they are now.
fn replan(app: &App, stale: Preview) -> Result<Preview> {
    let mut operation = stale.operation;
    if let Operation::Undo(undo) = &mut operation {
        // The choices were made about other contents.
        undo.choices.clear();
    }
    record::catch_up(&app.engine)?;
    planning::plan(&app.engine, operation, stale.rehearsal)
}

impl Applied {
    /// Returns the change that records the operation. There is none if there was nothing to do.
    pub fn change(&self) -> Option<ChangeId> {
        self.result.change
    }

    /// Forgets the numbers that the caller's last list showed, if the user has asked for a new
    /// change and so knows that they have moved.
    pub fn forget_shown_numbers(&self, app: &App, caller: &Caller) {
        let is_repair =
            matches!(self.preview.operation, Operation::Resume { .. } | Operation::RecoverFiles);
        if self.change().is_some() && !is_repair {
            history::forget_numbers(&app.engine, caller);
        }
    }

    /// Returns the files that were written or deleted, sorted by path.
    pub fn files(&self) -> Vec<PlannedFile<'_>> {
        self.preview.planned.files().filter(|file| !self.result.has_skipped(file.path)).collect()
    }

    /// Returns how much was taken out, if the operation was an undo.
    pub fn extent(&self) -> Option<Extent> {
        let mut extent = self.preview.undo()?.extent;
        // A database that turned out to be in use keeps its edits.
        extent.is_partial |= !self.result.skipped_databases.is_empty();
        Some(extent)
    }

    /// Returns the sentence that names the files whose staged edits have followed, if any have.
    pub fn index_notice(&self) -> Option<String> {
        let names = self.result.index.updated_names()?;
        Some(format!("Did the same to what is staged in git, for {names}."))
    }

    /// Returns what the user must be told of git's index, databases and open files.
    pub fn warnings(&self) -> Vec<Warning> {
        self.result.warnings().into_iter().map(Warning::SideEffect).collect()
    }
}

impl Serialize for Applied {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.preview.report(&self.result).serialize(serializer)
    }
}
