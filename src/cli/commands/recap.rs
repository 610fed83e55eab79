//! `whydid recap`, or `doctor`: a period's figures, and any problem with the set-up.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::app::doctor;
use crate::app::explain::{self, LastTestView, Period, RecapView};
use crate::cli::busy::busy;
use crate::cli::context::Context;
use crate::cli::output::width;
use crate::cli::render::style::{ADDED, DIM, GOOD, ID, MODIFIED, REMOVED, STRONG};
use crate::cli::render::{change, generated};
use crate::model::wording::{counted, one_line};
use crate::model::{Problem, Time};

const BAR_WIDTH: usize = 30;

/// An hour's bar at each level of activity.
const HOUR_BARS: [&str; 9] = ["··", "▁▁", "▂▂", "▃▃", "▄▄", "▅▅", "▆▆", "▇▇", "██"];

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

/// Holds what `--json` prints: the two views, as one object.
#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    recap: &'a RecapView,
    problems: &'a [Problem],
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open_with_watcher()?;
        context.catch_up(&app);
        let period = if self.week { Period::Week } else { Period::Day };
        let recap = busy("Counting", || explain::recap(&app, period))?;
        let problems = doctor::problems(&app)?;

        let mut out = context.output();
        if context.json {
            out.json(&JsonLine { recap: &recap, problems: &problems })?;
            return out.finish();
        }
        write_recap(&mut out, &recap, period, app.now())?;
        writeln!(out)?;
        if problems.is_empty() {
            writeln!(out, "{GOOD}No problem with the set-up.{GOOD:#}")?;
        }
        generated::write_problems(&mut out, &problems)?;
        out.finish()
    }
}

fn write_recap(out: &mut impl Write, recap: &RecapView, period: Period, now: Time) -> Result<()> {
    let title = match period {
        Period::Day => "Last 24 hours",
        Period::Week => "Last 7 days",
    };
    writeln!(out, "{STRONG}{title}:{STRONG:#} {}", counted(recap.changes, "change"))?;
    if recap.changes > 0 {
        writeln!(out)?;
        match period {
            Period::Day => write_hour_chart(out, recap)?,
            Period::Week => write_day_chart(out, recap)?,
        }
        writeln!(out)?;
        write_field(out, "By", &recap.authors_text())?;
        write_churn(out, recap)?;
        write_risks(out, recap)?;
    }
    match &recap.test {
        Some(test) => write_field(out, "Tests", &describe_test(test, now)),
        None => write_field(out, "Tests", "not run yet; `whydid test` runs them"),
    }
}

/// Writes a row with a bar for each day.
fn write_day_chart(out: &mut impl Write, recap: &RecapView) -> Result<()> {
    let busiest = recap.busiest();
    for day in &recap.activity {
        let label = local_time(day.start, "%a %d");
        let bar = "█".repeat((day.changes * BAR_WIDTH).div_ceil(busiest));
        writeln!(out, "  {DIM}{label}{DIM:#} {:>5} {MODIFIED}{bar}{MODIFIED:#}", day.changes)?;
    }
    Ok(())
}

/// Writes one row with a bar for each hour, and the time beneath every fourth.
fn write_hour_chart(out: &mut impl Write, recap: &RecapView) -> Result<()> {
    let bars: String = recap.activity_levels().map(|level| HOUR_BARS[level]).collect();
    let labels: String =
        recap.activity.iter().step_by(4).map(|hour| local_time(hour.start, "%H:%M   ")).collect();
    let busiest = recap.busiest();
    writeln!(out, "  {MODIFIED}{bars}{MODIFIED:#}  {DIM}up to {busiest} an hour{DIM:#}")?;
    writeln!(out, "  {DIM}{}{DIM:#}", labels.trim_end())?;
    Ok(())
}

fn local_time(time: Time, format: &str) -> String {
    time.local().strftime(format).to_string()
}

fn write_churn(out: &mut impl Write, recap: &RecapView) -> Result<()> {
    let lines = line_counts(recap.added, recap.removed);
    let mut churn = format!("{lines} in {}", counted(recap.files, "file"));
    if recap.undone > 0 {
        churn += &format!("; {} undone", counted(recap.undone, "change"));
    }
    write_field(out, "Churn", &churn)?;
    for (index, file) in recap.most_edited.iter().enumerate() {
        let label = if index == 0 { "Most edited" } else { "" };
        let changes = counted(file.changes, "change");
        let lines = line_counts(file.added, file.removed);
        write_field(out, label, &format!("{}  {DIM}{changes}{DIM:#}  {lines}", file.path))?;
    }
    Ok(())
}

fn line_counts(added: usize, removed: usize) -> String {
    format!("{ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}")
}

fn write_risks(out: &mut impl Write, recap: &RecapView) -> Result<()> {
    let risks = recap.risks_text();
    if !risks.is_empty() {
        write_field(out, "Risk", &risks)?;
    }
    for risky in &recap.risky {
        let mark = change::risk_mark(risky.risk);
        let summary = one_line(&risky.summary, width().saturating_sub(36));
        write_field(out, "", &format!("{ID}{}{ID:#}  {mark}  {summary}", risky.id))?;
    }
    Ok(())
}

fn describe_test(test: &LastTestView, now: Time) -> String {
    let outcome = test.result.word();
    let age = change::ago(test.time, now);
    let staleness = if test.is_current { "" } else { ", before the latest edits" };
    let command = one_line(&test.result.command.text, 60);
    format!("{outcome} {age}{staleness}  {DIM}{command}{DIM:#}")
}

fn write_field(out: &mut impl Write, label: &str, value: &str) -> Result<()> {
    Ok(writeln!(out, "{DIM}{label:13}{DIM:#}{value}")?)
}
