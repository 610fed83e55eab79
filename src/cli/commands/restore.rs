use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::undo;
use crate::cli::ask::{self, Consent};
use crate::cli::busy::busy;
use crate::cli::output::warn;
use crate::cli::render::style::STRONG;
use crate::cli::render::{change, json, plan};
use crate::cli::{Context, NeedsDecision, numbers};
use crate::engine::project::Engine;
use crate::engine::rewind::{self, Applied, Caution, Plan, RestoreRequest};
use crate::engine::{query, record};
use crate::model::wording::{counted, printable};
use crate::model::{ChangeId, StateId};
use crate::store::Snapshot;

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
        self.restore(context, &engine)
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
        record::catch_up(engine)?;
        let line = query::list_branches(&engine.snapshot()?)?
            .into_iter()
            .find(|(name, _)| *name == self.point);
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
        let journey = Journey {
            context,
            engine,
            consent: self.consent,
            to,
            only: &self.only,
            verb: "Restore to",
            done,
        };
        journey
            .make(
                |snapshot| rewind::plan_restore(snapshot, &request),
                |plan| rewind::apply_restore(engine, &request, plan),
            )
            .map(drop)
    }
}

/// Previews, asks about and reports going to a state.
pub struct Journey<'a> {
    pub context: &'a Context,
    pub engine: &'a Engine,
    pub consent: Consent,
    pub to: StateId,
    /// The files and folders that it is limited to, as the user named them.
    pub only: &'a [PathBuf],
    pub verb: &'a str,
    pub done: String,
}

enum Answer {
    GoAhead,
    UndoPrompts,
}

impl Journey<'_> {
    pub fn make(
        &self,
        plan: impl Fn(&Snapshot) -> Result<Plan>,
        apply: impl Fn(&Plan) -> Result<Applied>,
    ) -> Result<Applied> {
        ask::until_steady(|| self.attempt(&plan(&self.engine.snapshot()?)?, &apply))
    }

    fn attempt(&self, plan: &Plan, apply: impl Fn(&Plan) -> Result<Applied>) -> Result<Applied> {
        let Self { context, engine, consent, to, verb, done, .. } = self;
        let mut out = context.output();
        if !context.json && !consent.is_unpreviewed() && !plan.is_empty() {
            let snapshot = engine.snapshot()?;
            writeln!(out, "{STRONG}{verb}{STRONG:#} {}\n", change::state(&snapshot, *to)?)?;
            plan::preview(&mut out, engine, plan, consent.dry_run)?;
            out.flush()?;
        }
        plan::warn_of_obstacles(plan);
        let cautions =
            if plan.is_empty() { Vec::new() } else { rewind::restore_cautions(engine, *to, plan)? };
        let prompts = cautions.iter().find_map(Caution::prompts_instead).unwrap_or_default();
        let outcome = if plan.is_empty() {
            Ok(Applied::default())
        } else if consent.dry_run {
            cautions.iter().for_each(warn);
            rewind::rehearse(engine, &engine.snapshot()?, plan)
        } else {
            match self.ask(&cautions, prompts) {
                Ok(Answer::GoAhead) => busy("Writing", || apply(plan)),
                Ok(Answer::UndoPrompts) => {
                    out.finish()?;
                    undo::Args::of(prompts, self.only, *consent).undo(context, engine)?;
                    return Ok(Applied::default());
                }
                Err(error) => Err(error),
            }
        };
        let applied = outcome.as_ref().ok().cloned().unwrap_or_default();
        plan::warn_of_outcome(&applied);
        if applied.change.is_some() {
            numbers::forget(engine);
        }
        if context.json && outcome.as_ref().err().is_none_or(|error| error.is::<NeedsDecision>()) {
            let mut line = plan::to_json(plan, &applied);
            line["undo_instead"] = json::ids(prompts).into();
            out.json(&line)?;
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

    /// Asks whether to go ahead, and offers to undo just the `prompts` instead, if there are any.
    fn ask(&self, cautions: &[Caution], prompts: &[ChangeId]) -> Result<Answer> {
        let is_forced = self.consent.yes && self.consent.force;
        if prompts.is_empty() || is_forced {
            return self.consent.confirm("Go ahead?", cautions).map(|()| Answer::GoAhead);
        }
        cautions.iter().for_each(warn);
        let since = counted(prompts.len(), "prompt");
        if !self.consent.may_ask() || self.context.json {
            let mut command = vec!["whydid".to_owned(), "undo".to_owned()];
            command.extend(json::ids(prompts));
            for path in self.only {
                command.extend(["--only".to_owned(), printable(&path.to_string_lossy())]);
            }
            bail!(NeedsDecision(format!(
                "nothing was written\n\
                 hint: to keep git's work and undo only the {since} since: {}\n\
                 hint: or add --yes --force to go ahead all the same",
                shell_words::join(command)
            )));
        }
        let question = format!("Go ahead, or keep git's work and undo only the {since} since?");
        match ask::choose(&question, &["no", "yes", "undo"])? {
            "yes" => Ok(Answer::GoAhead),
            "undo" => Ok(Answer::UndoPrompts),
            _ => Err(ask::declined()),
        }
    }
}
