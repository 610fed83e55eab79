//! `whydid resume`.

use std::io::Write;

use anyhow::{Result, bail};

use crate::app::json::NoChange;
use crate::app::rewind::{self, Interrupted, Operation, Resolution};
use crate::cli::caller::caller;
use crate::cli::render::plan;
use crate::cli::workflow::{ConsentArgs, DiffPresenter, Ending, Workflow};
use crate::cli::{Context, ask};
use crate::model::wording::counted;
use crate::model::{Error, ErrorKind, Hint};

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
    consent: ConsentArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open_quietly()?;
        let mut out = context.output();
        let Some(interrupted) = rewind::find_interrupted(&app, &caller())? else {
            if context.json {
                out.json(&NoChange::default())?;
            } else {
                writeln!(out, "Nothing is unfinished.")?;
            }
            return out.finish();
        };
        let kind = interrupted.kind();
        let resolution = self.resolution(&interrupted)?;

        let workflow = Workflow { app: &app, args: self.consent, json: context.json };
        let operation = Operation::Resume { interrupted, resolution };
        let preview = rewind::preview(&app, operation, workflow.rehearsal())?;
        let ending = workflow.run(&mut out, preview, &mut DiffPresenter(workflow))?;
        ending.check()?;
        if context.json {
            ending.write_json(&mut out)?;
        } else if let Ending::Applied(applied) = &ending {
            plan::write_report(&mut out, &format!("The {kind} is settled."), applied)?;
        }
        out.finish()
    }

    /// Returns how to settle the operation: as a flag says, or else as the user answers.
    fn resolution(&self, interrupted: &Interrupted) -> Result<Resolution> {
        if self.finish {
            return Ok(Resolution::Finish);
        } else if self.take_back {
            return Ok(Resolution::TakeBack);
        } else if self.dismiss {
            return Ok(Resolution::Dismiss);
        }
        let situation = format!(
            "An earlier {} was cut short with {} left to write.",
            interrupted.kind(),
            counted(interrupted.files_left(), "file")
        );
        if !ask::can_ask() {
            let hint = Hint::advice("add --finish, --take-back or --dismiss");
            bail!(Error::new(ErrorKind::NeedsDecision, situation).hint(hint));
        }
        let answers = [
            ("quit", None),
            ("finish", Some(Resolution::Finish)),
            ("take back", Some(Resolution::TakeBack)),
            ("dismiss", Some(Resolution::Dismiss)),
        ];
        ask::choose_value(&situation, &answers)?.ok_or_else(ask::declined)
    }
}
