//! What the view shows once a bisect or a test run has ended.

use std::sync::Arc;

use anyhow::Result;

use crate::app::App;
use crate::app::bisect::{BisectReport, CulpritView, Failure};
use crate::app::history::{FileStatus, LineCounts};
use crate::app::rewind::{self, Operation};
use crate::app::test::TestRun;
use crate::model::ChangeId;
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::pane::Target;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

const LISTED_CHANGES: usize = 50;

/// Holds the result of a bisect or a test run, ready to draw.
#[derive(Clone, Default)]
pub struct Findings {
    pub headline: Rich,
    pub document: Arc<Document>,
    /// Where the break is, if a bisect has found it.
    pub culprit: Option<Target>,
    /// The undo that takes the break out. There is none if the culprit's edits are gone already.
    pub undo: Option<Operation>,
}

impl Findings {
    fn new(headline: Rich, document: Document) -> Self {
        Self { headline, document: document.into(), culprit: None, undo: None }
    }

    pub fn cancelled() -> Self {
        Self::new(rich(Role::Warning, "Cancelled"), Document::default())
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        Self::new(rich(Role::Bad, "That did not work"), Document::of_error(error))
    }

    /// Describes one run of the tests in the project itself, which printed `output`.
    pub fn of_test(run: &TestRun, output: &str) -> Self {
        let summary = format!("Tests {} in {:.1} s", run.result.outcome, run.result.seconds);
        let headline = if run.change.is_none() {
            rich(Role::Warning, "The command could not start, or asked for a skip")
        } else if run.result.passed {
            rich(Role::Good, summary)
        } else {
            rich(Role::Bad, summary).and(Role::Text, ". s finds the change that broke them.")
        };
        Self::new(headline, Document::of_text(output))
    }

    /// Describes a finished bisect.
    pub fn of_bisect(app: &App, report: &BisectReport) -> Result<Self> {
        let mut document = Document::default();
        if let Some(culprit) = &report.culprit {
            add_culprit(&mut document, app, culprit)?;
        }
        for id in report.changes.iter().take(LISTED_CHANGES) {
            add_change(&mut document, app, *id)?;
        }
        if let Some(failure) = &report.failure {
            add_failure(&mut document, failure);
        }
        if let Some(culprit) = &report.culprit {
            add_breaking_hunks(&mut document, app, culprit)?;
        }
        add_warnings_and_hints(&mut document, report);

        let Some(culprit) = &report.culprit else {
            return Ok(Self::new(rich(Role::Warning, report.headline), document));
        };
        let first_part = culprit.first_part();
        Ok(Self {
            culprit: Some(Target {
                change: culprit.change,
                file: first_part.map(|(path, _)| path.clone()),
                hunk: first_part.and_then(|(_, hunk)| hunk),
            }),
            undo: culprit.offered_undo(),
            ..Self::new(rich(Role::Strong, report.headline), document)
        })
    }
}

fn add_change(document: &mut Document, app: &App, id: ChangeId) -> Result<()> {
    let change = rewind::describe_change(app, id)?;
    describe::add_change_link(document, Rich::default(), &change, LineCounts::default());
    Ok(())
}

/// Adds the change to blame, and what came of trying its undo.
fn add_culprit(document: &mut Document, app: &App, culprit: &CulpritView) -> Result<()> {
    add_change(document, app, culprit.change)?;
    describe::add_reply(document, culprit.reply.as_deref().unwrap_or_default());
    let role = if culprit.is_undo_proven() { Role::Good } else { Role::Warning };
    // No command follows the sentence here, so it ends with a full stop.
    document
        .add_line(rich(role, format!("{}.", culprit.undo_headline().trim_end_matches([':', '.']))));
    if let Some(id) = culprit.brought_by {
        let note = format!("Made on another branch, and brought here by {id}.");
        document.add_line(rich(Role::Dim, note));
    }
    if let Some(warning) = culprit.later_cause_warning() {
        describe::add_warning(document, warning);
    }
    Ok(())
}

fn add_failure(document: &mut Document, failure: &Failure) {
    document.add_gap();
    document.add_line(rich(Role::Heading, "How it failed"));
    for line in &failure.lines {
        document.add_prose(rich(Role::Bad, "▎ "), Role::Text, line);
    }
}

fn add_breaking_hunks(document: &mut Document, app: &App, culprit: &CulpritView) -> Result<()> {
    let mut heading = rich(Role::Heading, "What broke it");
    if let Some(caveat) = culprit.narrowing_caveat() {
        heading = heading.and(Role::Dim, format!(" ({caveat})"));
    }
    document.add_gap();
    document.add_line(heading);
    for diff in culprit.diffs(app)? {
        document.add_diff(
            describe::file_name(&diff.path, FileStatus::of(diff.before, diff.after)),
            &diff,
        );
    }
    Ok(())
}

fn add_warnings_and_hints(document: &mut Document, report: &BisectReport) {
    for warning in report.warnings() {
        describe::add_warning(document, warning);
    }
    if !report.denied.is_empty() {
        document
            .add_line(rich(Role::Dim, "`whydid bisect --no-sandbox` lets such writes through."));
    }
    for hint in &report.hints {
        document.add_hanging_line(rich(Role::Accent, "hint: "), rich(Role::Text, hint));
    }
}
