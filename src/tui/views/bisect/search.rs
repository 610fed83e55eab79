//! A bisect or a test run on its own thread, and what it has told so far.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::findings::{self, Findings};
use crate::app::App;
use crate::bisect::{self, Progress, Request, Setup, Step, Verdict};
use crate::engine::query;
use crate::model::{StateId, TestCommand};
use crate::sandbox::{self, Cancel, Cancelled, TestRequest};
use crate::tui::describe;
use crate::tui::jobs::{Job, Waker, lock};
use crate::tui::pane::Context;
use crate::tui::rich::Rich;

/// Only the end of a run's output is kept.
const KEPT_OUTPUT: usize = 32 << 10;

#[derive(Default)]
pub struct SearchProgress {
    pub setup: Option<Setup>,
    pub trials: Vec<Trial>,
    /// What the tests print when they run in the project itself.
    pub output: String,
    /// Counts what has been told, so that the view knows when to look again.
    pub version: u64,
}

pub struct Trial {
    pub step: Step,
    pub headline: Rich,
    pub output: String,
    /// The verdict, and the seconds that it took.
    pub end: Option<(Verdict, f64)>,
}

#[derive(Default)]
pub struct Search {
    told: Arc<Mutex<SearchProgress>>,
    cancel: Cancel,
    job: Job<Result<Findings>>,
}

fn append(output: &mut String, text: &str) {
    output.push_str(text);
    output.drain(..output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT)));
}

fn tell(told: &Mutex<SearchProgress>, waker: &Waker, change: impl FnOnce(&mut SearchProgress)) {
    let mut told = lock(told);
    change(&mut told);
    told.version += 1;
    waker.wake();
}

impl Search {
    pub fn bisect(command: TestCommand, good: Option<StateId>, cx: &Context) -> Self {
        Self::start(command, cx, move |engine, test, told, waker| {
            let request = Request {
                test,
                good,
                with: Vec::new(),
                temp: std::env::temp_dir(),
                use_sandbox: true,
            };
            let report = bisect::bisect(engine, &request, &mut |progress| {
                let headline = match &progress {
                    Progress::Started(step) => headline(engine, step).unwrap_or_default(),
                    _ => Rich::default(),
                };
                tell(told, waker, |told| told.take_in(progress, headline));
            })?;
            findings::of_bisect(engine, &report)
        })
    }

    pub fn test(command: TestCommand, cx: &Context) -> Self {
        Self::start(command, cx, |engine, request, told, waker| {
            let tested = sandbox::run_tests(engine, &request, &mut |_, text| {
                tell(told, waker, |told| append(&mut told.output, text))
            })?;
            let output = lock(told).output.clone();
            Ok(findings::of_test(&tested, &output))
        })
    }

    fn start(
        command: TestCommand,
        cx: &Context,
        work: impl FnOnce(&App, TestRequest, &Mutex<SearchProgress>, &Waker) -> Result<Findings>
        + Send
        + 'static,
    ) -> Self {
        let search = Self::default();
        let (told, waker, cancel) = (search.told.clone(), cx.waker.clone(), search.cancel.clone());
        let request = TestRequest {
            command,
            environment: std::env::vars_os().collect(),
            timeout: None,
            cancel,
        };
        cx.load(&search.job, move |engine| work(engine, request, &told, &waker));
        search
    }

    pub fn told(&self) -> MutexGuard<'_, SearchProgress> {
        lock(&self.told)
    }

    pub fn is_running(&self) -> bool {
        self.job.is_busy()
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub fn take_findings(&self) -> Option<Findings> {
        Some(self.job.take()?.unwrap_or_else(|error| match error.is::<Cancelled>() {
            true => findings::cancelled(),
            false => findings::of_error(&error),
        }))
    }
}

/// Leaving the dashboard leaves no test process and no scratch copy behind.
impl Drop for Search {
    fn drop(&mut self) {
        self.cancel();
        self.job.wait();
    }
}

fn headline(engine: &App, step: &Step) -> Result<Rich> {
    let snapshot = engine.snapshot()?;
    Ok(describe::title(&query::change_row(
        &snapshot,
        query::get_change(&snapshot, step.point.change)?,
    )?))
}

impl SearchProgress {
    fn take_in(&mut self, progress: Progress, headline: Rich) {
        match (progress, self.trials.last_mut()) {
            (Progress::Preparing(setup), _) => self.setup = Some(setup),
            (Progress::Started(step), _) => {
                self.trials.push(Trial { step, headline, output: String::new(), end: None })
            }
            (Progress::Output(text), Some(trial)) => append(&mut trial.output, &text),
            (Progress::Finished(run), Some(trial)) => {
                trial.end = Some((run.verdict, run.ran.took.as_secs_f64()))
            }
            (Progress::Output(_) | Progress::Finished(_), None) => {}
        }
    }
}
