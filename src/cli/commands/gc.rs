use std::io::Write;

use anyhow::Result;
use jiff::{Span, SpanRelativeTo, ZonedDateTime};
use serde_json::json;

use crate::ai::{self, Explainer};
use crate::cli::busy::busy;
use crate::cli::output::{note, warn};
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::engine::maintenance;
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

fn time_ago(text: &str) -> Result<Time, String> {
    let now = ZonedDateTime::now();
    let age = text
        .parse::<Span>()
        .and_then(|age| age.abs().negate().to_duration(SpanRelativeTo::from(&now)));
    age.map(|age| Time::now() - age.unsigned_abs())
        .map_err(|_| "give a number and a unit, such as 12h, 30d, 2w or 6mo".into())
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        if let Some(time) = self.older_than {
            context.catch_up(&engine);
            let snapshot = engine.snapshot()?;
            let changes = maintenance::changes_before(&snapshot, time)?.len();
            let idle_turns = maintenance::idle_turns_before(&snapshot, time)?;
            drop(snapshot);
            if changes + idle_turns > 0 && !self.yes {
                let changes = counted(changes, "change");
                note(format_args!("This drops {changes} for good, with their prompts."));
                if idle_turns > 0 {
                    let prompts = counted(idle_turns, "prompt");
                    note(format_args!("It also drops {prompts} that changed nothing."));
                }
                ask::confirm("Go ahead?")?;
            }
        }
        let done =
            busy("Collecting", || ai::gc_with_errors(&Explainer::new(&engine), self.older_than))?;
        if done.lacked_room {
            warn(
                "the disk is too full to finish, and nothing is harmed; free 100 MB and run this again",
            );
            if self.older_than.is_some() {
                warn("until then, what was dropped can still be read from the history's files");
            }
        }
        let mut out = context.output();
        if context.json {
            out.json(&json!({
                "pruned_changes": done.pruned_changes,
                "pruned_turns": done.pruned_turns,
                "thinned_states": done.thinned_states,
                "bytes_before": done.bytes_before,
                "store_bytes": done.bytes_after,
                "finished": !done.lacked_room,
            }))?;
            return out.finish();
        }
        if self.older_than.is_some() {
            writeln!(out, "Dropped {}.", counted(done.pruned_changes, "change"))?;
            if done.pruned_turns > 0 {
                writeln!(out, "Dropped the words of {}.", counted(done.pruned_turns, "turn"))?;
            }
        }
        if done.thinned_states > 0 {
            let states = counted(done.thinned_states, "state");
            writeln!(out, "Short of room, so {states} inside old changes were thinned out.")?;
        }
        let (before, after) = (size(done.bytes_before), size(done.bytes_after));
        writeln!(out, "{GOOD}The history takes {after}{GOOD:#}; it took {before}.")?;
        out.finish()
    }
}
