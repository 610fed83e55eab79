//! How a bisect or a test run ended.

use anyhow::Result;

use crate::app::App;
use crate::bisect::{Culprit, Excerpt, Fix, Outcome, Part, Report, Run};
use crate::engine::query::{self, FileStatus};
use crate::engine::rewind::UndoRequest;
use crate::model::ChangeId;
use crate::sandbox::{Tested, failure_lines};
use crate::store::Snapshot;
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::pane::Target;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

const FAILURE_LINES: usize = 12;

const LISTED_CHANGES: usize = 50;

const LISTED_DENIALS: usize = 3;

#[derive(Clone, Default)]
pub struct Findings {
    pub headline: Rich,
    pub document: std::sync::Arc<Document>,
    /// Where the break is, and the undo that takes it out.
    pub culprit: Option<(Target, UndoRequest)>,
}

fn plain(headline: Rich, document: Document) -> Findings {
    Findings { headline, document: document.into(), culprit: None }
}

pub fn cancelled() -> Findings {
    plain(rich(Role::Warning, "Cancelled"), Document::default())
}

pub fn of_error(error: &anyhow::Error) -> Findings {
    plain(rich(Role::Bad, "That did not work"), Document::of_error(error))
}

pub fn of_test(tested: &Tested, output: &str) -> Findings {
    let (result, seconds) = (&tested.result, tested.result.took.as_secs_f64());
    let role = if result.passed() { Role::Good } else { Role::Bad };
    let next = if result.passed() { "" } else { ". s finds the change that broke them." };
    let headline = match tested.state {
        Some(_) => {
            rich(role, format!("Tests {} in {seconds:.1} s", result.word())).and(Role::Text, next)
        }
        None => rich(Role::Warning, "The command could not start, or asked for a skip"),
    };
    plain(headline, Document::of_text(output))
}

pub fn of_bisect(engine: &App, report: &Report) -> Result<Findings> {
    let (snapshot, mut document) = (engine.snapshot()?, Document::default());
    let mut found = None;
    match &report.outcome {
        Outcome::Culprit(culprit) => {
            add_culprit(&mut document, &snapshot, culprit)?;
            let first = culprit.parts.first();
            let hunk = first.and_then(|part| part.hunks.as_ref()?.first().copied());
            let target =
                Target { change: culprit.change, file: first.map(|part| part.path.clone()), hunk };
            found = Some((
                target,
                Part::undo(culprit.change, culprit.parts_to_undo().unwrap_or_default()),
            ));
        }
        Outcome::Range { changes, failure, .. } => {
            for id in changes.iter().rev().take(LISTED_CHANGES) {
                add_change(&mut document, &snapshot, *id)?;
            }
            add_failure(&mut document, failure);
        }
        Outcome::GoodFails(run)
        | Outcome::NothingPassed(run)
        | Outcome::Flaky(run)
        | Outcome::WriteDenied(run) => {
            add_change(&mut document, &snapshot, run.step.point.change)?;
            add_failure(&mut document, run);
        }
        Outcome::PresentPasses | Outcome::PresentSkipped => {}
    }
    if report.saw_project {
        describe::add_warning(
            &mut document,
            "The tests named files in the real project, so they may have read today's code.",
        );
    }
    for denial in report.denied.iter().take(LISTED_DENIALS) {
        let warning = format!("The sandbox denied a write: {}", denial.message);
        describe::add_warning(&mut document, &warning);
    }
    if !report.denied.is_empty() {
        document.line(rich(Role::Dim, "`whydid bisect --no-sandbox` lets such writes through."));
    }
    let role = if found.is_some() { Role::Strong } else { Role::Warning };
    Ok(Findings { culprit: found, ..plain(rich(role, report.outcome.headline()), document) })
}

fn add_change(document: &mut Document, snapshot: &Snapshot, id: ChangeId) -> Result<()> {
    describe::add_link(
        document,
        Rich::default(),
        &query::change_row(snapshot, query::get_change(snapshot, id)?)?,
        (0, 0),
    );
    Ok(())
}

fn add_failure(document: &mut Document, run: &Run) {
    document.gap();
    document.line(rich(Role::Heading, "How it failed"));
    failure_lines(&run.ran.output, FAILURE_LINES)
        .iter()
        .for_each(|line| document.prose(rich(Role::Bad, "▎ "), Role::Text, line));
}

fn add_culprit(document: &mut Document, snapshot: &Snapshot, culprit: &Culprit) -> Result<()> {
    let row = query::change_row(snapshot, query::get_change(snapshot, culprit.change)?)?;
    describe::add_link(document, Rich::default(), &row, (0, 0));
    describe::add_reply(document, row.reply().unwrap_or_default());
    let role = if matches!(culprit.fix, Fix::Passes { .. }) { Role::Good } else { Role::Warning };
    document.line(rich(role, format!("{}.", culprit.fix.headline().trim_end_matches([':', '.']))));
    if let Some(id) = culprit.brought_by {
        document
            .line(rich(Role::Dim, format!("Made on another branch, and brought here by {id}.")));
    }
    if culprit.fails_differently_today {
        describe::add_warning(
            document,
            "Today's failure looks different, so it may have a later cause as well.",
        );
    }
    add_failure(document, &culprit.failure);
    document.gap();
    document.line(rich(Role::Heading, "What broke it"));
    for Excerpt { path, before, after, old, new } in culprit.excerpts(snapshot)? {
        document.diff(&path, describe::file_name(&path, FileStatus::of(before, after)), &old, &new);
    }
    Ok(())
}
