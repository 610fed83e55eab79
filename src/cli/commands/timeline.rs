use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::output::{Output, width};
use crate::cli::render::style::{DIM, GOOD, ID, MODIFIED, STRONG, WARNING};
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::query::{self, FileChange, TimelineRow};
use crate::model::wording::printable;
use crate::model::{Change, StateId, Time};
use crate::store::Snapshot;

/// Draw every line of work as a graph, abandoned ones too
///
/// @ is the present, and the leftmost lane is what it grew from.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid timeline\n  whydid timeline --states -n 5")]
pub struct Args {
    /// Open each change into the states saved within it, which can be diffed and restored too
    #[arg(long)]
    states: bool,
    /// How many changes to draw [default: all]
    #[arg(short = 'n', long = "limit", value_name = "COUNT")]
    count: Option<usize>,
}

/// Rows beyond this many have scrolled away before anyone could type their numbers.
const REMEMBERED_ROWS: usize = 1000;

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        context.catch_up(&engine);
        let snapshot = engine.snapshot()?;
        let count = query::change_count(&snapshot)?.min(self.count.unwrap_or(usize::MAX));
        if !context.json {
            let ids = query::change_ids(&snapshot)?.take(count.min(REMEMBERED_ROWS));
            let shown: Result<Vec<_>> =
                (1..).zip(ids).map(|(number, id)| Ok((number, id?))).collect();
            numbers::remember(&engine, &shown?);
        }
        let mut out = context.paged_output();
        let digits = count.to_string().len();
        // Lanes only ever push the text to the right, so that it stays in columns.
        let mut indent = 0;
        for (number, row) in (1..).zip(query::timeline(&snapshot)?.take(count)) {
            let row = row?;
            let states = if self.states { states_of(&snapshot, &row.change)? } else { Vec::new() };
            if context.json {
                out.json(&self.to_json(&snapshot, number, row, &states)?)?;
                continue;
            }
            indent = row.graph.chars().count().max(indent);
            write_row(&mut out, &snapshot, &format!("{number:>digits$}"), &row, indent)?;
            for (state, time, files) in states {
                let lead = format!("{:indent$}{:digits$}  ", row.rails, "");
                let files = change::file_line(&files, width().saturating_sub(indent + digits + 22));
                writeln!(
                    out,
                    "{MODIFIED}{lead}{MODIFIED:#}{ID}{state:7}{ID:#}  {DIM}{:>7}{DIM:#}  {files}",
                    change::age(time)
                )?;
            }
        }
        out.finish()
    }

    fn to_json(
        &self,
        snapshot: &Snapshot,
        number: usize,
        row: TimelineRow,
        states: &[Save],
    ) -> Result<Value> {
        let files = query::change_files(snapshot, &row.change)?;
        let mut line = json::change(number, &query::change_row(snapshot, row.change)?, &files);
        line["parent"] = json!(json::id(row.parent));
        line["branch"] = json!(row.line);
        line["milestone"] = json!(row.milestones.first());
        line["milestones"] = json!(row.milestones);
        line["tip_of"] = json!(row.tip_of);
        line["ancestor"] = json!(row.is_ancestor);
        if self.states {
            let state = |(id, time, files): &Save| {
                let files: Vec<_> = files.iter().map(json::file).collect();
                json!({ "id": id.to_string(), "time": json::time(*time), "files": files })
            };
            line["states"] = states.iter().map(state).collect();
        }
        Ok(line)
    }
}

/// A state, and what one change did in it.
type Save = (StateId, Time, Vec<FileChange>);

fn states_of(snapshot: &Snapshot, change: &Change) -> Result<Vec<Save>> {
    let save = |&id: &StateId| {
        let part = Change { states: vec![id], ..change.clone() };
        Ok((id, query::get_state(snapshot, id)?.time, query::combined_files(snapshot, &[part])?))
    };
    change.states.iter().rev().map(save).collect()
}

fn write_row(
    out: &mut Output,
    snapshot: &Snapshot,
    number: &str,
    row: &TimelineRow,
    indent: usize,
) -> Result<()> {
    let lines = row.tip_of.iter().map(|line| format!("{GOOD}({}){GOOD:#}", printable(line)));
    let milestones =
        row.milestones.iter().map(|label| format!("{STRONG}★ {}{STRONG:#}", printable(label)));
    let abandoned = row.is_abandoned.then(|| format!("{WARNING}(left by a restore){WARNING:#}"));
    let labels: String =
        lines.chain(milestones).chain(abandoned).map(|label| format!("  {label}")).collect();
    let taken = indent + anstream::adapter::strip_str(&labels).to_string().chars().count();
    let headline = change::headline(
        number,
        &query::change_row(snapshot, row.change.clone())?.into(),
        width().saturating_sub(taken),
        snapshot.now(),
    );
    Ok(writeln!(out, "{MODIFIED}{:indent$}{MODIFIED:#}{headline}{labels}", row.graph)?)
}
