use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use crate::bisect::{self, Culprit, Fix, Outcome, Part, Request};
use crate::cli::ask::Consent;
use crate::cli::output::Output;
use crate::cli::render::bisect_progress::Display;
use crate::cli::render::{bisect_report, json, plan};
use crate::cli::test_args::{TestArgs, interruptible};
use crate::cli::{Context, Exit, NeedsDecision, numbers};
use crate::engine::project::Engine;
use crate::engine::rewind::{self, Applied};
use crate::engine::{query, record};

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
        let engine = context.open()?;
        let good =
            self.good.as_ref().map(|text| numbers::resolve(&engine, text, false)).transpose()?;
        let request = Request {
            good: good.map(|point| point.state()),
            with: context.paths(&engine, &self.with)?,
            test: self.test.request(context, &engine)?,
            temp: std::env::temp_dir(),
            use_sandbox: !self.no_sandbox,
        };
        let (mut out, cancel) = (context.output(), &request.test.cancel);
        let mut display =
            Display::new(&engine, &request, context.json.then_some(&mut out), self.verbose);
        let report = interruptible(cancel, || {
            let report = bisect::bisect(&engine, &request, &mut |progress| display.show(progress));
            match display.finish() {
                Err(error) if self.fix => {
                    bail!("cannot print the runs, so nothing was undone: {error}")
                }
                shown => shown.and(report),
            }
        })?;

        let folder = context.path(&engine, &context.folder)?;
        if !context.json {
            let written = bisect_report::write(&mut out, &engine.snapshot()?, &report, &folder)
                .and_then(|()| Ok(out.flush()?));
            match written {
                // A closed pipe must not pass for a fix that was made.
                Err(error) if self.fix => {
                    bail!("cannot print the report, so nothing was undone: {error}")
                }
                written => written?,
            }
        }
        let fixed = match &report.outcome {
            Outcome::Culprit(culprit) if self.fix => self.fix(context, &engine, culprit, &mut out),
            Outcome::Culprit(_) | Outcome::PresentPasses => Ok(Applied::default()),
            _ => Err(Exit(1).into()),
        };
        if context.json {
            let mut line = bisect_report::to_json(&engine.snapshot()?, &report, &folder)?;
            line["undone_by"] =
                json!(json::id(fixed.as_ref().ok().and_then(|applied| applied.change)));
            out.json(&line)?;
        }
        fixed.and(out.finish())
    }

    fn fix(
        &self,
        context: &Context,
        engine: &Engine,
        culprit: &Culprit,
        out: &mut Output,
    ) -> Result<Applied> {
        let Fix::Passes { parts } = &culprit.fix else {
            bail!(NeedsDecision(
                "no undo was seen to make the tests pass, so nothing was written".into()
            ));
        };
        record::catch_up(engine)?;
        let (request, snapshot) = (Part::undo(culprit.change, parts), engine.snapshot()?);
        let (undo, made_at) = (
            rewind::plan_undo(&snapshot, &request)?,
            query::get_change(&snapshot, culprit.change)?.last_state(),
        );
        if let Some(overlap) = undo.undecided().next() {
            bail!(NeedsDecision(format!(
                "{} can no longer be undone cleanly, so nothing was written\nhint: `whydid undo {}` offers the ways on",
                overlap.path, culprit.change
            )));
        }
        let consent = Consent { yes: self.test.yes, dry_run: false, force: self.force };
        if consent.may_ask() && !context.json {
            writeln!(out)?;
            plan::preview(out, engine, &undo.plan, false)?;
            out.flush()?;
        }
        drop(snapshot);
        consent.confirm("Undo it?", &rewind::find_cautions(engine, &[made_at])?)?;
        let applied = rewind::apply_undo(engine, &request, &undo)?;
        numbers::forget(engine);
        plan::warn_of_outcome(&applied);
        if !context.json {
            let part = if parts.is_empty() { "" } else { "that part of " };
            plan::report(out, &format!("Undid {part}{}", culprit.change), &undo.plan, &applied)?;
        }
        Ok(applied)
    }
}
