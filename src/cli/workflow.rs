//! Takes an operation from its preview to its end, for every command that writes the project's files.

use std::io::Write;

use anyhow::{Result, bail};

use super::ask;
use super::busy::busy;
use super::output::{Output, note};
use super::render::plan::{self, DiffLength};
use crate::app::App;
use crate::app::history::IfMoved;
use crate::app::rewind::{self, Applied, Choice, Consent, Decision, Outcome, Preview, Rehearsal};
use crate::cli::caller::caller;
use crate::model::{Error, ErrorKind, Hint};

/// An operation whose preview goes stale this many times is given up.
const MOST_ATTEMPTS: usize = 3;

/// The flags of every command that writes the project's files.
#[derive(clap::Args, Clone, Copy)]
pub struct ConsentArgs {
    /// Do not preview or ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show what would be done, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// With --yes, go ahead even while an agent is working, on another git branch, or over a pull or merge
    #[arg(long)]
    pub force: bool,
}

impl ConsentArgs {
    /// Returns whether the command may put questions to the user.
    pub fn may_ask(self) -> bool {
        !self.yes && !self.dry_run && ask::can_ask()
    }

    /// Returns whether the command writes without showing a preview.
    pub fn is_unpreviewed(self) -> bool {
        self.yes && !self.dry_run
    }

    /// Returns what to do with a number that has moved: only a preview can show which row it means.
    pub fn if_moved(self) -> IfMoved {
        if self.is_unpreviewed() { IfMoved::Refuse } else { IfMoved::UseShownRow }
    }

    /// Returns the consent that the flags give before any question.
    fn consent(self) -> Consent {
        if !self.yes {
            Consent::Absent
        } else if self.force {
            Consent::Forced
        } else {
            Consent::UnlessCautioned
        }
    }
}

/// Holds what a command needs to take an operation through the workflow.
#[derive(Clone, Copy)]
pub struct Workflow<'a> {
    pub app: &'a App,
    pub args: ConsentArgs,
    pub json: bool,
}

/// The part of the workflow in which commands differ.
pub trait Presenter {
    /// Prints a preview, and returns it as revised by any answers that the user gives on the way.
    fn present(&mut self, out: &mut Output, preview: Preview) -> Result<Preview>;

    /// Asks on the terminal whether to go ahead.
    fn ask(&mut self, preview: &Preview) -> Result<Consent> {
        confirm(preview)
    }
}

/// Says how an operation ended, unless it failed or the user declined.
pub enum Ending {
    /// It was carried out, or there was nothing to do.
    Applied(Box<Applied>),
    /// It was only previewed, as the user asked.
    DryRun(Box<Preview>),
    /// Nothing was written, for want of a decision.
    Stopped(Box<Preview>, Decision),
}

