use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::ask::{self, Consent};
use crate::cli::busy::busy;
use crate::cli::render::style::STRONG;
use crate::cli::render::{change, plan};
use crate::cli::{Context, NeedsDecision, numbers};
use crate::engine::{Applied, Engine, History, Plan, RestoreRequest};
use crate::model::StateId;
use crate::text::printable;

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
    consent: Consent,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        engine.getting_ready(self.consent.is_unpreviewed(), || self.restore(context, &engine))
    }

    fn restore(&self, context: &Context, engine: &Engine) -> Result<()> {
        let to = numbers::resolve_state(
            context,
            engine,
            &self.point,
            self.before,
            self.consent.is_unpreviewed(),
        )?;
        let only = context.paths(engine, &self.only)?;
        engine.catch_up()?;
        let line =
            engine.history()?.lines_of_work()?.into_iter().find(|(name, _)| *name == self.point);
        let request = RestoreRequest { to, only, line: line.map(|(name, _)| name) };
        let done = match &request.line {
            Some(line) if request.only.is_empty() => {
                format!("Back on {}, at {to}", printable(line))
            }
            _ => format!(
                "Restored {}to {to}",
                if request.only.is_empty() { "" } else { "those files " }
            ),
        };
        let journey =
            Journey { context, engine, consent: self.consent, to, verb: "Restore to", done };
        journey
            .make(|history| history.plan_restore(&request), |plan| engine.restore(&request, plan))
            .map(drop)
    }
}

/// Previews, asks about and reports going to a state.
pub struct Journey<'a> {
    pub context: &'a Context,
    pub engine: &'a Engine,
    pub consent: Consent,
    pub to: StateId,
    pub verb: &'a str,
    pub done: String,
}

impl Journey<'_> {
    pub fn make(
        &self,
        plan: impl Fn(&History) -> Result<Plan>,
        apply: impl Fn(&Plan) -> Result<Applied>,
    ) -> Result<Applied> {
        ask::until_steady(|| self.attempt(&plan(&self.engine.history()?)?, &apply))
    }

    fn attempt(&self, plan: &Plan, apply: impl Fn(&Plan) -> Result<Applied>) -> Result<Applied> {
        let Self { context, engine, consent, to, verb, done } = self;
        let mut out = context.output();
        if !context.json && !consent.is_unpreviewed() && !plan.is_empty() {
            let history = engine.history()?;
            writeln!(out, "{STRONG}{verb}{STRONG:#} {}\n", change::state(&history, *to)?)?;
            plan::preview(&mut out, &history, plan, consent.dry_run)?;
            out.flush()?;
        }
        plan::warn_of_obstacles(plan);
        let outcome = match consent.dry_run || plan.is_empty() {
            true => Ok(Applied::default()),
            false => consent
                .confirm("Go ahead?", &engine.cautions(&[*to])?)
                .and_then(|()| busy("Writing", || apply(plan))),
        };
        let applied = outcome.as_ref().ok().cloned().unwrap_or_default();
        plan::warn_of_rescues(&applied);
        if applied.change.is_some() {
            numbers::forget(engine);
        }
        if context.json && outcome.as_ref().err().is_none_or(|error| error.is::<NeedsDecision>()) {
            out.json(&plan::to_json(plan, &applied))?;
        } else if applied.change.is_some() {
            plan::report(&mut out, done, plan, &applied)?;
        } else if outcome.is_ok() && plan.is_empty() {
            writeln!(
                out,
                "Nothing to restore: the recorded files are already as they were at {to}."
            )?;
        }
        out.finish().and(outcome)
    }
}
