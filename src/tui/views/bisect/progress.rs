//! Pictures of a search under way.

use super::search::{SearchProgress, Trial};
use crate::bisect::{Setup, Verdict};
use crate::model::ProjectPath;
use crate::model::wording::counted;
use crate::tui::document::Document;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// From the oldest state tested to the present: what passes, what is in doubt, and what fails.
pub fn range_bar(told: &SearchProgress, width: usize) -> Rich {
    let (Some(first), Some(last)) = (told.trials.first(), told.trials.last()) else {
        return Rich::default();
    };
    let good = last.step.good.map(|good| good.state.0);
    let tested = told.trials.iter().map(|trial| trial.step.point.state.0);
    let origin = good.map_or(0, |good| tested.fold(good, u64::min).saturating_sub(1));
    let span = first.step.bad.state.0.saturating_sub(origin).max(1);
    let column =
        |state: u64| (state.saturating_sub(origin).min(span) * width as u64 / span) as usize;
    let start = good.map_or(0, column).min(width.saturating_sub(1));
    let end = column(last.step.bad.state.0).max(start + 1);
    rich(Role::Good, "━".repeat(start))
        .and(Role::Warning, "■".repeat(end - start))
        .and(Role::Bad, "╍".repeat(width.saturating_sub(end)))
}

pub fn status(told: &SearchProgress) -> Rich {
    let text = match (told.trials.last(), &told.setup) {
        (Some(Trial { step, .. }), _) => {
            format!(
                "{} in range, about {} to go",
                counted(step.suspects, "change"),
                counted(step.runs_left + 1, "run")
            )
        }
        (None, Some(_)) => "Making a scratch copy…".to_owned(),
        (None, None) => "Running…".to_owned(),
    };
    rich(Role::Accent, text)
}

pub fn trial_row(trial: &Trial, is_running: bool, width: usize) -> Rich {
    let verdict = match trial.end {
        Some((Verdict::Pass, _)) => rich(Role::Good, "✓ pass"),
        Some((Verdict::Fail, _)) => rich(Role::Bad, "✗ fail"),
        Some((Verdict::Skip, _)) => rich(Role::Warning, "- skip"),
        None if is_running => rich(Role::Accent, "● runs"),
        None => rich(Role::Dim, "- ended"),
    };
    let took = trial
        .end
        .map(|(_, seconds)| rich(Role::Dim, format!("{seconds:.1} s")))
        .unwrap_or_default();
    let line = rich(Role::Dim, format!(" {:>2} ", trial.step.number))
        .then(verdict)
        .and(Role::Dim, format!(" {:10} ", trial.step.purpose.label()))
        .then(trial.headline.clone());
    line.spread(took, width.saturating_sub(1))
}

/// Names the ignored files that the tests can see, since a `.env` may point at a live service.
pub fn setup_page(setup: &Setup) -> Document {
    let notice = setup.protection.notice();
    let mut page = Document::of_text(&format!("The tests run in a scratch copy. {notice}"));
    for (what, paths) in [
        ("Ignored files that the tests see: ", &setup.copied),
        ("Today's dependencies: ", &setup.installed),
        ("Left out: ", &setup.left_out),
    ] {
        if !paths.is_empty() {
            let names: Vec<_> = paths.iter().map(ProjectPath::to_string).collect();
            page.line(rich(Role::Dim, what).and(Role::Text, names.join(", ")));
        }
    }
    page
}
