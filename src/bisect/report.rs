//! What a bisect has found when it ends.

use std::time::Duration;

use super::culprit::Culprit;
use super::progress::BisectRun;
use crate::model::ChangeId;
use crate::sandbox::{Denial, Protection};

/// The outcome of a bisect, and what it took.
#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: BisectOutcome,
    /// The runs that it took to name the change, or to give up.
    pub runs: usize,
    /// Further runs, to narrow the change down and to try its undo.
    pub extra_runs: usize,
    /// How long the scratch copy took to make.
    pub setup_time: Duration,
    /// Whether a test printed the real project's path, and so may have read today's files.
    pub saw_project: bool,
    pub protection: Protection,
    /// Every write that was seen to be denied, with those that may have made a run fail first.
    pub denied: Vec<Denial>,
}

/// How a bisect ended.
#[derive(Clone, Debug)]
pub enum BisectOutcome {
    /// One change is to blame.
    Culprit(Box<Culprit>),
    /// The tests pass on today's files.
    PresentPasses,
    /// The command exits with 125 on today's files.
    PresentSkipped,
    /// The state that was given as good fails.
    GoodFails(BisectRun),
    /// No state that was tried passes. The run is that of the oldest state that failed.
    NothingPassed(BisectRun),
    /// One state gave two different results. The run is one that did not pass.
    Flaky(BisectRun),
    /// The failure that the search ended at may be the sandbox's doing, and not the code's.
    WriteDenied(BisectRun),
    /// The break is among these changes, oldest first, but they could not be told apart.
    Range { changes: Vec<ChangeId>, reason: Ambiguity, failure: BisectRun },
}

impl BisectOutcome {
    /// Returns the sentence that a report starts with.
    pub fn headline(&self) -> &'static str {
        match self {
            Self::Culprit(_) => "This change broke the tests.",
            Self::PresentPasses => "The tests pass on today's files, so there is nothing to find.",
            Self::PresentSkipped => {
                "The command skips today's files (exit status 125), so there is no failure to look for."
            }
            Self::GoodFails(_) => "The tests fail at the change given as good, too.",
            Self::NothingPassed(_) => {
                "The tests never passed in any state that was tried, back to this one."
            }
            Self::Flaky(_) => {
                "The tests are flaky, so no change is blamed: this one gave two different results."
            }
            Self::WriteDenied(_) => {
                "The tests were denied a write outside the scratch copy. That may be why they fail here, so no change is blamed."
            }
            Self::Range { reason: Ambiguity::Skips, .. } => {
                "One of these changes broke the tests. The states between them were skipped."
            }
            Self::Range { reason: Ambiguity::Entangled, .. } => {
                "The tests broke with these changes, but undoing no single one of them mends it."
            }
            Self::Range { reason: Ambiguity::NoChange, .. } => {
                "The tests broke when files came into or went out of whydid's view, which is no change's doing."
            }
        }
    }
}

/// Why a range of changes could not be narrowed to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ambiguity {
    /// The states between them were skipped.
    Skips,
    /// They overlap in time, and undoing any one alone is impossible or not enough.
    Entangled,
    /// No change accounts for the difference: files only came into view or went out of it.
    NoChange,
}
