//! Draws a bisect that is under way.

use super::job::{JobProgress, RunProgress, TestJob};
use crate::app::bisect::{RunVerdict, Setup};
use crate::model::ProjectPath;
use crate::model::wording::counted;
use crate::tui::document::Document;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// Returns a bar from the oldest state tested to the present, in three parts: the states that pass,
/// those in doubt, and those that fail. It is empty before the first run.
pub fn range_bar(progress: &JobProgress, width: usize) -> Rich {
    let Some(first) = progress.runs.first() else { return Rich::default() };
    let last = progress.runs.last().unwrap_or(first);
    let good = last.step.good.map(|good| good.state.0);
    let tested = progress.runs.iter().map(|run| run.step.point.state.0);
    let oldest = good.map_or(0, |good| tested.fold(good, u64::min).saturating_sub(1));
    let span = first.step.bad.state.0.saturating_sub(oldest).max(1);
    let column_of =
        |state: u64| (state.saturating_sub(oldest).min(span) * width as u64 / span) as usize;
    let doubt_start = good.map_or(0, column_of).min(width.saturating_sub(1));
    let doubt_end = column_of(last.step.bad.state.0).max(doubt_start + 1);
    rich(Role::Good, "━".repeat(doubt_start))
        .and(Role::Warning, "■".repeat(doubt_end - doubt_start))
        .and(Role::Bad, "╍".repeat(width.saturating_sub(doubt_end)))
}

/// Returns what the job is doing, and how much is left.
pub fn status(progress: &JobProgress) -> Rich {
    let text = match progress.runs.last() {
        Some(run) => format!(
            "{} in range, about {} to go",
            counted(run.step.suspects, "change"),
            counted(run.step.runs_left + 1, "run")
        ),
        None if progress.setup.is_some() => "Making a scratch copy…".to_owned(),
        None => "Running…".to_owned(),
    };
    rich(Role::Accent, text)
}

/// Returns the mark for a run that has no result: it is either under way, or was cut short.
pub fn unfinished_mark(job: &TestJob) -> Rich {
    if job.is_running() { rich(Role::Accent, "● runs") } else { rich(Role::Dim, "- ended") }
}

/// Returns a run's row in the list. It shows `unfinished` in place of a result that it lacks.
pub fn run_row(run: &RunProgress, unfinished: &Rich, width: usize) -> Rich {
    let verdict = match run.result.map(|result| result.verdict) {
        Some(RunVerdict::Pass) => rich(Role::Good, "✓ pass"),
        Some(RunVerdict::Fail) => rich(Role::Bad, "✗ fail"),
        Some(RunVerdict::Skip) => rich(Role::Warning, "- skip"),
        None => unfinished.clone(),
    };
    let took = match run.result {
        Some(result) => rich(Role::Dim, format!("{:.1} s", result.seconds)),
        None => Rich::default(),
    };
    let line = rich(Role::Dim, format!(" {:>2} ", run.step.number))
        .then(verdict)
        .and(Role::Dim, format!(" {:10} ", run.step.purpose.label()))
        .then(run.title.clone());
    line.spread(took, width.saturating_sub(1))
}

/// Returns the page shown before the first run. It names the ignored files that the tests can see,
/// since a `.env` may point at a live service.
pub fn setup_page(setup: &Setup) -> Document {
    let notice = setup.protection.notice();
    let mut page = Document::of_text(&format!("The tests run in a scratch copy. {notice}"));
    for (label, paths) in [
        ("Ignored files that the tests see: ", &setup.copied),
        ("Today's dependencies: ", &setup.installed),
        ("Left out: ", &setup.left_out),
    ] {
        if !paths.is_empty() {
            let names: Vec<_> = paths.iter().map(ProjectPath::to_string).collect();
            page.add_line(rich(Role::Dim, label).and(Role::Text, names.join(", ")));
        }
    }
    page
}
