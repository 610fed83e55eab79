//! `whydid fork`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::restore::GoToState;
use crate::app::App;
use crate::app::history::{IfMoved, Side};
use crate::app::rewind::{self, Destination, Operation};
use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::caller::caller;
use crate::cli::render::style::GOOD;
use crate::cli::workflow::{ConsentArgs, Workflow};
use crate::model::StateId;
use crate::model::wording::{counted, printable};

/// Start a named line of work from a past state
///
/// The line you are on stays whole; `whydid restore NAME` switches between lines.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid fork 5 try-sqlite\n  whydid fork 5 --into ../before-refactor"
)]
pub struct Args {
    /// A change's number or id, a state, a milestone or a line of work
    point: String,
    /// What to call the new line
    #[arg(required_unless_present = "into")]
    name: Option<String>,
    /// Write the state to this new or empty folder instead, and leave the project alone
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// Start from just before the change, not just after it
    #[arg(long)]
    before: bool,
    #[command(flatten)]
    consent: ConsentArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let destination = Destination {
            name: &self.point,
            side: if self.before { Side::Before } else { Side::After },
            // A copy elsewhere overwrites nothing, so the wrong row would do no harm.
            if_moved: if self.into.is_some() {
                IfMoved::UseShownRow
            } else {
                self.consent.if_moved()
            },
        };
        let from = destination.resolve(&app, &caller())?;
        if let Some(dir) = &self.into {
            return self.copy(context, &app, from, dir);
        }

        let name = self.name.unwrap_or_default();
        let command = GoToState {
            workflow: Workflow { app: &app, args: self.consent, json: context.json },
            state: from,
            only: &[],
            heading: "Fork from",
            done: format!("Now on {}, from {from}", printable(&name)),
        };
        command.run(context, Operation::Fork { from, name })
    }

    /// Carries out `--into`.
    fn copy(&self, context: &Context, app: &App, state: StateId, dir: &Path) -> Result<()> {
        let copy = if self.consent.dry_run {
            rewind::preview_copy(app, state, dir)?
        } else {
            busy("Writing", || rewind::copy_state(app, state, &context.dir, dir))?
        };
        let mut out = context.output();
        if context.json {
            out.json(&copy)?;
        } else {
            let verb = if self.consent.dry_run { "Would write" } else { "Wrote" };
            let files = counted(copy.file_count, "file");
            writeln!(out, "{GOOD}{verb} {files} of {state} to {}{GOOD:#}", printable(&copy.dir))?;
        }
        out.finish()
    }
}
