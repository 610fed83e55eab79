//! `whydid gc`: shrinks the history, and drops old changes if asked.

use std::io::Write;

use anyhow::Result;
use jiff::{Span, SpanRelativeTo, ZonedDateTime};

use crate::app::gc::{self, GcPreview, GcView};
use crate::cli::ask;
use crate::cli::busy::busy;
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{note, warn};
use crate::cli::render::style::GOOD;
use crate::model::Time;
use crate::model::wording::{counted, size};

/// Shrink the history on disk, and drop old changes if asked
///
/// Alone it drops no change. With --older-than, milestones and branch tips can still be restored.
/// It needs little spare room, and can be stopped at any moment.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid gc\n  whydid gc --older-than 30d")]
pub struct Args {
    /// Drop the changes older than this, for good: 12h, 30d, 2w, 6mo
    #[arg(long, value_name = "AGE", value_parser = time_ago)]
    older_than: Option<Time>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        if let Some(time) = self.older_than {
            let preview = gc::preview(&app, &caller(), time)?;
            if preview.needs_consent() && !self.yes {
                confirm(preview)?;
            }
        }
        let result = busy("Collecting", || gc::apply(&app, self.older_than))?;
        if !result.finished {
            warn(
                "the disk is too full to finish, and nothing is harmed; free 100 MB and run this again",
            );
            if self.older_than.is_some() {
                warn("until then, what was dropped can still be read from the history's files");
            }
        }
        let mut out = context.output();
        if context.json {
            out.json(&result)?;
        } else {
            self.write_result(&mut out, &result)?;
        }
        out.finish()
    }

    fn write_result(&self, out: &mut impl Write, result: &GcView) -> Result<()> {
        if self.older_than.is_some() {
            writeln!(out, "Dropped {}.", counted(result.pruned_changes, "change"))?;
            if result.pruned_turns > 0 {
                writeln!(out, "Dropped the words of {}.", counted(result.pruned_turns, "turn"))?;
            }
        }
        if result.thinned_states > 0 {
            let states = counted(result.thinned_states, "state");
            writeln!(out, "Short of room, so {states} inside old changes were thinned out.")?;
        }
        let before = size(result.bytes_before);
        let after = size(result.store_bytes);
        writeln!(out, "{GOOD}The history takes {after}{GOOD:#}; it took {before}.")?;
        Ok(())
    }
}

/// Parses an age such as `30d`, and returns the time that long ago by the local calendar.
fn time_ago(text: &str) -> Result<Time, &'static str> {
    const USAGE: &str = "give a number and a unit, such as 12h, 30d, 2w or 6mo";
    let span: Span = text.parse().map_err(|_| USAGE)?;
    let now = ZonedDateTime::now();
    let age = span.abs().negate().to_duration(SpanRelativeTo::from(&now)).map_err(|_| USAGE)?;
    Ok(Time::from(now.timestamp()) - age.unsigned_abs())
}

/// Says what would be dropped, and fails unless the user agrees.
fn confirm(preview: GcPreview) -> Result<()> {
    let changes = counted(preview.changes, "change");
    note(format_args!("This drops {changes} for good, with their prompts."));
    if preview.idle_turns > 0 {
        let prompts = counted(preview.idle_turns, "prompt");
        note(format_args!("It also drops {prompts} that changed nothing."));
    }
    ask::confirm("Go ahead?")
}
