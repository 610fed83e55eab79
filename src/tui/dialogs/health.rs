//! The project at large: the recap, and what is and is not protected.

use anyhow::Result;

use super::reader::Page;
use crate::app::explain::{self, Period, RecapView};
use crate::app::history::LineCounts;
use crate::app::project::status::{self, ProtectionView};
use crate::app::{App, doctor};
use crate::model::wording::counted;
use crate::tui::describe;
use crate::tui::document::{Document, counts_label};
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

const CHART_WIDTH: usize = 48;

const BARS: [&str; 9] = ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// Returns the page that sums up the last day and the last week.
pub fn recap(app: &App) -> Result<Page> {
    let mut document = Document::default();
    add_recap(&mut document, "The last 24 hours", &explain::recap(app, Period::Day)?);
    add_recap(&mut document, "The last 7 days", &explain::recap(app, Period::Week)?);
    Ok(document.into())
}

fn label(text: &str) -> Rich {
    rich(Role::Dim, format!("{text:13}"))
}

fn add_recap(document: &mut Document, title: &str, recap: &RecapView) {
    document.add_gap();
    document.add_line(rich(Role::Heading, title));
    if recap.changes == 0 {
        return document.add_line(rich(Role::Dim, "No changes"));
    }
    let bar_width = CHART_WIDTH / recap.activity.len();
    let chart: String =
        recap.activity_levels().map(|level| BARS[level].repeat(bar_width)).collect();
    document.add_hanging_line(label("Activity"), rich(Role::Accent, chart));
    let changes = format!("{} ({}), {} undone", recap.changes, recap.authors_text(), recap.undone);
    document.add_hanging_line(label("Changes"), rich(Role::Text, changes));
    let files = rich(Role::Text, format!("{} ", counted(recap.files, "file")));
    let lines = counts_label(LineCounts { added: recap.added, removed: recap.removed });
    document.add_hanging_line(label("Churn"), files.then(lines));
    for (index, file) in recap.most_edited.iter().enumerate() {
        let name = label(if index == 0 { "Most edited" } else { "" }).and(Role::Text, &file.path);
        let counts = [
            rich(Role::Dim, counted(file.changes, "change")),
            counts_label(LineCounts { added: file.added, removed: file.removed }),
        ];
        document.add_entry(name, Rich::join(counts, "  "), None);
    }
    for (index, change) in recap.risky.iter().enumerate() {
        let line = [
            rich(Role::Id, change.id),
            describe::risk(change.risk),
            rich(Role::Text, one_line(&change.summary)),
        ];
        document
            .add_hanging_line(label(if index == 0 { "Risky" } else { "" }), Rich::join(line, " "));
    }
}

/// Returns the page that says what is recording the project, and what is wrong or left out.
pub fn protection(app: &App) -> Result<Page> {
    let status = status::protection(app)?;
    let mut document = Document::default();
    add_watcher(&mut document, &status);
    if let Some(warning) = status.loss_warning {
        document.add_gap();
        describe::add_warning(&mut document, warning);
    }
    if status.disk.short_of_room {
        document.add_gap();
        describe::add_warning(
            &mut document,
            "The history is over its budget, or the disk is nearly full. `whydid gc` makes room.",
        );
    }
    for problem in doctor::problems(app)? {
        document.add_gap();
        describe::add_warning(&mut document, problem.what);
        document.add_prose(rich(Role::Text, "  "), Role::Text, &problem.fix);
    }
    if !status.unprotected.is_empty() {
        document.add_gap();
        document.add_line(rich(Role::Heading, "Not protected"));
    }
    for file in &status.unprotected {
        document
            .add_line(rich(Role::Strong, &file.path).and(Role::Dim, format!("  {}", file.reason)));
    }
    Ok(document.into())
}

/// Describes a watcher that works. One that is missing or failing is among the doctor's problems.
fn add_watcher(document: &mut Document, status: &ProtectionView) {
    let watcher = &status.watcher;
    if !watcher.watching || watcher.failure.is_some() {
        return;
    }
    let is_here = watcher.pid == Some(std::process::id());
    let who = if is_here { "This dashboard" } else { "Another whydid process" };
    let files = counted(status.files as usize, "file");
    document
        .add_line(rich(Role::Good, "● ").and(Role::Text, format!("{who} is recording {files}.")));
    if let Some(why) = &watcher.polling {
        describe::add_warning(document, format!("It scans on a timer: {why}"));
    }
    for file in &watcher.slowed {
        describe::add_warning(
            document,
            format!("{file} keeps changing, so it is recorded less often"),
        );
    }
}
