//! `whydid timeline`: draws every branch of the history as a graph.

use std::io::Write;

use anyhow::Result;

use crate::app::history::timeline::{self, GraphNode, TimelineEntry, TimelineRequest};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, width};
use crate::cli::render::change;
use crate::cli::render::style::{DIM, GOOD, ID, MODIFIED, STRONG, WARNING};
use crate::model::Time;
use crate::model::wording::printable;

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

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let request = TimelineRequest {
            limit: self.count,
            with_files: context.json,
            with_states: self.states,
        };
        let caller = caller();
        let caller = if context.json { caller.without_terminal() } else { caller };
        let timeline = timeline::timeline(&app, &caller, request)?;
        let mut out = context.paged_output();
        let mut columns = Columns { graph: 0, number: timeline.count.to_string().len() };
        for entry in timeline.entries()? {
            let entry = entry?;
            if context.json {
                out.json(&entry)?;
                continue;
            }
            // The graph's column only ever grows, so that the text beside it stays lined up.
            columns.graph = columns.graph.max(entry.node.graph.chars().count());
            write_entry(&mut out, &entry, columns, app.now())?;
        }
        out.finish()
    }
}

/// Holds the widths of the columns that stand before a row's text.
#[derive(Clone, Copy)]
struct Columns {
    graph: usize,
    number: usize,
}

/// Writes a change's row, and a row for each of its states.
fn write_entry(out: &mut Output, entry: &TimelineEntry, columns: Columns, now: Time) -> Result<()> {
    let Columns { graph: graph_width, number: digits } = columns;
    let labels = labels(&entry.node);
    let labels_width = anstream::adapter::strip_str(&labels).to_string().chars().count();
    let room = width().saturating_sub(graph_width + labels_width);
    let headline = change::headline(&format!("{:>digits$}", entry.number), &entry.info, room, now);
    writeln!(out, "{MODIFIED}{:graph_width$}{MODIFIED:#}{headline}{labels}", entry.node.graph)?;

    for state in entry.states.iter().flatten() {
        let rails = format!("{:graph_width$}{:digits$}  ", entry.node.rails, "");
        let age = change::ago(state.time, now);
        let room = width().saturating_sub(graph_width + digits + 22);
        let files = change::files_line(&state.files, room);
        write!(out, "{MODIFIED}{rails}{MODIFIED:#}{ID}{:7}{ID:#}", state.id)?;
        writeln!(out, "  {DIM}{age:>7}{DIM:#}  {files}")?;
    }
    Ok(())
}

/// Returns the branches that end at a change, its milestones, and whether a restore left it behind.
fn labels(node: &GraphNode) -> String {
    let mut labels = String::new();
    for branch in &node.tip_of {
        labels += &format!("  {GOOD}({}){GOOD:#}", printable(branch));
    }
    for milestone in &node.milestones {
        labels += &format!("  {STRONG}★ {}{STRONG:#}", printable(milestone));
    }
    if node.is_abandoned {
        labels += &format!("  {WARNING}(left by a restore){WARNING:#}");
    }
    labels
}
