mod questions;
mod targets;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::cli::ask::{self, Consent};
use crate::cli::busy::busy;
use crate::cli::output::{Output, warn};
use crate::cli::render::{plan, undo as render};
use crate::cli::{Context, NeedsDecision, numbers};
use crate::engine::project::Engine;
use crate::engine::record;
use crate::engine::rewind::{self, Applied, Choice, Dependent, UndoPlan, UndoRequest};
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;

/// Take changes out, and keep everything since
///
/// Shows a preview and asks. The present is recorded first, so the undo can be undone in turn. Where
/// later work changed the same lines, you choose for each file how to go on.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid undo 3\n  whydid undo 3 5 7..9\n  \
    whydid undo 3 --only src/app.py --yes\n  whydid undo 3 --yes --on-overlap partial")]
pub struct Args {
    /// Numbers, ids, or ranges such as 3..5 that include both ends [default: the latest]
    #[arg(value_name = "CHANGES")]
    changes: Vec<String>,
    /// Undo all of an agent session's own edits
    #[arg(long, value_name = "ID", conflicts_with = "changes")]
    session: Option<String>,
    /// Undo only these files or folders
    #[arg(long, num_args = 1.., value_name = "PATHS")]
    only: Vec<PathBuf>,
    /// Leave out these files or folders
    #[arg(long, num_args = 1.., value_name = "PATHS")]
    except: Vec<PathBuf>,
    /// Pick the hunks to undo, one by one
    #[arg(short, long, conflicts_with_all = ["yes", "hunk"])]
    patch: bool,
    /// Undo only this hunk of a file, counted from 1 as `whydid diff` shows them; may be repeated
    #[arg(long, value_name = "FILE:N", value_parser = targets::parse_hunk)]
    hunk: Vec<(PathBuf, usize)>,
    /// What to do where later work is in the way; of several, the first that applies
    #[arg(long, value_name = "CHOICE", value_delimiter = ',')]
    on_overlap: Vec<OnOverlap>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OnOverlap {
    /// Leave the file as it is, and undo the rest
    Keep,
    /// Undo the hunks that are free, and leave the blocked ones
    Partial,
    /// Also undo the later changes that are in the way
    Cascade,
    /// Put the file back as it was, without its later edits
    Whole,
    /// Take the proposed result, where there is one
    Accept,
}

impl From<&OnOverlap> for Choice {
    fn from(flag: &OnOverlap) -> Self {
        match flag {
            OnOverlap::Keep => Self::Keep,
            OnOverlap::Partial => Self::Partial,
            OnOverlap::Cascade => Self::Cascade,
            OnOverlap::Whole => Self::Whole,
            OnOverlap::Accept => Self::Proposal,
        }
    }
}

impl Args {
    /// Returns the arguments of `whydid undo CHANGES --only PATHS`.
    pub fn of(changes: &[ChangeId], only: &[PathBuf], consent: Consent) -> Self {
        Self {
            changes: changes.iter().map(ToString::to_string).collect(),
            session: None,
            only: only.to_vec(),
            except: Vec::new(),
            patch: false,
            hunk: Vec::new(),
            on_overlap: Vec::new(),
            consent,
        }
    }

    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        self.undo(context, &engine)
    }

    pub fn undo(&self, context: &Context, engine: &Engine) -> Result<()> {
        let named = targets::resolve(engine, &self.changes, self.consent.is_unpreviewed())?;
        let mut request = UndoRequest {
            only: context.paths(engine, &self.only)?,
            except: context.paths(engine, &self.except)?,
            otherwise: self.on_overlap.iter().map(Choice::from).collect(),
            ..UndoRequest::default()
        };
        for (path, hunk) in &self.hunk {
            request.hunks.entry(context.path(engine, path)?).or_default().push(*hunk);
        }
        record::catch_up(engine)?;
        let changes = targets::changes(&engine.snapshot()?, &named, self.session.as_deref())?;
        request.changes = changes.iter().map(|change| change.id).collect();
        let mut out = context.output();
        out.outlive_reader(self.consent.is_unpreviewed());
        if self.patch {
            ensure!(
                ask::can_ask() && !context.json,
                NeedsDecision("--patch asks on a terminal, so nothing was written\nhint: scripts can pick with --hunk FILE:N".into())
            );
            questions::pick_hunks(&mut out, engine, &mut request)?;
        }
        let outcome = ask::until_steady(|| {
            self.attempt(context, engine, &changes, request.clone(), &mut out)
        });
        outcome.and(out.finish())
    }

