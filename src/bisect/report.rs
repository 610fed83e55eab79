//! What a bisect is asked, what it tells while it runs, and what it finds.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::{ChangeId, ProjectPath, StateId};
use crate::sandbox::{Ran, TestRequest};

#[derive(Clone, Debug)]
pub struct Request {
    pub test: TestRequest,
    /// A state that the user believes to pass. Nothing older is tested.
    pub good: Option<StateId>,
    /// Files and folders whose present version is laid over every state.
    pub with: Vec<ProjectPath>,
    /// The folder in which to make the scratch copy.
    pub temp: PathBuf,
    /// Whether the system, if it can, is to deny the command any write to real files.
    pub use_sandbox: bool,
}

/// What keeps the command from writing to real files, beside its running in a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protection {
    Sandbox,
    /// This system has no sandbox.
    #[default]
    Unavailable,
    /// The user has turned the sandbox off.
    Declined,
}

impl Protection {
    /// Returns what the user must know before the first run.
    pub fn notice(self) -> &'static str {
        match self {
            Self::Sandbox => {
                "A sandbox denies the tests any write to the real project or its environment."
            }
            Self::Unavailable => {
                "This system has no sandbox, so a test that finds its own way out of the copy can change real files."
            }
            Self::Declined => {
                "The sandbox is off, so a test that finds its own way out of the copy can change real files."
            }
        }
    }
}

/// A write that the sandbox refused, as far as the command's output tells.
#[derive(Clone, Debug)]
pub struct Denial {
    /// The real file, if the output names it.
    pub path: Option<PathBuf>,
    /// The line of output that tells of it.
    pub message: String,
}

impl Denial {
    /// Tells whether one of `others` is the same write.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            self.path == other.path && (self.path.is_some() || self.message == other.message)
        })
    }
}

#[derive(Clone, Debug)]
pub enum Progress {
    /// Comes first, before anything is copied or run.
    Preparing(Setup),
    Started(Step),
    /// Plain text from the running test, cut anywhere.
    Output(String),
    Finished(Run),
}

#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// How many changes could be to blame.
    pub changes: usize,
    /// Ignored files and folders that the tests will see as they are today.
    pub copied: Vec<ProjectPath>,
    /// Folders of installed dependencies, of which the tests get a clone.
    pub installed: Vec<ProjectPath>,
    /// Ignored folders that the tests will not see: today's build output, or too large.
    pub left_out: Vec<ProjectPath>,
    pub protection: Protection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Present,
    Search,
    Confirm,
    /// Undoing some of several changes that overlap in time.
    TellApart,
    /// Checking that the break was not mended, and then followed by another.
    LookLater,
    Narrow,
    TryUndo,
}

impl Purpose {
    pub fn label(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Search => "search",
            Self::Confirm => "confirm",
            Self::TellApart => "tell apart",
            Self::LookLater => "look later",
            Self::Narrow => "narrow",
            Self::TryUndo => "try undo",
        }
    }
}

/// A state in which no change is half done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub state: StateId,
    /// The change that was finished last by then.
    pub change: ChangeId,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Counted from 1.
    pub number: usize,
    pub purpose: Purpose,
    /// What is tested; for the purposes that undo something, what it is undone in.
    pub point: Point,
    /// The culprit comes after `good`, and no later than `bad`.
    pub good: Option<Point>,
    pub bad: Point,
    /// How many changes lie in that range.
    pub suspects: usize,
    /// An estimate, not counting this run.
    pub runs_left: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    /// It exited with 125, or only here could not start, timed out or was denied a write.
    Skip,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Run {
    pub step: Step,
    pub verdict: Verdict,
    pub ran: Ran,
    /// The denied writes that may be why it did not pass: those that no passing run had shown by then.
    pub denied: Vec<Denial>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    /// The runs that it took to name the change, or to give up.
    pub runs: usize,
    /// Further runs, to narrow the change down and to try its undo.
    pub extra_runs: usize,
    /// How long the scratch copy took to make.
    pub setup_time: Duration,
    /// A test printed the real project's path, so it may have read today's files.
    pub saw_project: bool,
    pub protection: Protection,
    /// Every write that was seen to be denied, with those that may have made a run fail first.
    pub denied: Vec<Denial>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Culprit(Box<Culprit>),
    PresentPasses,
    /// The command exits with 125 on the present.
    PresentSkipped,
    /// The state given as good fails.
    GoodFails(Run),
    /// With the run on the oldest state that failed.
    NothingPassed(Run),
    /// One state gave two different results. The run is one that did not pass.
    Flaky(Run),
    /// The failure that the search ended at may be the sandbox's doing, and not the code's.
    WriteDenied(Run),
    /// The break is among these changes, oldest first, but they could not be told apart.
    Range {
        changes: Vec<ChangeId>,
        reason: Blur,
        failure: Run,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blur {
    /// The states between them were skipped.
    Skips,
    /// They overlap in time, and undoing any one alone is impossible or not enough.
    Entangled,
    /// No change accounts for the difference: files only came into view or went out of it.
    NoChange,
}

#[derive(Clone, Debug)]
pub struct Culprit {
    pub change: ChangeId,
    /// The git move that brought it here, if it was made on another branch.
    pub brought_by: Option<ChangeId>,
    /// The first run that failed because of it.
    pub failure: Run,
    /// The smallest part of the change that was found whose undo makes that run pass.
    pub parts: Vec<Part>,
    /// Whether that is all of the change.
    pub is_whole: bool,
    /// False if narrowing stopped at its limit of runs.
    pub is_minimal: bool,
    pub fix: Fix,
    /// Its undo could not be tried, and the present does not fail as `failure` did.
    pub fails_differently_today: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub path: ProjectPath,
    /// Positions in the change's diff of the file, from 0. `None` for the whole file.
    pub hunks: Option<Vec<usize>>,
}

/// What undoing the culprit does to today's files, as tried in the scratch copy.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Undoing `parts`, or if that is empty the whole change, makes the test pass.
    Passes { parts: Vec<Part> },
    /// The undo applies, but something later breaks the test too.
    StillFails(Run),
    /// Later changes rewrote the same lines of these files.
    Overlaps(Vec<ProjectPath>),
    /// Its edits are gone already.
    NothingToUndo,
}

impl Outcome {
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
            Self::Range { reason: Blur::Skips, .. } => {
                "One of these changes broke the tests. The states between them were skipped."
            }
            Self::Range { reason: Blur::Entangled, .. } => {
                "The tests broke with these changes, but undoing no single one of them mends it."
            }
            Self::Range { reason: Blur::NoChange, .. } => {
                "The tests broke when files came into or went out of whydid's view, which is no change's doing."
            }
        }
    }
}

impl Fix {
    pub fn headline(&self) -> String {
        match self {
            Self::Passes { .. } => "This undo was tried on a copy of today's files, and the tests pass:".into(),
            Self::StillFails(_) => "This undo is not enough for today's files: something later breaks the tests too. Bisect again after it:".into(),
            Self::Overlaps(paths) => {
                let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
                format!("The undo could not be tried, since later work overlaps it in {}. It offers the ways on:", paths.join(", "))
            }
            Self::NothingToUndo => "Its edits are no longer there, so today's failure has a later cause as well.".into(),
        }
    }
}
