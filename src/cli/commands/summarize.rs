//! `whydid summarize`: AI summaries on demand, and the process that writes them in the background.

use std::io::Write;

use anyhow::Result;

use crate::app::explain::{self, RequestView, SummaryOutcome, WhenBusy};
use crate::app::history::ChangeView;
use crate::app::{App, system};
use crate::cli::Exit;
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, note, warn};
use crate::cli::render::change;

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
            system::leave_terminal();
            let when_busy = if self.wait { WhenBusy::Wait } else { WhenBusy::Leave };
            return explain::summarize_in_background(&context.open_quietly()?, when_busy);
        }
        let app = context.open()?;
        let caller = caller();
        let mut out = context.output();
        if self.dry_run {
            match explain::summary_request(&app, &caller, self.change.as_deref())? {
                Some(request) => write_request(&mut out, context, &request)?,
                None => report_nothing_due(&app)?,
            }
        } else if let Some(name) = &self.change {
            write_change(&mut out, context, &app, &explain::summarize(&app, &caller, name)?)?;
        } else {
            summarize_backlog(&mut out, context, &app)?;
        }
        out.finish()
    }
}

/// Prints each summary as it is written. Exits with 1 if any failed.
fn summarize_backlog(out: &mut Output, context: &Context, app: &App) -> Result<()> {
    let totals = explain::summarize_backlog(app, &caller(), |outcome| {
        match outcome {
            SummaryOutcome::Written(change) => write_change(out, context, app, &change)?,
            SummaryOutcome::Failed(id, error) => warn(format_args!("no summary for {id}: {error}")),
        }
        Ok(out.flush()?)
    })?;
    if totals.tried == 0 {
        report_nothing_due(app)?;
    }
    if totals.failed > 0 {
        return Err(Exit(1).into());
    }
    Ok(())
}

/// Says that no summary is due, and what may be the reason.
fn report_nothing_due(app: &App) -> Result<()> {
    let status = explain::try_ai_status(app)?;
    note(format_args!("Nothing to summarise now. {}", status.description.unwrap_or_default()));
    for problem in &status.problems {
        warn(&problem.what);
    }
    Ok(())
}

fn write_change(out: &mut Output, context: &Context, app: &App, view: &ChangeView) -> Result<()> {
    if context.json {
        return out.json(view);
    }
    change::write_heading(out, view.number, &view.info, app.now())
}

fn write_request(out: &mut Output, context: &Context, request: &RequestView) -> Result<()> {
    if context.json {
        return out.json(request);
    }
    let RequestView { provider, instructions, schema, input } = request;
    writeln!(out, "To: {provider}\nInstructions: {instructions}\nAnswer's schema: {schema}\n")?;
    Ok(write!(out, "{input}")?)
}
