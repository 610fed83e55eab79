//! `whydid list`: prints the latest changes.

use std::io::Write;

use anyhow::Result;

use crate::app::history::list::{self, Limit, ListRequest, ListRow, Remark};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::filter::Filters;
use crate::cli::output::{Output, note, width};
use crate::cli::render::change;
use crate::cli::render::style::DIM;
use crate::model::Time;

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

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let limit = match self.count {
            Some(count) => Limit::Count(count),
            None if self.all => Limit::All,
            None => Limit::Default,
        };
        let request = ListRequest { filter: self.filters.into_filter(context, &app)?, limit };
        if context.json {
            let mut out = context.output();
            list::stream(&app, &caller(), &request, |change| out.json(&change))?;
            return out.finish();
        }

        let list = list::list(&app, &caller(), &request)?;
        let digits = list.last_number.to_string().len();
        let remark = list.remark;
        let mut out = context.paged_output();
        for row in list.into_rows() {
            write_row(&mut out, &row?, digits, app.now())?;
        }
        out.finish()?;
        if let Some(remark) = remark {
            note(remark_text(remark));
        }
        Ok(())
    }
}

/// Writes one row, with its number padded to `digits` columns.
fn write_row(out: &mut Output, row: &ListRow, digits: usize, now: Time) -> Result<()> {
    match row {
        ListRow::Change(view) => {
            change::write_row(out, &format!("{:>digits$}", view.number), view, now)
        }
        ListRow::Fold { first, last, files } => {
            let indent = " ".repeat(digits + 2);
            let count = last - first + 1;
            let title = format!("{first}-{last}: {count} more edits (no prompt recorded)");
            writeln!(out, "{indent}{DIM}{title}{DIM:#}")?;
            let files = change::files_line(files, width().saturating_sub(indent.len()));
            Ok(writeln!(out, "{indent}{files}")?)
        }
    }
}

fn remark_text(remark: Remark) -> String {
    match remark {
        Remark::NoChangesYet => "No changes yet. Edit a file, or give your agent a prompt.".into(),
        Remark::More(count) => format!("{count} more; `whydid list --all` shows them."),
        Remark::NoMatch => "No change matches.".into(),
        Remark::MayBeMoreMatches => "There may be more; --all shows them.".into(),
    }
}
