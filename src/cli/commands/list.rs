use std::io::Write;

use anyhow::Result;

use crate::cli::filter::Filters;
use crate::cli::output::{Output, note, width};
use crate::cli::render::style::DIM;
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::query;
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;

const USUAL_COUNT: usize = 20;

/// Of a run of hand edits, this many stay in view and the rest fold into one row.
const UNFOLDED: usize = 2;

/// How far to look for a prompt beneath a run of hand edits.
const LOOK_AHEAD: usize = 500;

/// List recent changes, newest first, with their prompts, replies and files
///
/// Long runs of hand edits fold into one row so that prompts stay in view; -n and --all never fold.
#[derive(clap::Args)]
#[command(visible_aliases = ["ls", "log"], after_long_help = "Example:\n  whydid list -n 5")]
pub struct Args {
    /// How many changes to list [default: 20]
    #[arg(short = 'n', long = "limit", value_name = "COUNT")]
    count: Option<usize>,
    /// List every change
    #[arg(long, conflicts_with = "count")]
    all: bool,
    #[command(flatten)]
    filters: Filters,
}

/// A change and its number.
type Numbered = (usize, Change);

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        context.catch_up(&engine);
        let snapshot = engine.snapshot()?;
        let count = if self.all { usize::MAX } else { self.count.unwrap_or(USUAL_COUNT) };
        let filter = self.filters.resolve(context, &engine, &snapshot)?;
        let changes = query::find_changes(&snapshot, &filter, count)?;
        let mut out = context.paged_output();
        if context.json {
            for numbered in changes.take(count) {
                let (number, change): Numbered = numbered?;
                let files = query::change_files(&snapshot, &change)?;
                out.json(&json::change(number, &query::change_row(&snapshot, change)?, &files))?;
            }
            return out.finish();
        }

        let groups = match self.all || self.count.is_some() || !self.filters.is_empty() {
            true => {
                changes.take(count).map(|numbered| Ok(vec![numbered?])).collect::<Result<_>>()?
            }
            false => fold(changes)?,
        };
        let shown: Vec<(usize, ChangeId)> =
            groups.iter().flatten().map(|(number, change)| (*number, change.id)).collect();
        numbers::remember(&engine, &shown);
        let last = shown.last().map_or(0, |(number, _)| *number);
        for group in groups {
            write_group(&mut out, &snapshot, group, last.to_string().len())?;
        }
        out.finish()?;
        match query::change_count(&snapshot)? {
            _ if !self.filters.is_empty() && shown.is_empty() => note("No change matches."),
            _ if !self.filters.is_empty() && self.count.is_none() && shown.len() == count => {
                note("There may be more; --all shows them.");
            }
            _ if !self.filters.is_empty() => {}
            1 => note("No changes yet. Edit a file, or give your agent a prompt."),
            total if total > last && self.count.is_none() => {
                note(format_args!("{} more; `whydid list --all` shows them.", total - last));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The usual number of rows, each a single change or a run of hand edits that lies above a prompt.
fn fold(mut changes: impl Iterator<Item = Result<Numbered>>) -> Result<Vec<Vec<Numbered>>> {
    let (mut groups, mut run) = (Vec::new(), Vec::new());
    while groups.len() < USUAL_COUNT && run.len() < LOOK_AHEAD {
        let Some((number, change)) = changes.next().transpose()? else { break };
        if change.is_plain_edit() {
            run.push((number, change));
            continue;
        }
        let buries_prompt = run.len() > UNFOLDED + 1 && !change.cause.turns().is_empty();
        let folded = buries_prompt.then(|| run.split_off(UNFOLDED));
        groups.extend(
            run.drain(..).map(|edit| vec![edit]).chain(folded).chain([vec![(number, change)]]),
        );
    }
    groups.extend(run.into_iter().map(|edit| vec![edit]));
    groups.truncate(USUAL_COUNT);
    Ok(groups)
}

fn write_group(
    out: &mut Output,
    snapshot: &Snapshot,
    group: Vec<Numbered>,
    digits: usize,
) -> Result<()> {
    let (numbers, mut changes): (Vec<_>, Vec<_>) = group.into_iter().unzip();
    if let [first, .., last] = numbers[..] {
        let indent = " ".repeat(digits + 2);
        writeln!(
            out,
            "{indent}{DIM}{first}-{last}: {} more edits (no prompt recorded){DIM:#}",
            changes.len()
        )?;
        let files = query::combined_files(snapshot, &changes)?;
        return Ok(writeln!(
            out,
            "{indent}{}",
            change::file_line(&files, width().saturating_sub(indent.len()))
        )?);
    }
    change::row(
        out,
        snapshot,
        &format!("{:>digits$}", numbers[0]),
        &query::change_row(snapshot, changes.remove(0))?,
    )
}
