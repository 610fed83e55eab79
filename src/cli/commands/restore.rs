//! `whydid restore`, and what `whydid fork` shares with it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::undo::run_undo;
use crate::app::history::Side;
use crate::app::rewind::{self, Consent, Destination, Operation, Preview, Undo};
use crate::cli::caller::caller;
use crate::cli::output::Output;
use crate::cli::render::style::STRONG;
use crate::cli::render::{change, plan};
use crate::cli::workflow::{self, ConsentArgs, Ending, Presenter, Workflow};
use crate::cli::{Context, ask};
use crate::model::wording::{counted, printable};
use crate::model::{ChangeId, Error, ErrorKind, Hint, StateId};

/// Put the project, or some files, back exactly as they were
///
/// Unlike undo, this keeps nothing that came later. The present is recorded first and stays in the
/// timeline, so the restore can be undone.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid restore 5\n  whydid restore 5 --before --only src\n  whydid restore main"
)]
pub struct Args {
    /// A change's number or id, a state, a milestone, or a line of work to return to
    point: String,
    /// Restore only these files or folders
    #[arg(long, num_args = 1.., value_name = "PATHS")]
    only: Vec<PathBuf>,
    /// Go to just before the change, not just after it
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
            if_moved: self.consent.if_moved(),
        };
        let mut request = destination.restore_request(&app, &caller())?;
        request.only = context.paths(&app, &self.only)?;

        let state = request.to;
        let done = if !request.only.is_empty() {
            format!("Restored those files to {state}")
        } else if let Some(branch) = &request.branch {
            format!("Back on {}, at {state}", printable(branch))
        } else {
            format!("Restored to {state}")
        };
        let workflow = Workflow { app: &app, args: self.consent, json: context.json };
        let command = GoToState { workflow, state, only: &self.only, heading: "Restore to", done };
        command.run(context, Operation::Restore(request))
    }
}

/// Holds how a restore or a fork is shown and reported.
pub struct GoToState<'a> {
    pub workflow: Workflow<'a>,
    pub state: StateId,
    /// The files and directories that it is limited to, as the user named them.
    pub only: &'a [PathBuf],
    /// The words before the state at the top of the preview.
    pub heading: &'a str,
    /// The first line of the report.
    pub done: String,
}

impl GoToState<'_> {
    /// Previews the operation, asks about it, carries it out and reports. Where it would take out
    /// git's work, the user may choose to undo only the prompts instead.
    pub fn run(&self, context: &Context, operation: Operation) -> Result<()> {
        let workflow = self.workflow;
        let preview = rewind::preview(workflow.app, operation, workflow.rehearsal())?;
        let mut out = context.output();
        let mut presenter = StatePresenter { command: self, wants_undo_instead: false };
        let ending = workflow.run(&mut out, preview, &mut presenter)?;
        let prompts = ending.preview().undo_instead();

        if presenter.wants_undo_instead {
            out.finish()?;
            let only = context.paths(workflow.app, self.only)?;
            return run_undo(context, workflow, Undo { only, ..Undo::of(prompts.to_vec()) });
        }
        self.write_ending(&mut out, &ending)?;
        out.finish()?;
        if matches!(ending, Ending::Stopped(..)) && !prompts.is_empty() {
            bail!(self.git_work_error(prompts));
        }
        ending.check()
    }

    fn write_ending(&self, out: &mut Output, ending: &Ending) -> Result<()> {
        let preview = ending.preview();
        if self.workflow.json {
            ending.write_json(out)?;
        } else if let Some(applied) = ending.written() {
            plan::write_report(out, &self.done, applied)?;
            if let Operation::Fork { .. } = preview.operation() {
                let branch = printable(&shell_words::quote(preview.branch()));
                writeln!(out, "To go back at any time: whydid restore {branch}")?;
            }
        } else if preview.is_empty() {
            let reason = "the recorded files are already as they were";
            writeln!(out, "Nothing to restore: {reason} at {}.", self.state)?;
        }
        Ok(())
    }

    /// Returns the error that names both ways on: to undo only the `prompts`, or to force it.
    fn git_work_error(&self, prompts: &[ChangeId]) -> Error {
        let mut args = vec!["whydid".to_owned(), "undo".to_owned()];
        args.extend(prompts.iter().map(ToString::to_string));
        for path in self.only {
            args.extend(["--only".to_owned(), printable(&path.to_string_lossy())]);
        }
        let undo_instead = format!(
            "to keep git's work and undo only the {} since: {}",
            counted(prompts.len(), "prompt"),
            shell_words::join(args)
        );
        Error::new(ErrorKind::NeedsDecision, "nothing was written")
            .hint(Hint::advice(undo_instead))
            .hint(Hint::advice("or add --yes --force to go ahead all the same"))
    }
}

/// Prints the state before the diff, and offers to undo the prompts where git's work is at stake.
struct StatePresenter<'a> {
    command: &'a GoToState<'a>,
    wants_undo_instead: bool,
}

#[derive(Clone, Copy)]
enum Answer {
    No,
    Yes,
    UndoInstead,
}

impl Presenter for StatePresenter<'_> {
    fn present(&mut self, out: &mut Output, preview: Preview) -> Result<Preview> {
        let GoToState { workflow, state, heading, .. } = *self.command;
        if !workflow.shows_preview() || preview.is_empty() {
            return Ok(preview);
        }
        let state = rewind::describe_state(workflow.app, state)?;
        let state = change::state_line(&state, workflow.app.now());
        writeln!(out, "{STRONG}{heading}{STRONG:#} {state}\n")?;
        workflow.write_preview(out, &preview)?;
        Ok(preview)
    }

    fn ask(&mut self, preview: &Preview) -> Result<Consent> {
        if preview.undo_instead().is_empty() {
            return workflow::confirm(preview);
        }
        if self.command.workflow.json {
            return Ok(Consent::Absent);
        }
        let prompts = counted(preview.undo_instead().len(), "prompt");
        let question = format!("Go ahead, or keep git's work and undo only the {prompts} since?");
        let answers = [("no", Answer::No), ("yes", Answer::Yes), ("undo", Answer::UndoInstead)];
        match ask::choose_value(&question, &answers)? {
            Answer::No => Err(ask::declined()),
            Answer::Yes => Ok(Consent::Confirmed),
            Answer::UndoInstead => {
                self.wants_undo_instead = true;
                Ok(Consent::Absent)
            }
        }
    }
}
