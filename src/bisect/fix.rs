//! Tries the undo of a culprit on a copy of today's files.

use anyhow::Result;

use super::narrow::Narrowed;
use super::part::Part;
use super::progress::{BisectRun, Purpose, RunVerdict};
use super::runner::{Runner, UndoAttempt, UndoResult};
use crate::model::{ChangeId, ProjectPath};
use crate::sandbox::Leftovers;

/// What undoing the culprit does to today's files, as tried in the scratch copy.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Undoing `parts`, or if that is empty the whole change, makes the test pass.
    Passes { parts: Vec<Part> },
    /// The undo applies, but something later breaks the test too.
    StillFails(BisectRun),
    /// Later changes rewrote the same lines of these files.
    Overlaps(Vec<ProjectPath>),
    /// The culprit's edits are gone already.
    NothingToUndo,
}

impl Fix {
    /// Returns the sentence that introduces the undo in a report.
    pub fn headline(&self) -> String {
        match self {
            Self::Passes { .. } => {
                "This undo was tried on a copy of today's files, and the tests pass:".into()
            }
            Self::StillFails(_) => {
                "This undo is not enough for today's files: something later breaks the tests too. \
                 Bisect again after it:"
                    .into()
            }
            Self::Overlaps(paths) => {
                let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
                format!(
                    "The undo could not be tried, since later work overlaps it in {}. \
                     It offers the ways on:",
                    paths.join(", ")
                )
            }
            Self::NothingToUndo => {
                "Its edits are no longer there, so today's failure has a later cause as well."
                    .into()
            }
        }
    }
}

/// Tries the narrowed undo on today's files. If the tests still fail, tries the whole change's too.
pub fn try_fix(runner: &mut Runner, change: ChangeId, narrowed: &Narrowed) -> Result<Fix> {
    let whole = whole_change(runner, change)?;
    let parts = if narrowed.is_whole { whole.clone() } else { narrowed.parts.clone() };
    let fix = try_on_present(runner, change, parts)?;
    if matches!(fix, Fix::StillFails(_)) {
        let whole_fix = try_on_present(runner, change, whole)?;
        if matches!(whole_fix, Fix::Passes { .. }) {
            return Ok(whole_fix);
        }
    }
    Ok(fix)
}

/// Returns the parts that stand for a whole change: none, unless it edited overlaid files. The undo
/// that is offered must be the one that was tried, and that leaves those files alone.
fn whole_change(runner: &Runner, change: ChangeId) -> Result<Vec<Part>> {
    let paths = runner.paths_of(change)?;
    if !paths.iter().any(|path| runner.is_overlaid(path)) {
        return Ok(Vec::new());
    }
    let not_overlaid = paths.into_iter().filter(|path| !runner.is_overlaid(path));
    Ok(not_overlaid.map(|path| Part { path, hunks: None }).collect())
}

fn try_on_present(runner: &mut Runner, change: ChangeId, parts: Vec<Part>) -> Result<Fix> {
    let result = runner.try_undo(UndoAttempt {
        point: runner.candidates.present(),
        undo: &Part::undo(change, &parts),
        purpose: Purpose::TryUndo,
        leftovers: Leftovers::Remove,
        runs_left: 0,
    })?;
    Ok(match result {
        UndoResult::Tested(run) if run.verdict == RunVerdict::Pass => Fix::Passes { parts },
        UndoResult::Tested(run) => Fix::StillFails(*run),
        UndoResult::Overlaps(paths) => Fix::Overlaps(paths),
        UndoResult::ChangesNothing => Fix::NothingToUndo,
    })
}
