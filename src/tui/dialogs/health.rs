//! The project at large: the recap, and what is and is not protected.

use anyhow::Result;

use super::reader::Page;
use crate::ai::Explainer;
use crate::app::App;
use crate::engine::project::{self};
use crate::engine::query;
use crate::model::wording::counted;
use crate::reports::{self, Period, Recap};
use crate::tui::describe;
use crate::tui::document::{Document, line_counts};
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;

pub fn recap(engine: &App) -> Result<Page> {
    let (explainer, mut document) = (Explainer::new(engine), Document::default());
    add_recap(&mut document, "The last 24 hours", &reports::recap(&explainer, Period::Day)?);
    add_recap(&mut document, "The last 7 days", &reports::recap(&explainer, Period::Week)?);
    Ok(document.into())
}

fn add_recap(document: &mut Document, title: &str, recap: &Recap) {
    let label = |text| rich(Role::Dim, format!("{text:13}"));
    document.gap();
    document.line(rich(Role::Heading, title));
    if recap.changes == 0 {
        return document.line(rich(Role::Dim, "No changes"));
    }
    let busiest = recap.activity.iter().map(|(_, count)| *count).max().unwrap_or(1).max(1);
    let bar =
        |count: usize| ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][(count * 8).div_ceil(busiest)];
    let chart: String = recap
        .activity
        .iter()
        .map(|(_, count)| bar(*count).repeat(48 / recap.activity.len()))
        .collect();
    document.hanging(label("Activity"), rich(Role::Accent, chart));
    let authors: Vec<_> =
        recap.authors.iter().map(|(name, count)| format!("{name} {count}")).collect();
    let changes = format!("{} ({}), {} undone", recap.changes, authors.join(", "), recap.undone);
    document.hanging(label("Changes"), rich(Role::Text, changes));
    let churn = rich(Role::Text, format!("{} ", counted(recap.files, "file")));
    document.hanging(label("Churn"), churn.then(line_counts((recap.added, recap.removed))));
    for (index, file) in recap.most_edited.iter().enumerate() {
        let name = label(if index == 0 { "Most edited" } else { "" }).and(Role::Text, &file.path);
        let counts = [
            rich(Role::Dim, counted(file.changes, "change")),
            line_counts((file.added, file.removed)),
        ];
        document.entry(name, Rich::join(counts, "  "), None);
    }
    let risky = recap.risky.iter().filter_map(|row| Some((row, row.summary.as_ref()?)));
    for (index, (row, summary)) in risky.enumerate() {
        let line = [
            rich(Role::Id, row.change.id),
            describe::risk(summary.risk),
            rich(Role::Text, one_line(&summary.summary)),
        ];
        document.hanging(label(if index == 0 { "Risky" } else { "" }), Rich::join(line, " "));
    }
}

pub fn protection(engine: &App) -> Result<Page> {
    let (status, mut document) = (query::project_status(engine)?, Document::default());
    if let Some(watcher) = status.watcher.filter(|watcher| watcher.failure.is_none()) {
        let who = if watcher.pid == std::process::id() {
            "This dashboard"
        } else {
            "Another whydid process"
        };
        let files = counted(status.head.files as usize, "file");
        document
            .line(rich(Role::Good, "● ").and(Role::Text, format!("{who} is recording {files}.")));
        if let Some(why) = watcher.polling {
            describe::add_warning(&mut document, format!("It scans on a timer: {why}"));
        }
        for file in watcher.slowed {
            describe::add_warning(
                &mut document,
                format!("{file} keeps changing, so it is recorded less often"),
            );
        }
    }
    let tight =
        "The history is over its budget, or the disk is nearly full. `whydid gc` makes room.";
    for warning in project::loss_warning(engine.location())
        .into_iter()
        .chain(status.usage.is_tight.then_some(tight))
    {
        document.gap();
        describe::add_warning(&mut document, warning);
    }
    for problem in reports::find_problems(&Explainer::new(engine))? {
        document.gap();
        describe::add_warning(&mut document, problem.what);
        document.prose(rich(Role::Text, "  "), Role::Text, &problem.fix);
    }
    if !status.unprotected.is_empty() {
        document.gap();
        document.line(rich(Role::Heading, "Not protected"));
    }
    for file in &status.unprotected {
        document.line(
            rich(Role::Strong, &file.path).and(Role::Dim, format!("  {}", file.gap.reason())),
        );
    }
    Ok(document.into())
}
