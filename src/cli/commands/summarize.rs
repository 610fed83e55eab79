use std::io::Write;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::ai::{self, Explainer, Request, WhenBusy};
use crate::cli::output::{Output, note, warn};
use crate::cli::render::{change, json};
use crate::cli::{Context, Exit, numbers};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{Cause, ChangeId};

/// Have a model summarise a change now, or show exactly what would be sent
///
/// Summaries are normally written in the background. With no CHANGE, this writes those that are
/// waiting, and --dry-run shows the request for the latest change.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid summarize 1 --dry-run\n  whydid summarize 3")]
pub struct Args {
    /// A number or an id
    change: Option<String>,
    /// Print the request, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, hide = true, conflicts_with_all = ["change", "dry_run"])]
    background: bool,
    #[arg(long, hide = true, requires = "background")]
    wait: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.background {
            crate::platform::leave_terminal();
            let busy = if self.wait { WhenBusy::Wait } else { WhenBusy::Leave };
            return crate::daemon::summaries::run(&context.open_quietly()?.shared_engine(), busy);
        }
        let engine = context.open()?;
        let change =
            self.change.map(|name| numbers::resolve_change(&engine, &name, false)).transpose()?;
        context.catch_up(&engine);
        let (explainer, mut out) = (Explainer::new(&engine), context.output());
        let change = if self.dry_run && change.is_none() {
            query::nth_change(&engine.snapshot()?, 1)?
        } else {
            change
        };
        let Some(change) = change else { return work_off(context, &explainer, out) };
        ensure!(
            !matches!(change.cause, Cause::Init { .. }),
            "the first snapshot is never summarised"
        );
        if self.dry_run {
            write_request(&mut out, context, &ai::summary_request(&explainer, &change)?)?;
        } else {
            ai::summarize(&explainer, &change)?;
            write_summary(&mut out, context, &engine, change.id)?;
        }
        out.finish()
    }
}

fn work_off(context: &Context, explainer: &Explainer, mut out: Output) -> Result<()> {
    let (mut tried, mut has_failed) = (0, false);
    ai::work_off_backlog(explainer, WhenBusy::Wait, |id, outcome| {
        tried += 1;
        has_failed |= outcome.is_err();
        match outcome {
            Ok(_) => write_summary(&mut out, context, explainer.engine, id)?,
            Err(error) => warn(format_args!("no summary for {id}: {error:#}")),
        }
        Ok(out.flush()?)
    })?;
    if tried == 0 {
        let status = ai::ai_status(explainer)?;
        note(format_args!("Nothing to summarise now. {}", status.description));
        status.problems.iter().for_each(|problem| warn(&problem.what));
    }
    if has_failed { Err(Exit(1).into()) } else { out.finish() }
}

fn write_summary(out: &mut Output, context: &Context, engine: &Engine, id: ChangeId) -> Result<()> {
    let snapshot = engine.snapshot()?;
    let row = query::change_row(&snapshot, query::get_change(&snapshot, id)?)?;
    let number = query::number_of(&snapshot, &row.change)?;
    match context.json {
        true => {
            out.json(&json::change(number, &row, &query::change_files(&snapshot, &row.change)?))
        }
        false => change::heading(out, number, &row),
    }
}

fn write_request(out: &mut Output, context: &Context, request: &Request) -> Result<()> {
    let (provider, instructions, schema) =
        (request.provider(), request.instructions(), request.schema());
    if context.json {
        let input = request.input();
        return out.json(&json!({ "provider": provider, "instructions": instructions, "schema": schema, "input": input }));
    }
    writeln!(out, "To: {provider}\nInstructions: {instructions}\nAnswer's schema: {schema}\n")?;
    Ok(write!(out, "{}", request.input())?)
}