    fn attempt(
        &self,
        context: &Context,
        engine: &Engine,
        changes: &[Change],
        mut request: UndoRequest,
        out: &mut Output,
    ) -> Result<()> {
        let mut undo = rewind::plan_undo(&engine.snapshot()?, &request)?;
        let is_previewed = !context.json && !self.consent.is_unpreviewed();
        if is_previewed {
            render::heading(out, &engine.snapshot()?, changes, &undo)?;
        }
        let mut asked = Vec::new();
        while self.consent.may_ask() && !context.json && undo.undecided().next().is_some() {
            for overlap in undo.undecided() {
                render::overlap(out, &engine.snapshot()?, overlap)?;
                let choice = questions::settle(out, overlap)?;
                request.choices.insert(overlap.path.clone(), choice);
                asked.push(overlap.path.clone());
            }
            undo = rewind::plan_undo(&engine.snapshot()?, &request)?;
        }
        let snapshot = engine.snapshot()?;
        if !context.json {
            for overlap in undo.overlaps.iter().filter(|overlap| !asked.contains(&overlap.path)) {
                render::overlap(out, &snapshot, overlap)?;
            }
            render::cascade(out, &snapshot, &undo)?;
        }
        if is_previewed {
            plan::preview(out, engine, &undo.plan, self.consent.dry_run)?;
        }
        out.flush()?;
        let dependents = warn_of_effects(snapshot, &undo);
        let outcome = self.carry_out(engine, changes, &request, &undo);
        let applied = outcome.as_ref().ok().cloned().unwrap_or_default();
        plan::warn_of_outcome(&applied);
        if context.json && outcome.as_ref().err().is_none_or(|error| error.is::<NeedsDecision>()) {
            out.json(&render::to_json(&undo, &dependents, &applied))?;
        } else if outcome.is_ok() {
            render::report(out, &engine.snapshot()?, changes, &undo, &applied)?;
        }
        outcome.map(drop)
    }

    fn carry_out(
        &self,
        engine: &Engine,
        changes: &[Change],
        request: &UndoRequest,
        undo: &UndoPlan,
    ) -> Result<Applied> {
        if let Some(overlap) = undo.undecided().next() {
            let ways: Vec<_> = overlap.choices().iter().map(Choice::name).collect();
            bail!(NeedsDecision(format!(
                "later work is in the way in {}; nothing was written\n\
                 hint: run this on a terminal without --yes to choose, or add --on-overlap with one of: {}",
                overlap.path,
                ways.join(", ")
            )));
        }
        if undo.plan.is_empty() {
            return Ok(Applied::default());
        }
        if self.consent.dry_run {
            return rewind::rehearse(engine, &engine.snapshot()?, &undo.plan);
        }
        let states: Vec<_> = changes.iter().map(Change::last_state).collect();
        let question =
            if changes.len() + undo.cascaded.len() > 1 { "Undo them?" } else { "Undo it?" };
        self.consent.confirm(question, &rewind::find_cautions(engine, &states)?)?;
        let applied = busy("Undoing", || rewind::apply_undo(engine, request, undo))?;
        numbers::forget(engine);
        Ok(applied)
    }
}

/// The warnings are a courtesy: a history too damaged to give them may still allow the undo.
fn warn_of_effects(snapshot: Snapshot, undo: &UndoPlan) -> Vec<Dependent> {
    let found = rewind::find_dependents(&snapshot, undo);
    let dependents = found.as_ref().cloned().unwrap_or_default();
    if let Err(error) = render::warnings(&snapshot, undo, &dependents).and(found) {
        warn(format_args!("cannot tell whether later work needs this change: {error:#}"));
    }
    dependents
}
