//! `whydid recover`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::app::rewind::{self, Operation, Preview, PutBack, RecoveryReport, Rehearsal};
use crate::cli::Context;
use crate::cli::caller::caller;
use crate::cli::output::{Output, note};
use crate::cli::render::plan;
use crate::cli::render::style::GOOD;
use crate::cli::workflow::{ConsentArgs, DiffPresenter, Ending, Workflow};
use crate::model::wording::{counted, printable};

/// Bring back the history, or the whole project, after it was deleted
///
/// whydid keeps a spare of the history outside the project, so it survives `git clean -fdx`,
/// `git stash --all` and `rm -rf`. No file that is in the project now is overwritten.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid recover\n  whydid recover ~/code/shop --files")]
pub struct Args {
    /// The project's folder, which need not exist any more [default: the current one]
    #[arg(value_name = "DIR")]
    project: Option<PathBuf>,
    /// Also bring back the files that were deleted with it
    #[arg(long)]
    files: bool,
    /// Do not preview or ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let dir = context.dir.join(self.project.clone().unwrap_or_default());
        let app = rewind::open_lost(&dir, &context.user)?;
        let caller = caller();
        let history = rewind::put_back(&app, &caller)?;
        let change_count = rewind::restart_recording(&app, &caller)?;

        let mut out = context.output();
        if self.yes {
            out.ignore_closed_pipe();
        }
        if !context.json {
            let root = printable(&app.root().to_string_lossy());
            let changes = counted(change_count, "change");
            if history.was_lost {
                writeln!(out, "{GOOD}The history is back{GOOD:#} in {root}: {changes}.")?;
            } else {
                writeln!(out, "The history of {root} is in its place: {changes}.")?;
            }
        }

        let args = ConsentArgs { yes: self.yes, dry_run: false, force: false };
        let workflow = Workflow { app: &app, args, json: context.json };
        let rehearsal = if self.files { workflow.rehearsal() } else { Rehearsal::Skip };
        let preview = rewind::preview(&app, Operation::RecoverFiles, rehearsal)?;
        if self.files && !preview.is_empty() {
            recover_files(&mut out, workflow, &history, preview)?;
        } else if context.json {
            out.json(&RecoveryReport::without_files(&app, &history, &preview))?;
        } else if self.files {
            writeln!(out, "No recorded file went missing with it.")?;
        } else if history.was_lost && !preview.is_empty() {
            let files = counted(preview.files().len(), "file");
            writeln!(out, "{files} went with it: `whydid recover --files` brings them back.")?;
        }

        if std::env::current_dir().is_err() {
            note("Your shell is still in the deleted folder: `cd` to the project again.");
        }
        out.finish()
    }
}

fn recover_files(
    out: &mut Output,
    workflow: Workflow,
    history: &PutBack,
    preview: Preview,
) -> Result<()> {
    let ending = workflow.run(out, preview, &mut DiffPresenter(workflow))?;
    let Ending::Applied(applied) = &ending else { return ending.check() };
    if workflow.json {
        return out.json(&RecoveryReport::with_files(workflow.app, history, applied));
    }
    let headline = format!("Brought back {}.", counted(applied.files().len(), "file"));
    plan::write_report(out, &headline, applied)
}
