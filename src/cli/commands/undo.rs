use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use serde_json::json;

use crate::cli::ask::{self, Consent};
use crate::cli::output::{Output, note};
use crate::cli::render::style::{DIM, ID, WARNING};
use crate::cli::render::{change, json, plan};
use crate::cli::{Context, NeedsDecision, numbers};
use crate::engine::{
    Applied, Choice, Engine, History, Overlap, PlanChanged, UndoPlan, UndoRequest,
};
use crate::model::{Change, ChangeId};
use crate::text::{one_line, printable};

/// Take one change out, and keep everything since
///
/// Shows a preview and asks. The present is recorded first, so the undo can be undone in turn.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid undo 3\n  whydid undo 3 --only src/app.py --yes")]
pub struct Args {
    /// The change's number or id [default: the latest]
    change: Option<String>,
    /// Undo only these files or folders
    #[arg(long, num_args = 1.., value_name = "PATHS")]
    only: Vec<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let is_unpreviewed = self.consent.yes && !self.consent.dry_run;
        let named = self
            .change
            .as_ref()
            .map(|text| numbers::resolve_change(&engine, text, is_unpreviewed))
            .transpose()?;
        let only = context.paths(&engine, &self.only)?;
        engine.catch_up()?;
        let change = match named {
            Some(named) => engine.history()?.change(named.id)?,
            None => engine.history()?.resolve_change("1")?,
        };
        let mut request = UndoRequest { changes: vec![change.id], only, ..UndoRequest::default() };
        let mut out = context.output();
        // A plan that changes under the lock is made again, and shown again unless --yes waived that.
        for _ in 0..3 {
            match self.attempt(context, &engine, &change, &mut request, &mut out) {
                Err(error) if error.is::<PlanChanged>() => {
                    note("The project changed meanwhile; planning again.");
                    request.choices.clear();
                }
                result => return result.and(out.finish()),
            }
        }
        bail!(
            "the files keep changing, so nothing was written\nhint: wait for the writer to finish, then try again"
        )
    }

    fn attempt(
        &self,
        context: &Context,
        engine: &Engine,
        change: &Change,
        request: &mut UndoRequest,
        out: &mut Output,
    ) -> Result<()> {
        let mut undo = engine.history()?.plan_undo(request)?;
        let is_previewed = !context.json && (!self.consent.yes || self.consent.dry_run);
        if is_previewed {
            write_heading(out, &engine.history()?, change, &undo)?;
        }
        for overlap in undo.overlaps.iter().filter(|_| !context.json) {
            write_overlap(out, &engine.history()?, overlap)?;
            if self.consent.may_ask() {
                out.flush()?;
                request.choices.insert(overlap.path.clone(), ask_choice(overlap)?);
            }
        }
        if !request.choices.is_empty() {
            undo = engine.history()?.plan_undo(request)?;
        }
        if is_previewed {
            plan::preview(out, &engine.history()?, &undo.plan, self.consent.dry_run)?;
        }
        out.flush()?;

        let outcome = self.carry_out(engine, change, request, &undo);
        let applied = outcome.as_ref().ok().cloned().unwrap_or_default();
        plan::warn_of_rescues(&applied);
        if context.json && outcome.as_ref().err().is_none_or(|error| error.is::<NeedsDecision>()) {
            let mut line = plan::to_json(&undo.plan, &applied);
            let overlap = |overlap: &Overlap| {
                json::with_path(&overlap.path, json!({ "blockers": json::ids(&overlap.blockers) }))
            };
            line["overlaps"] = undo.overlaps.iter().map(overlap).collect();
            out.json(&line)?;
        } else if applied.change.is_some() {
            let title = one_line(&engine.history()?.title(change)?, 100);
            plan::report(out, &format!("Undid {}: {title}", change.id), &undo.plan, &applied)?;
        } else if outcome.is_ok() && undo.plan.steps().is_empty() {
            let why = if undo.overlaps.is_empty() {
                "its edits are no longer there"
            } else {
                "its files are kept as they are"
            };
            writeln!(out, "Nothing to undo in {}: {why}.", change.id)?;
        }
        outcome.map(drop)
    }

    fn carry_out(
        &self,
        engine: &Engine,
        change: &Change,
        request: &UndoRequest,
        undo: &UndoPlan,
    ) -> Result<Applied> {
        if let Some(overlap) = undo.undecided().next() {
            bail!(NeedsDecision(format!(
                "later work overlaps this change in {}; nothing was written\n\
                 hint: run `whydid undo {}` on a terminal to choose what to do, or name its other files with --only",
                overlap.path, change.id
            )));
        }
        if self.consent.dry_run || undo.plan.steps().is_empty() && undo.plan.intent.graft.is_none()
        {
            return Ok(Applied::default());
        }
        self.consent.confirm("Undo it?", &engine.cautions(&[change.last_state()])?)?;
        let applied = engine.undo(request, undo)?;
        numbers::forget(engine);
        Ok(applied)
    }
}

fn write_heading(
    out: &mut Output,
    history: &History,
    change: &Change,
    undo: &UndoPlan,
) -> Result<()> {
    let number = history.number_of(change)?;
    change::heading(out, number, &history.row(change.clone())?)?;
    let undone = change.cause.undone();
    if !undone.is_empty() {
        writeln!(out, "This is a redo: it brings back what that undo took out.")?;
        let is_next = |older: &Change| older.cause.kind() == "edit" && !undone.contains(&older.id);
        for older in history.changes()?.skip(number) {
            let older = older?;
            if is_next(&older) && history.undone_by(&older)?.is_none() {
                writeln!(
                    out,
                    "To go further back instead: whydid undo {}",
                    describe(history, older.id)?
                )?;
                break;
            }
        }
    }
    let inferred: Vec<_> = undo.files.iter().filter(|file| file.inferred).collect();
    if !inferred.is_empty() {
        writeln!(out, "Tied to this prompt only by their timing (leave any out with --only):")?;
        inferred.iter().try_for_each(|file| writeln!(out, "  {}", file.path))?;
    }
    Ok(writeln!(out)?)
}

fn describe(history: &History, id: ChangeId) -> Result<String> {
    Ok(format!("{ID}{id}{ID:#}  {}", one_line(&history.title(&history.change(id)?)?, 80)))
}

fn write_overlap(out: &mut Output, history: &History, overlap: &Overlap) -> Result<()> {
    write!(out, "{WARNING}Overlap in {}:{WARNING:#} ", overlap.path)?;
    match &overlap.obstacle {
        Some(obstacle) => writeln!(out, "{obstacle}")?,
        None => writeln!(out, "it was changed again by")?,
    }
    for id in &overlap.blockers {
        writeln!(out, "  {}", describe(history, *id)?)?;
    }
    for conflict in overlap.conflicts.iter().take(5) {
        for (number, line) in (conflict.now.start + 1..).zip(conflict.current.lines()).take(6) {
            writeln!(out, "  {DIM}{number:>5} │{DIM:#} {}", printable(&line.to_str_lossy()))?;
        }
    }
    Ok(())
}

fn ask_choice(overlap: &Overlap) -> Result<Choice> {
    let answer = match overlap.obstacle {
        Some(_) => ask::choose("Keep this file as it is, and undo the rest?", &["quit", "keep"])?,
        None => ask::choose(
            "Keep this file as it is, or put it back whole and lose its later edits?",
            &["quit", "keep", "whole"],
        )?,
    };
    match answer {
        "keep" => Ok(Choice::Keep),
        "whole" => Ok(Choice::Whole),
        _ => Err(ask::declined()),
    }
}
