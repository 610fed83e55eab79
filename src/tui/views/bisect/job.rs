//! Runs a bisect or the tests on a thread of their own, and collects their progress for the view.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::findings::Findings;
use crate::app::bisect::{self, BisectProgress, BisectRequest, RunVerdict, Setup, Step};
use crate::app::test::{self, Cancel, Cancelled, TestRequest};
use crate::app::{App, rewind};
use crate::model::{ProjectPath, StateId, TestCommand};
use crate::tui::describe;
use crate::tui::jobs::{Job, Waker, lock};
use crate::tui::pane::Context;
use crate::tui::rich::Rich;

/// Only this many bytes at the end of a run's output are kept.
const KEPT_OUTPUT: usize = 32 << 10;

/// Holds what a job has reported so far.
#[derive(Default)]
pub struct JobProgress {
    /// How the scratch copy is set up. A plain test run has none.
    pub setup: Option<Setup>,
    pub runs: Vec<RunProgress>,
    /// What the tests print when they run in the project itself.
    pub output: String,
    /// Counts the reports, so that the view knows when to look again.
    pub version: u64,
}

/// Holds one run of a bisect, which may still be under way.
pub struct RunProgress {
    pub step: Step,
    /// The title of the change that is tested.
    pub title: Rich,
    pub output: String,
    pub result: Option<RunResult>,
}

/// Says how a run ended.
#[derive(Clone, Copy)]
pub struct RunResult {
    pub verdict: RunVerdict,
    pub seconds: f64,
}

/// A bisect or a test run in the background. The default one is idle.
#[derive(Default)]
pub struct TestJob {
    progress: Arc<Mutex<JobProgress>>,
    cancel: Cancel,
    job: Job<Result<Findings>>,
}

/// Lets a job's thread add to its progress.
struct Reporter {
    progress: Arc<Mutex<JobProgress>>,
    waker: Waker,
}

impl TestJob {
    /// Starts a bisect, which tests nothing older than `good`.
    pub fn bisect(command: TestCommand, good: Option<StateId>, cx: &Context) -> Self {
        Self::start(command, cx, move |app, test, reporter| {
            let request = BisectRequest {
                test,
                good,
                with: Vec::new(),
                temp_dir: std::env::temp_dir(),
                use_sandbox: true,
            };
            let mut on_progress = |progress| reporter.report(app, progress);
            let report = bisect::bisect(app, &request, &ProjectPath::root(), &mut on_progress)?;
            Findings::of_bisect(app, &report)
        })
    }

    /// Starts one run of the tests in the project itself.
    pub fn test(command: TestCommand, cx: &Context) -> Self {
        Self::start(command, cx, |app, request, reporter| {
            let run = test::run_tests(app, &request, &mut |_, text| {
                reporter.update(|progress| append(&mut progress.output, text))
            })?;
            let output = lock(&reporter.progress).output.clone();
            Ok(Findings::of_test(&run, &output))
        })
    }

    fn start(
        command: TestCommand,
        cx: &Context,
        work: impl FnOnce(&App, TestRequest, &Reporter) -> Result<Findings> + Send + 'static,
    ) -> Self {
        let started = Self::default();
        let reporter = Reporter { progress: started.progress.clone(), waker: cx.waker.clone() };
        let request = TestRequest {
            command,
            environment: std::env::vars_os().collect(),
            timeout: None,
            cancel: started.cancel.clone(),
        };
        cx.load(&started.job, move |app| work(app, request, &reporter));
        started
    }

    /// Returns the progress so far. The job waits to report more while this is held.
    pub fn progress(&self) -> MutexGuard<'_, JobProgress> {
        lock(&self.progress)
    }

    pub fn is_running(&self) -> bool {
        self.job.is_busy()
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Returns the findings once, when the job has ended.
    pub fn take_findings(&self) -> Option<Findings> {
        Some(match self.job.take()? {
            Ok(findings) => findings,
            Err(error) if error.is::<Cancelled>() => Findings::cancelled(),
            Err(error) => Findings::of_error(&error),
        })
    }
}

/// Leaving the dashboard leaves no test process and no scratch copy behind.
impl Drop for TestJob {
    fn drop(&mut self) {
        self.cancel();
        self.job.wait();
    }
}

impl Reporter {
    /// Changes the progress, and wakes the view.
    fn update(&self, change: impl FnOnce(&mut JobProgress)) {
        let mut progress = lock(&self.progress);
        change(&mut progress);
        progress.version += 1;
        self.waker.wake();
    }

    /// Takes in one report of a bisect.
    fn report(&self, app: &App, report: BisectProgress) {
        match report {
            BisectProgress::Preparing(setup) => {
                self.update(|progress| progress.setup = Some(setup))
            }
            BisectProgress::Started(step) => {
                let change = rewind::describe_change(app, step.point.change);
                let title = change.as_ref().map(describe::change_title).unwrap_or_default();
                let run = RunProgress { step, title, output: String::new(), result: None };
                self.update(|progress| progress.runs.push(run));
            }
            BisectProgress::Output(text) => {
                self.update_last_run(|run| append(&mut run.output, &text))
            }
            BisectProgress::Finished(finished) => {
                let seconds = finished.result.took.as_secs_f64();
                let result = RunResult { verdict: finished.verdict, seconds };
                self.update_last_run(|run| run.result = Some(result));
            }
        }
    }

    fn update_last_run(&self, change: impl FnOnce(&mut RunProgress)) {
        self.update(|progress| {
            if let Some(run) = progress.runs.last_mut() {
                change(run);
            }
        });
    }
}

/// Adds text to a run's output, and drops the start of that if it grows too long.
fn append(output: &mut String, text: &str) {
    output.push_str(text);
    let excess = output.len().saturating_sub(KEPT_OUTPUT);
    output.drain(..output.ceil_char_boundary(excess));
}
