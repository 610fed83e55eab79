//! What a bisect reports while it runs.

use super::candidates::TestPoint;
use crate::model::ProjectPath;
use crate::sandbox::{Denial, Protection, RunResult};

/// One event of a running bisect.
#[derive(Clone, Debug)]
pub enum BisectProgress {
    /// The bisect is about to make its scratch copy. This comes first.
    Preparing(Setup),
    /// A run has started.
    Started(Step),
    /// The running test has printed this plain text, which may be cut anywhere.
    Output(String),
    /// A run has ended.
    Finished(BisectRun),
}

/// What the user should know before anything is copied or run.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// How many changes could be to blame.
    pub changes: usize,
    /// Ignored files and directories that the tests will see as they are today.
    pub copied: Vec<ProjectPath>,
    /// Directories of installed dependencies, of which the tests get a clone.
    pub installed: Vec<ProjectPath>,
    /// Ignored paths that the tests will not see: today's build output, or too large.
    pub left_out: Vec<ProjectPath>,
    pub protection: Protection,
}

/// Why a run is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To check that today's files fail.
    Present,
    /// To find where passing turns to failing.
    Search,
    /// To check one side of that boundary again, without what earlier runs built.
    Confirm,
    /// To tell apart changes that overlap in time, by undoing some of them.
    TellApart,
    /// To check that the break was not mended, and then followed by another.
    LookLater,
    /// To find the hunks of the change that matter.
    Narrow,
    /// To try the undo on today's files.
    TryUndo,
}

impl Purpose {
    /// Returns the name that users see.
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

/// A run that is about to be made, and where the search stands.
#[derive(Clone, Debug)]
pub struct Step {
    /// The number of the run, counted from 1.
    pub number: usize,
    pub purpose: Purpose,
    /// The state that is tested. For the purposes that undo something, it is undone in this state.
    pub point: TestPoint,
    /// The newest state known to pass. The culprit comes after it.
    pub good: Option<TestPoint>,
    /// The first state after `good` known to fail. The culprit comes no later.
    pub bad: TestPoint,
    /// How many changes lie in that range.
    pub suspects: usize,
    /// An estimate of the runs that will follow this one.
    pub runs_left: usize,
}

/// What a run says about the state that it tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunVerdict {
    Pass,
    Fail,
    /// It says nothing. The command exited with 125, or, unlike on the present, it could not start,
    /// timed out or was denied a write.
    Skip,
}

impl RunVerdict {
    /// Returns the name that users see.
    pub fn label(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
        }
    }
}

/// A run that has ended.
#[derive(Clone, Debug)]
pub struct BisectRun {
    pub step: Step,
    pub verdict: RunVerdict,
    pub result: RunResult,
    /// The denied writes that may be why it did not pass: those that no passing run had shown by then.
    pub denied: Vec<Denial>,
}