impl Workflow<'_> {
    /// Returns whether the preview is printed as text.
    pub fn shows_preview(self) -> bool {
        !self.json && !self.args.is_unpreviewed()
    }

    /// Returns whether the preview needs a rehearsal, which it does if anybody will read it.
    pub fn rehearsal(self) -> Rehearsal {
        if self.shows_preview() || self.args.dry_run { Rehearsal::Run } else { Rehearsal::Skip }
    }

    /// Prints the diff and the files of a preview, unless the flags ask for none.
    pub fn write_preview(self, out: &mut Output, preview: &Preview) -> Result<()> {
        if !self.shows_preview() {
            return Ok(());
        }
        let length = if self.args.dry_run { DiffLength::Whole } else { DiffLength::Short };
        plan::write_preview(out, self.app, preview, length)
    }

    /// Presents a preview with its warnings, gets consent, and applies it. A preview that has gone
    /// stale is replaced, and presented again.
    pub fn run(
        self,
        out: &mut Output,
        mut preview: Preview,
        presenter: &mut impl Presenter,
    ) -> Result<Ending> {
        for _ in 0..MOST_ATTEMPTS {
            preview = presenter.present(out, preview)?;
            out.flush()?;
            plan::print_warnings(&preview);

            let is_decided = preview.undecided().next().is_none();
            if self.args.dry_run && is_decided {
                return Ok(Ending::DryRun(Box::new(preview)));
            } else if self.args.dry_run {
                return Ok(Ending::Stopped(Box::new(preview), Decision::Overlap));
            }
            let consent = if self.args.may_ask() && is_decided && preview.needs_consent() {
                presenter.ask(&preview)?
            } else {
                self.args.consent()
            };

            let doing = if preview.undo().is_some() { "Undoing" } else { "Writing" };
            match busy(doing, || rewind::apply(self.app, preview, consent))? {
                Outcome::Applied(applied) => {
                    applied.forget_shown_numbers(self.app, &caller());
                    for warning in applied.warnings() {
                        plan::print_warning(&warning);
                    }
                    return Ok(Ending::Applied(applied));
                }
                Outcome::NeedsDecision(preview, decision) => {
                    return Ok(Ending::Stopped(preview, decision));
                }
                Outcome::Stale(new_preview) => {
                    note("The project changed meanwhile; planning again.");
                    preview = *new_preview;
                }
            }
        }
        bail!(
            Error::new(ErrorKind::Busy, "the files keep changing, so nothing was written")
                .hint(Hint::advice("wait for the writer to finish, then try again"))
        )
    }
}

/// Prints just the diff and the files of a preview.
pub struct DiffPresenter<'a>(pub Workflow<'a>);

impl Presenter for DiffPresenter<'_> {
    fn present(&mut self, out: &mut Output, preview: Preview) -> Result<Preview> {
        let Self(workflow) = self;
        workflow.write_preview(out, &preview)?;
        Ok(preview)
    }
}

/// Asks the yes-or-no question that fits an operation, and fails unless the answer is yes.
pub fn confirm(preview: &Preview) -> Result<Consent> {
    let question = match (preview.operation(), preview.undo()) {
        (_, Some(undo)) if undo.extent.change_count > 1 => "Undo them?",
        (_, Some(_)) => "Undo it?",
        (rewind::Operation::RecoverFiles, _) => "Bring these files back?",
        _ => "Go ahead?",
    };
    ask::confirm(question)?;
    Ok(Consent::Confirmed)
}

impl Ending {
    /// Returns the last preview of the operation.
    pub fn preview(&self) -> &Preview {
        match self {
            Self::Applied(applied) => &applied.preview,
            Self::DryRun(preview) | Self::Stopped(preview, _) => preview,
        }
    }

    /// Returns what was written, if the operation has made a change.
    pub fn written(&self) -> Option<&Applied> {
        match self {
            Self::Applied(applied) if applied.change().is_some() => Some(applied),
            _ => None,
        }
    }

    /// Writes the operation's one line of JSON.
    pub fn write_json(&self, out: &mut Output) -> Result<()> {
        match self {
            Self::Applied(applied) => out.json(applied),
            Self::DryRun(preview) | Self::Stopped(preview, _) => out.json(preview),
        }
    }

    /// Fails if the operation stopped for a decision, and says which flag makes that.
    pub fn check(&self) -> Result<()> {
        let Self::Stopped(preview, decision) = self else { return Ok(()) };
        bail!(match (decision, preview.undecided().next()) {
            (Decision::Overlap, Some(overlap)) => {
                let choices: Vec<_> = overlap.choices().iter().map(Choice::name).collect();
                let message =
                    format!("later work is in the way in {}; nothing was written", overlap.path);
                Error::new(ErrorKind::NeedsDecision, message).hint(Hint::advice(format!(
                    "run this on a terminal without --yes to choose, or add --on-overlap with one of: {}",
                    choices.join(", ")
                )))
            }
            (Decision::Warnings, _) => Error::new(ErrorKind::NeedsDecision, "nothing was written")
                .hint(Hint::advice("add --force to go ahead all the same")),
            _ => ask::no_terminal(),
        })
    }
}
