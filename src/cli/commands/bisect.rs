//! `whydid bisect`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::app::App;
use crate::app::bisect::{self, BisectReport, BisectRequest, CulpritView};
use crate::app::rewind::{self, Preview, Rehearsal};
use crate::cli::caller::caller;
use crate::cli::output::Output;
use crate::cli::render::bisect_progress::{ProgressPrinter, TestOutput};
use crate::cli::render::plan::{self, DiffLength};
use crate::cli::render::{bisect_report, undo};
use crate::cli::test_args::{TestArgs, interruptible};
use crate::cli::workflow::{ConsentArgs, Presenter, Workflow};
use crate::cli::{Context, Exit};
use crate::model::{ChangeId, Error, ErrorKind, Hint};

/// Find the change that broke the tests, and prove the undo that mends them
///
/// Runs the command on past states in a scratch copy, not on your files. Exit 0 is a pass,
/// 125 skips a state, and anything else is a failure. It then narrows the change down to files and
/// hunks, and tries their undo on a copy of today's files.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid bisect\n  whydid bisect \"make check\" --good 40\n  \
    whydid bisect --with tests/test_new.py -- pytest tests/test_new.py"
)]
pub struct Args {
    #[command(flatten)]
    test: TestArgs,
    /// A change at which the tests passed: its number, its id or a milestone
    #[arg(long, value_name = "N")]
    good: Option<String>,
    /// Lay today's copy of this file or folder over every past state; may be repeated
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Run the undo, if it was seen to make the tests pass
    #[arg(long)]
    fix: bool,
    /// With --fix and --yes, go ahead even while an agent is working, or on another git branch
    #[arg(long, requires = "fix")]
    force: bool,
    /// Let the command write anywhere, for tests that need sudo, a snap or a sandbox of their own
    #[arg(long)]
    no_sandbox: bool,
    /// Show each run's output as it comes
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let request = self.request(context, &app)?;
        let mut out = context.output();
        let mut report = self.search(context, &app, &request, &mut out)?;
        if !context.json {
            let printed =
                bisect_report::write(&mut out, &app, &report).and_then(|()| Ok(out.flush()?));
            self.check_printed("report", printed)?;
        }

        let mut result = Ok(());
        match &report.culprit {
            Some(culprit) if self.fix => match self.undo(context, &app, culprit, &mut out) {
                Ok(undone_by) => report.undone_by = undone_by,
                Err(error) => result = Err(error),
            },
            None if !report.present_passes => result = Err(Exit(1).into()),
            _ => {}
        }
        if context.json {
            out.json(&report)?;
        }
        result.and(out.finish())
    }

    fn request(&self, context: &Context, app: &App) -> Result<BisectRequest> {
        let good = match &self.good {
            Some(name) => Some(bisect::resolve_good(app, &caller(), name)?.state),
            None => None,
        };
        Ok(BisectRequest {
            good,
            with: context.paths(app, &self.with)?,
            test: self.test.request(context, app)?,
            temp_dir: std::env::temp_dir(),
            use_sandbox: !self.no_sandbox,
        })
    }

    /// Runs the bisect, and prints each run as it ends.
    fn search(
        &self,
        context: &Context,
        app: &App,
        request: &BisectRequest,
        out: &mut Output,
    ) -> Result<BisectReport> {
        let current_dir = context.path(app, &context.dir)?;
        let json_out = if context.json { Some(out) } else { None };
        let test_output = if self.verbose { TestOutput::Shown } else { TestOutput::Hidden };
        let mut printer = ProgressPrinter::new(app, request, json_out, test_output);
        interruptible(&request.test.cancel, || {
            let report =
                bisect::bisect(app, request, &current_dir, &mut |progress| printer.print(progress));
            self.check_printed("runs", printer.finish())?;
            report
        })
    }

    /// Passes on a failure to print `what`. A closed pipe ends a command with exit code 0, which
    /// with `--fix` would pass for an undo that was made, so there it becomes another error.
    fn check_printed(&self, what: &str, printed: Result<()>) -> Result<()> {
        match printed {
            Err(error) if self.fix => {
                bail!("cannot print the {what}, so nothing was undone: {error}")
            }
            printed => printed,
        }
    }

    /// Carries out `--fix`, and returns the change that records the undo.
    fn undo(
        &self,
        context: &Context,
        app: &App,
        culprit: &CulpritView,
        out: &mut Output,
    ) -> Result<Option<ChangeId>> {
        let args = ConsentArgs { yes: self.test.yes, dry_run: false, force: self.force };
        let workflow = Workflow { app, args, json: context.json };
        // The report has shown the hunks, so the diff is worth printing only before a question.
        let shows_diff = args.may_ask() && !context.json;
        let rehearsal = if shows_diff { Rehearsal::Run } else { Rehearsal::Skip };
        let preview = rewind::preview(app, culprit.proven_undo()?, rehearsal)?;
        let mut presenter = FixPresenter { app, culprit: culprit.change, shows_diff };
        let ending = workflow.run(out, preview, &mut presenter)?;
        ending.check()?;

        let Some(applied) = ending.written() else {
            if !context.json
                && let Some(details) = ending.preview().undo()
            {
                undo::write_nothing_to_undo(out, details)?;
            }
            return Ok(None);
        };
        if !context.json {
            let is_partial = applied.extent().is_some_and(|extent| extent.is_partial);
            let part = if is_partial { "that part of " } else { "" };
            plan::write_report(out, &format!("Undid {part}{}", culprit.change), applied)?;
        }
        Ok(applied.change())
    }
}

/// Presents the undo of `--fix`. It offers no choice at an overlap, since the result would not be
/// the one that was tested.
struct FixPresenter<'a> {
    app: &'a App,
    culprit: ChangeId,
    shows_diff: bool,
}

impl Presenter for FixPresenter<'_> {
    fn present(&mut self, out: &mut Output, preview: Preview) -> Result<Preview> {
        if let Some(overlap) = preview.undecided().next() {
            let message =
                format!("{} can no longer be undone cleanly, so nothing was written", overlap.path);
            let hint = Hint::run(format!("whydid undo {}", self.culprit), "offers the ways on");
            bail!(Error::new(ErrorKind::NeedsDecision, message).hint(hint));
        }
        if self.shows_diff {
            writeln!(out)?;
            plan::write_preview(out, self.app, &preview, DiffLength::Short)?;
        }
        Ok(preview)
    }
}
