//! What a bisect found, as every front end shows it.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::culprit::CulpritView;
use crate::app::json;
use crate::bisect::{Ambiguity, BisectOutcome, BisectRun, Part, Protection, Report};
use crate::model::wording::one_line;
use crate::model::{ChangeId, Hint, ProjectPath};
use crate::sandbox::failure_lines;
use crate::store::Snapshot;

const FAILURE_LINES: usize = 12;

const LISTED_DENIALS: usize = 3;

const DENIAL_WIDTH: usize = 240;

/// Describes how a bisect ended. It serialises to the last line that `bisect --json` prints.
#[derive(Serialize)]
pub struct BisectReport {
    outcome: &'static str,
    /// The outcome as a sentence.
    #[serde(rename = "message")]
    pub headline: &'static str,
    #[serde(rename = "culprit", serialize_with = "json::optional_text")]
    culprit_id: Option<ChangeId>,
    files: Vec<PartView>,
    /// The change that broke the tests, if one was found.
    #[serde(flatten)]
    pub culprit: Option<CulpritView>,
    /// The changes that could not be told apart, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Vec<String>>,
    /// The changes that the headline speaks of if there is no culprit, newest first.
    #[serde(skip)]
    pub changes: Vec<ChangeId>,
    /// How the tests failed, unless they did not.
    pub failure: Option<Failure>,
    /// Whether the tests pass on today's files, so that there was nothing to find.
    #[serde(skip)]
    pub present_passes: bool,
    /// How many runs it took to name the change, or to give up.
    pub runs: usize,
    /// How many more it took to narrow the change down and to try its undo.
    pub extra_runs: usize,
    setup_seconds: f64,
    saw_project: bool,
    sandboxed: bool,
    /// The line of output for each write that the sandbox denied.
    pub denied: Vec<String>,
    /// What the user can try next.
    #[serde(skip)]
    pub hints: Vec<Hint>,
    /// The undo that has taken the culprit out. The caller that applies one fills this in.
    #[serde(serialize_with = "json::optional_text")]
    pub undone_by: Option<ChangeId>,
}

/// Shows how a run failed. It serialises to its lines as one text.
pub struct Failure {
    /// The exit status. There is none if the run timed out.
    pub status: Option<i32>,
    /// The few lines of output that tell the most.
    pub lines: Vec<String>,
}

/// A file of the culprit that breaks the tests.
#[derive(Serialize)]
struct PartView {
    #[serde(flatten, serialize_with = "json::path_fields")]
    path: ProjectPath,
    /// The hunks that matter, counted from 1. It is null for the whole file.
    hunks: Option<Vec<usize>>,
}

impl BisectReport {
    pub(super) fn new(snapshot: &Snapshot, report: Report, dir: &ProjectPath) -> Result<Self> {
        let mut view = Self {
            outcome: outcome_name(&report.outcome),
            headline: report.outcome.headline(),
            culprit_id: None,
            files: Vec::new(),
            culprit: None,
            range: None,
            changes: Vec::new(),
            failure: None,
            present_passes: matches!(report.outcome, BisectOutcome::PresentPasses),
            runs: report.runs,
            extra_runs: report.extra_runs,
            setup_seconds: report.setup_time.as_secs_f64(),
            saw_project: report.saw_project,
            sandboxed: report.protection == Protection::Sandbox,
            denied: report.denied.into_iter().map(|denial| denial.message).collect(),
            hints: advice(&report.outcome).iter().copied().map(Hint::advice).collect(),
            undone_by: None,
        };
        match report.outcome {
            BisectOutcome::Culprit(culprit) => {
                view.culprit_id = Some(culprit.change);
                view.files = culprit.parts.iter().map(PartView::of).collect();
                view.failure = Some(Failure::of(&culprit.failure));
                view.culprit = Some(CulpritView::new(snapshot, *culprit, dir)?);
            }
            BisectOutcome::Range { changes, failure, .. } => {
                view.range = Some(changes.iter().map(ToString::to_string).collect());
                view.changes = changes.into_iter().rev().collect();
                view.failure = Some(Failure::of(&failure));
            }
            BisectOutcome::GoodFails(run)
            | BisectOutcome::NothingPassed(run)
            | BisectOutcome::Flaky(run)
            | BisectOutcome::WriteDenied(run) => {
                view.changes = vec![run.step.point.change];
                view.failure = Some(Failure::of(&run));
            }
            BisectOutcome::PresentPasses | BisectOutcome::PresentSkipped => {}
        }
        Ok(view)
    }

    /// Returns the reasons to doubt the result, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for message in self.denied.iter().take(LISTED_DENIALS) {
            let message = one_line(message, DENIAL_WIDTH);
            warnings.push(format!("the sandbox denied a write: {message}"));
        }
        if self.saw_project {
            let warning =
                "the tests named files in the real project, so they may have read today's code";
            warnings.push(warning.to_owned());
        }
        warnings
    }
}

/// Returns the name by which scripts know an outcome.
fn outcome_name(outcome: &BisectOutcome) -> &'static str {
    match outcome {
        BisectOutcome::Culprit(_) => "culprit",
        BisectOutcome::PresentPasses => "present_passes",
        BisectOutcome::PresentSkipped => "present_skipped",
        BisectOutcome::GoodFails(_) => "good_fails",
        BisectOutcome::NothingPassed(_) => "nothing_passed",
        BisectOutcome::Flaky(_) => "flaky",
        BisectOutcome::WriteDenied(_) => "write_denied",
        BisectOutcome::Range { reason: Ambiguity::Skips, .. } => "skipped_range",
        BisectOutcome::Range { .. } => "range",
    }
}

/// Returns what the user can try after an outcome that blames no change.
fn advice(outcome: &BisectOutcome) -> &'static [&'static str] {
    match outcome {
        BisectOutcome::PresentPasses => {
            &["if they fail in the project itself, the cause may be a stale build or cache there"]
        }
        BisectOutcome::GoodFails(_) => &["give an older one, or leave out --good"],
        BisectOutcome::NothingPassed(_) => &[
            "for a new test, add --with and its file; if older states fail for other reasons, run only the test that fails today",
            "if the tests need a build or the dependencies of their day, put the build or the install in the command",
            "if they write outside the project and do not say that it was denied, try --no-sandbox",
        ],
        BisectOutcome::Flaky(_) => &[
            "run only the test that matters, or repeat it in the command until the failure is certain",
        ],
        BisectOutcome::WriteDenied(_) => &[
            "leave a global install out of the command, or run it in a virtual environment; other files can go in $TMPDIR",
            "--no-sandbox lets the write through, to the real file",
        ],
        BisectOutcome::Culprit(_) | BisectOutcome::PresentSkipped | BisectOutcome::Range { .. } => {
            &[]
        }
    }
}

impl Failure {
    fn of(run: &BisectRun) -> Self {
        let lines = failure_lines(&run.result.output, FAILURE_LINES);
        Self { status: run.result.status, lines: lines.into_iter().map(str::to_owned).collect() }
    }
}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.lines.join("\n"))
    }
}

impl PartView {
    fn of(part: &Part) -> Self {
        let hunks = part.hunks.as_ref().map(|hunks| hunks.iter().map(|hunk| hunk + 1).collect());
        Self { path: part.path.clone(), hunks }
    }
}
