use std::io::Write;

use anyhow::Result;
use bstr::ByteSlice;
use serde_json::json;

use crate::cli::filter::Filters;
use crate::cli::output::{note, width};
use crate::cli::render::style::{ADDED, DIM, REMOVED};
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::query::{self, Filter, Row};
use crate::model::wording::one_line;
use crate::text::Needle;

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
        let engine = context.open()?;
        context.catch_up(&engine);
        let snapshot = engine.snapshot()?;
        let (filter, needle) =
            (self.filters.resolve(context, &engine, &snapshot)?, Some(self.text.clone()));
        let filter = if self.code {
            Filter { code: needle, ..filter }
        } else {
            Filter { text: needle, ..filter }
        };
        let digits = query::change_count(&snapshot)?.to_string().len();
        let (mut out, mut shown) = (context.paged_output(), Vec::new());
        let room = width().saturating_sub(digits + 2);
        let count = self.count.unwrap_or(usize::MAX);
        for found in query::find_changes(&snapshot, &filter, count)?.take(count) {
            let (number, change) = found?;
            shown.push((number, change.id));
            let (lines, row) = (
                query::code_matches(&snapshot, &change, &filter)?,
                query::change_row(&snapshot, change)?,
            );
            if context.json {
                let mut line =
                    json::change(number, &row, &query::change_files(&snapshot, &row.change)?);
                let lines = lines.iter().map(|found| {
                    json::with_path(
                        &found.path,
                        json!({ "added": found.is_added, "text": found.text.to_str_lossy() }),
                    )
                });
                line["matches"] = lines.collect();
                out.json(&line)?;
                continue;
            }
            change::row(&mut out, &snapshot, &format!("{number:>digits$}"), &row)?;
            for found in lines.iter().take(SHOWN_LINES) {
                let (sign, style) = if found.is_added { ('+', ADDED) } else { ('-', REMOVED) };
                let text = around(
                    &self.text,
                    &found.text.to_str_lossy(),
                    room.saturating_sub(found.path.as_bytes().len() + 4),
                );
                writeln!(
                    out,
                    "{:digits$}  {DIM}{}:{DIM:#} {style}{sign} {text}{style:#}",
                    "", found.path
                )?;
            }
            if lines.len() > SHOWN_LINES {
                writeln!(
                    out,
                    "{:digits$}  {DIM}and {} more{DIM:#}",
                    "",
                    lines.len() - SHOWN_LINES
                )?;
            }
            if let Some(text) = hidden_match(&self.text, &row, room).filter(|_| !self.code) {
                writeln!(out, "{:digits$}  {DIM}found in:{DIM:#} {text}", "")?;
            }
        }
        match (context.json, shown.is_empty()) {
            (true, _) => {}
            (false, false) => numbers::remember(&engine, &shown),
            (false, true) if self.code => note("No change added or removed a line with that text."),
            (false, true) => note("No change mentions that. --code searches the changed lines."),
        }
        out.finish()
    }
}

/// The part of `text` with the match in it.
fn around(needle: &Needle, text: &str, room: usize) -> String {
    let (room, at) = (room.max(40), needle.position_in(text).unwrap_or(0));
    match at > room / 2 {
        true => {
            format!("…{}", one_line(&text[text.floor_char_boundary(at - room / 4)..], room - 1))
        }
        false => one_line(text, room),
    }
}

/// The match, where a row of a list has no room to show it.
fn hidden_match(needle: &Needle, row: &Row, room: usize) -> Option<String> {
    let summary = row.summary.as_ref();
    let shown =
        [Some(row.title.as_str()), row.reply(), summary.map(|summary| summary.summary.as_str())];
    let shown = shown.into_iter().flatten();
    if shown.clone().any(|text| needle.is_in(one_line(text, room.saturating_sub(40)))) {
        return None;
    }
    let rest =
        summary.into_iter().flat_map(|summary| summary.decisions.iter().chain([&summary.reason]));
    let text = shown.chain(rest.map(String::as_str)).find(|text| needle.is_in(text))?;
    Some(around(needle, text, room.saturating_sub(10)))
}
