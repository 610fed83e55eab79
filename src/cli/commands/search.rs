//! `whydid search`: prints the changes that mention some text, or whose code has it.

use std::io::Write;

use anyhow::Result;

use crate::app::history::search::{
    self, MatchedLine, Needle, SearchHit, SearchRequest, SearchScope,
};
use crate::app::history::{ChangeInfo, InitFiles};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::filter::Filters;
use crate::cli::output::{Output, note, width};
use crate::cli::render::change;
use crate::cli::render::style::{ADDED, DIM, REMOVED};
use crate::model::Time;
use crate::model::wording::one_line;

/// How many matching lines of code are shown for each change.
const SHOWN_LINES: usize = 5;

/// Find changes by their prompts, replies, summaries, paths or ids, or by their code
///
/// The text is taken literally, and case does not matter.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid search \"rate limit\"\n  whydid search --code maxRetries --agent claude --since 3d"
)]
pub struct Args {
    /// What to look for
    #[arg(value_parser = Needle::new)]
    text: Needle,
    /// Search the lines that each change added or removed instead
    #[arg(long)]
    code: bool,
    /// Stop after this many changes
    #[arg(short = 'n', long = "limit", value_name = "COUNT")]
    count: Option<usize>,
    /// Show every match, which is the default
    #[arg(long, hide = true, conflicts_with = "count")]
    all: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let request = SearchRequest {
            needle: self.text,
            scope: if self.code { SearchScope::Code } else { SearchScope::Descriptions },
            filter: self.filters.into_filter(context, &app)?,
            limit: self.count,
            init_files: if context.json { InitFiles::List } else { InitFiles::Omit },
        };
        let caller = caller();
        let caller = if context.json { caller.without_terminal() } else { caller };
        let search = search::search(&app, &caller, &request)?;
        let mut out = context.paged_output();
        if context.json {
            search.run(|hit| out.json(&hit))?;
            return out.finish();
        }

        let digits = search.total.to_string().len();
        let room = width().saturating_sub(digits + 2);
        let printer = HitPrinter { request: &request, digits, room, now: app.now() };
        if search.run(|hit| printer.write_hit(&mut out, &hit))? == 0 {
            note(match request.scope {
                SearchScope::Code => "No change added or removed a line with that text.",
                SearchScope::Descriptions => {
                    "No change mentions that. --code searches the changed lines."
                }
            });
        }
        out.finish()
    }
}

/// Holds what all the rows of one search share.
struct HitPrinter<'a> {
    request: &'a SearchRequest,
    /// The width of the column of numbers.
    digits: usize,
    /// The width that is left beside that column.
    room: usize,
    now: Time,
}

impl HitPrinter<'_> {
    /// Writes a change's row, and beneath it what matched.
    fn write_hit(&self, out: &mut Output, hit: &SearchHit) -> Result<()> {
        let digits = self.digits;
        let indent = " ".repeat(digits + 2);
        change::write_row(out, &format!("{:>digits$}", hit.change.number), &hit.change, self.now)?;
        for line in hit.matches.iter().take(SHOWN_LINES) {
            writeln!(out, "{indent}{}", self.matched_line(line))?;
        }
        if hit.matches.len() > SHOWN_LINES {
            writeln!(out, "{indent}{DIM}and {} more{DIM:#}", hit.matches.len() - SHOWN_LINES)?;
        }
        if self.request.scope == SearchScope::Descriptions
            && let Some(text) = self.hidden_match(&hit.change.info)
        {
            writeln!(out, "{indent}{DIM}found in:{DIM:#} {text}")?;
        }
        Ok(())
    }

    fn matched_line(&self, line: &MatchedLine) -> String {
        let sign = if line.is_added { '+' } else { '-' };
        let style = if line.is_added { ADDED } else { REMOVED };
        let room = self.room.saturating_sub(line.path.as_bytes().len() + 4);
        let text = self.excerpt(&line.text, room);
        format!("{DIM}{}:{DIM:#} {style}{sign} {text}{style:#}", line.path)
    }

    /// Returns the text around the match, if the change's row has no room to show it.
    fn hidden_match(&self, change: &ChangeInfo) -> Option<String> {
        let needle = &self.request.needle;
        let mut texts = vec![&change.title];
        texts.extend(&change.reply);
        texts.extend(change.summary.as_ref().map(|summary| &summary.summary));
        if texts.iter().any(|text| needle.is_in(one_line(text, self.room.saturating_sub(40)))) {
            return None;
        }
        if let Some(summary) = &change.summary {
            texts.extend(&summary.decisions);
            texts.push(&summary.reason);
        }
        let text = texts.into_iter().find(|text| needle.is_in(text))?;
        Some(self.excerpt(text, self.room.saturating_sub(10)))
    }

    /// Returns the part of `text` that has the match in it, on one line.
    fn excerpt(&self, text: &str, room: usize) -> String {
        let room = room.max(40);
        let position = self.request.needle.position_in(text).unwrap_or(0);
        if position <= room / 2 {
            return one_line(text, room);
        }
        let start = text.floor_char_boundary(position - room / 4);
        format!("…{}", one_line(&text[start..], room - 1))
    }
}
