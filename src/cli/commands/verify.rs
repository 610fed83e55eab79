use std::io::Write;

use anyhow::{Result, bail};
use serde_json::json;

use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::context::warn_of_loss;
use crate::cli::output::Output;
use crate::cli::render::json;
use crate::cli::render::style::{DIM, ERROR, GOOD, ID};
use crate::engine::maintenance::{self, Damage, Verdict};
use crate::engine::query;
use crate::model::wording::{counted, one_line, printable};
use crate::store::Snapshot;

const LISTED_PROBLEMS: usize = 50;

/// Check that the whole history can be read back
///
/// Checks every stored version against its hash and every link between records, and names the
/// changes that any damage affects. Exits 1 if there is damage.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid verify\n  whydid verify --repair")]
pub struct Args {
    /// Rebuild the index from the packs, and heal versions that the project's files still hold
    #[arg(long)]
    repair: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open_quietly()?;
        warn_of_loss(engine.location());
        let mut verdict = busy("Checking", || maintenance::verify(&engine))?;
        let found = verdict.problems();
        if self.repair {
            busy("Repairing", || maintenance::repair(&engine))?;
            verdict = busy("Checking", || maintenance::verify(&engine))?;
        }
        let (mut out, repaired) = (context.output(), found.saturating_sub(verdict.problems()));
        if context.json {
            let damage = |damage: &Damage| {
                json!({
                    "paths": damage.paths.iter().map(json::path).collect::<Vec<_>>(),
                    "changes": damage.changes.iter().map(ToString::to_string).collect::<Vec<_>>(),
                    "cause": damage.cause,
                })
            };
            out.json(&json!({
                "ok": verdict.problems() == 0,
                "states": verdict.states,
                "contents": verdict.contents,
                "damaged": verdict.damaged.iter().map(damage).collect::<Vec<_>>(),
                "broken_links": verdict.broken_links,
                "repaired": repaired,
            }))?;
        } else {
            if repaired > 0 {
                writeln!(out, "{GOOD}Repaired{GOOD:#} {}.", counted(repaired, "problem"))?;
            }
            write_verdict(&mut out, &engine.snapshot()?, &verdict)?;
        }
        out.finish()?;
        let hint = match self.repair {
            true => {
                "no copy of these is left; the rest of the history works, and recording goes on"
            }
            false => "`whydid verify --repair` mends what can be mended",
        };
        match verdict.problems() {
            0 => Ok(()),
            count => bail!("the history is damaged in {}\nhint: {hint}", counted(count, "place")),
        }
    }
}

fn write_verdict(out: &mut Output, snapshot: &Snapshot, verdict: &Verdict) -> Result<()> {
    for damage in verdict.damaged.iter().take(LISTED_PROBLEMS) {
        let paths: Vec<_> = damage.paths.iter().map(ToString::to_string).collect();
        writeln!(
            out,
            "{ERROR}Damaged:{ERROR:#} a version of {}",
            one_line(&paths.join(", "), 200)
        )?;
        writeln!(out, "  {DIM}{}{DIM:#}", printable(&damage.cause))?;
        for id in &damage.changes {
            let title = query::get_change(snapshot, *id)
                .and_then(|change| query::change_title(snapshot, &change));
            writeln!(
                out,
                "  affects {ID}{id}{ID:#}  {}",
                one_line(&title.unwrap_or_default(), 80)
            )?;
        }
    }
    for problem in verdict.broken_links.iter().take(LISTED_PROBLEMS) {
        writeln!(out, "{ERROR}Broken:{ERROR:#} {}", printable(problem))?;
    }
    if verdict.damaged.len().max(verdict.broken_links.len()) > LISTED_PROBLEMS {
        writeln!(out, "There is more, which `whydid verify --json` lists.")?;
    }
    if verdict.problems() == 0 {
        let (states, contents) =
            (counted(verdict.states, "state"), counted(verdict.contents, "file version"));
        writeln!(out, "{GOOD}The history is sound:{GOOD:#} {states} and {contents} read back.")?;
    }
    Ok(())
}
