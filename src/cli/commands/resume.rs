use std::io::Write;

use anyhow::{Result, bail};

use crate::cli::ask::{self, Consent};
use crate::cli::busy::busy;
use crate::cli::render::plan;
use crate::cli::{Context, NeedsDecision};
use crate::engine::rewind::{self, Applied, Choice, UndoRequest};
use crate::engine::{query, record};
use crate::model::wording::counted;

/// Finish, or take back, an undo or restore that was cut short
///
/// A file that has been edited since is left alone either way.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid resume --finish --yes")]
pub struct Args {
    /// Write the files that it had not reached
    #[arg(long, group = "way")]
    finish: bool,
    /// Put back the files that it had written
    #[arg(long, group = "way")]
    take_back: bool,
    /// Leave every file as it is
    #[arg(long, group = "way")]
    dismiss: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open_quietly()?;
        crate::cli::context::warn_of_loss(engine.location());
        record::catch_up(&engine)?;
        let mut out = context.output();
        let Some(unfinished) = query::latest_unfinished(&engine.snapshot()?)? else {
            match context.json {
                true => out.json(&serde_json::json!({ "id": null, "files": [] }))?,
                false => writeln!(out, "Nothing is unfinished.")?,
            }
            return out.finish();
        };
        let (kind, left) =
            (unfinished.rest.operation.kind(), counted(unfinished.rest.steps.len(), "file"));
        let situation = format!("An earlier {kind} was cut short with {left} left to write.");
        let way = match (self.finish, self.take_back, self.dismiss) {
            (true, ..) => "finish",
            (_, true, _) => "take back",
            (.., true) => "dismiss",
            _ if ask::can_ask() => {
                ask::choose(&situation, &["quit", "finish", "take back", "dismiss"])?
            }
            _ => bail!(NeedsDecision(format!(
                "{situation}\nhint: add --finish, --take-back or --dismiss"
            ))),
        };

        let done = unfinished.done.filter(|_| way == "take back");
        let mut request =
            UndoRequest { changes: done.into_iter().collect(), ..UndoRequest::default() };
        let plan = match way {
            "quit" => return Err(ask::declined()),
            "finish" => rewind::plan_rest(&engine.snapshot()?, &unfinished)?,
            _ => {
                for overlap in rewind::plan_undo(&engine.snapshot()?, &request)?.overlaps {
                    crate::cli::output::warn(format_args!(
                        "{} is left alone: it has been edited since",
                        overlap.path
                    ));
                    request.choices.insert(overlap.path, Choice::Keep);
                }
                rewind::plan_undo(&engine.snapshot()?, &request)?.plan
            }
        };
        plan::warn_of_obstacles(&plan);
        if !context.json && (!self.consent.yes || self.consent.dry_run) {
            plan::preview(&mut out, &engine, &plan, self.consent.dry_run)?;
            out.flush()?;
        }
        let mut applied = Applied::default();
        if !self.consent.dry_run {
            if !plan.steps().is_empty() {
                self.consent.confirm("Go ahead?", &rewind::find_cautions(&engine, &[])?)?;
            }
            applied = match way {
                "finish" => {
                    busy("Writing", || rewind::finish_unfinished(&engine, &unfinished, &plan))?
                }
                _ => rewind::apply(&engine, &plan, |snapshot| {
                    Ok(rewind::plan_undo(snapshot, &request)?.plan)
                })?,
            };
            rewind::dismiss_unfinished(&engine, &unfinished)?;
        }
        plan::warn_of_outcome(&applied);
        match context.json {
            true => out.json(&plan::to_json(&plan, &applied))?,
            false if self.consent.dry_run => {}
            false => plan::report(&mut out, &format!("The {kind} is settled."), &plan, &applied)?,
        }
        out.finish()
    }
}
