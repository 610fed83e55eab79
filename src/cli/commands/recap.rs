use std::io::Write;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::output::width;
use crate::cli::render::style::{ADDED, DIM, GOOD, ID, MODIFIED, REMOVED, STRONG};
use crate::cli::render::{change, json, told};
use crate::model::wording::{counted, one_line};
use crate::model::{Risk, Time};
use crate::reports::{self, Period, Recap};

const BAR_WIDTH: usize = 30;

/// Sum up the last day or week, and check the set-up
///
/// Activity, churn, the most-edited files, risk and test status; then any problem, with its fix.
#[derive(clap::Args)]
#[command(visible_alias = "doctor", after_long_help = "Example:\n  whydid recap --week")]
pub struct Args {
    /// Cover the last seven days instead of the last 24 hours
    #[arg(long)]
    week: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open_with_watcher()?;
        context.catch_up(&engine);
        let (explainer, period) =
            (Explainer::new(&engine), if self.week { Period::Week } else { Period::Day });
        let (recap, problems) = (
            busy("Counting", || reports::recap(&explainer, period))?,
            reports::find_problems(&explainer)?,
        );
        let mut out = context.output();
        if context.json {
            let mut line = to_json(&recap);
            line["problems"] = told::problems_to_json(&problems);
            out.json(&line)?;
            return out.finish();
        }
        let title = if self.week { "Last 7 days" } else { "Last 24 hours" };
        writeln!(out, "{STRONG}{title}:{STRONG:#} {}", counted(recap.changes, "change"))?;
        if recap.changes > 0 {
            write_chart(&mut out, &recap, period)?;
            write_figures(&mut out, &recap)?;
        }
        let test = recap.test.as_ref().map(|(test, is_current)| {
            let (command, since) = (
                one_line(&test.command.text, 60),
                if *is_current { "" } else { ", before the latest edits" },
            );
            format!("{} {}{since}  {DIM}{command}{DIM:#}", test.word(), change::age(test.time))
        });
        field(
            &mut out,
            "Tests",
            test.as_deref().unwrap_or("not run yet; `whydid test` runs them"),
        )?;
        writeln!(out)?;
        if problems.is_empty() {
            writeln!(out, "{GOOD}No problem with the set-up.{GOOD:#}")?;
        }
        told::problems(&mut out, &problems)?;
        out.finish()
    }
}

fn write_chart(out: &mut impl Write, recap: &Recap, period: Period) -> Result<()> {
    let most = recap.activity.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    let zone = TimeZone::system();
    let label = |time: Time, format| {
        time.timestamp().to_zoned_datetime(zone.clone()).strftime(format).to_string()
    };
    writeln!(out)?;
    if period == Period::Week {
        for &(day, count) in &recap.activity {
            let bar = "█".repeat((count * BAR_WIDTH).div_ceil(most));
            writeln!(
                out,
                "  {DIM}{}{DIM:#} {count:>5} {MODIFIED}{bar}{MODIFIED:#}",
                label(day, "%a %d")
            )?;
        }
    } else {
        let levels = ["··", "▁▁", "▂▂", "▃▃", "▄▄", "▅▅", "▆▆", "▇▇", "██"];
        let bars: String =
            recap.activity.iter().map(|(_, count)| levels[(count * 8).div_ceil(most)]).collect();
        let hours = recap.activity.iter().step_by(4).map(|(hour, _)| label(*hour, "%H:%M   "));
        writeln!(out, "  {MODIFIED}{bars}{MODIFIED:#}  {DIM}up to {most} an hour{DIM:#}")?;
        writeln!(out, "  {DIM}{}{DIM:#}", hours.collect::<String>().trim_end())?;
    }
    Ok(writeln!(out)?)
}

fn write_figures(out: &mut impl Write, recap: &Recap) -> Result<()> {
    let lines = |added, removed| format!("{ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}");
    let authors =
        recap.authors.iter().map(|(name, count)| format!("{} {count}", one_line(name, 20)));
    field(out, "By", &authors.collect::<Vec<_>>().join(", "))?;
    let undone = if recap.undone > 0 {
        format!("; {} undone", counted(recap.undone, "change"))
    } else {
        String::new()
    };
    field(
        out,
        "Churn",
        &format!(
            "{} in {}{undone}",
            lines(recap.added, recap.removed),
            counted(recap.files, "file")
        ),
    )?;
    for (index, file) in recap.most_edited.iter().enumerate() {
        let (label, changes) =
            (if index == 0 { "Most edited" } else { "" }, counted(file.changes, "change"));
        field(
            out,
            label,
            &format!("{}  {DIM}{changes}{DIM:#}  {}", file.path, lines(file.added, file.removed)),
        )?;
    }
    let risks: Vec<_> =
        recap.risks.iter().rev().map(|(risk, count)| format!("{count} {risk}")).collect();
    if !risks.is_empty() {
        field(out, "Risk", &risks.join(", "))?;
    }
    for row in &recap.risky {
        let Some(summary) = &row.summary else { continue };
        let (id, text) = (row.change.id, one_line(&summary.summary, width().saturating_sub(36)));
        field(out, "", &format!("{ID}{id}{ID:#}  {}  {text}", change::risk_mark(summary.risk)))?;
    }
    Ok(())
}

fn field(out: &mut impl Write, label: &str, value: &str) -> Result<()> {
    Ok(writeln!(out, "{DIM}{label:13}{DIM:#}{value}")?)
}

fn to_json(recap: &Recap) -> Value {
    let activity = recap
        .activity
        .iter()
        .map(|(start, count)| json!({ "start": json::time(*start), "changes": count }));
    let files = recap.most_edited.iter().map(|file| {
        json::with_path(
            &file.path,
            json!({ "changes": file.changes, "added": file.added, "removed": file.removed }),
        )
    });
    let risks = Risk::ALL.map(|risk| (risk.name(), recap.risks.get(&risk).copied().unwrap_or(0)));
    json!({
        "changes": recap.changes,
        "undone": recap.undone,
        "activity": activity.collect::<Value>(),
        "authors": recap.authors.iter().cloned().collect::<Value>(),
        "files": recap.files,
        "added": recap.added,
        "removed": recap.removed,
        "most_edited": files.collect::<Value>(),
        "risk": risks.into_iter().collect::<Value>(),
        "test": recap.test.as_ref().map(|(test, is_current)| {
            json!({ "passed": test.passed(), "time": json::time(test.time), "current": is_current })
        }),
        "risky": recap.risky.iter().map(|row| row.change.id.to_string()).collect::<Value>(),
    })
}
