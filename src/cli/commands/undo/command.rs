//! The arguments of `whydid undo`, and what it prints.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::questions;
use crate::app::rewind::{self, Choice, Operation, Preview, Rehearsal, Undo};
use crate::cli::caller::caller;
use crate::cli::output::Output;
use crate::cli::render::undo as render;
use crate::cli::workflow::{ConsentArgs, Presenter, Workflow};
use crate::cli::{Context, ask};
use crate::model::{Error, ErrorKind, Hint};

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
    #[arg(long, value_name = "FILE:N", value_parser = parse_hunk)]
    hunk: Vec<(PathBuf, usize)>,
    /// What to do where later work is in the way; of several, the first that applies
    #[arg(long, value_name = "CHOICE", value_delimiter = ',')]
    on_overlap: Vec<OnOverlap>,
    #[command(flatten)]
    consent: ConsentArgs,
}

/// The values of `--on-overlap`.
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

/// Parses `FILE:N` into the file and the hunk's number, counted from 0.
fn parse_hunk(text: &str) -> Result<(PathBuf, usize), &'static str> {
    const USAGE: &str = "give a file and a number from 1, such as src/app.py:2";
    let (path, number) = text.rsplit_once(':').ok_or(USAGE)?;
    match number.parse::<usize>() {
        Ok(number @ 1..) if !path.is_empty() => Ok((path.into(), number - 1)),
        _ => Err(USAGE),
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let targets = match self.session {
            Some(session) => rewind::Targets::Session(session),
            None => {
                let if_moved = self.consent.if_moved();
                rewind::resolve_targets(&app, &caller(), &self.changes, if_moved)?
            }
        };
        let mut undo = Undo {
            targets,
            only: context.paths(&app, &self.only)?,
            except: context.paths(&app, &self.except)?,
            on_overlap: self.on_overlap.iter().map(Choice::from).collect(),
            ..Undo::default()
        };
        for (path, hunk) in &self.hunk {
            undo.hunks.entry(context.path(&app, path)?).or_default().push(*hunk);
        }

        let workflow = Workflow { app: &app, args: self.consent, json: context.json };
        if self.patch {
            run_patch(context, workflow, undo)
        } else {
            run_undo(context, workflow, undo)
        }
    }
}

/// Previews an undo, asks about it, carries it out and reports.
pub fn run_undo(context: &Context, workflow: Workflow, undo: Undo) -> Result<()> {
    let preview = first_preview(workflow, undo, workflow.rehearsal())?;
    finish(context.output(), workflow, preview)
}

/// Does what [`run_undo`] does, once the user has picked the hunks.
fn run_patch(context: &Context, workflow: Workflow, undo: Undo) -> Result<()> {
    let whole = first_preview(workflow, undo, Rehearsal::Skip)?;
    if !ask::can_ask() || workflow.json {
        let message = "--patch asks on a terminal, so nothing was written";
        let hint = Hint::advice("scripts can pick with --hunk FILE:N");
        bail!(Error::new(ErrorKind::NeedsDecision, message).hint(hint));
    }
    let mut out = context.output();
    let picked = questions::pick_hunks(&mut out, workflow.app, &whole)?;
    let preview = rewind::revise(workflow.app, picked, workflow.rehearsal())?;
    finish(out, workflow, preview)
}

fn first_preview(workflow: Workflow, undo: Undo, rehearsal: Rehearsal) -> Result<Preview> {
    let preview = rewind::preview(workflow.app, Operation::Undo(undo), rehearsal)?;
    if let Some(undo) = preview.undo() {
        render::note_shared_changes(workflow.app, undo)?;
    }
    Ok(preview)
}

fn finish(mut out: Output, workflow: Workflow, preview: Preview) -> Result<()> {
    if workflow.args.is_unpreviewed() {
        out.ignore_closed_pipe();
    }
    let ending = workflow.run(&mut out, preview, &mut UndoPresenter { workflow })?;
    let result = ending.check();
    if workflow.json {
        ending.write_json(&mut out)?;
    } else if let Some(applied) = ending.written() {
        render::write_report(&mut out, workflow.app, applied)?;
    } else if result.is_ok()
        && ending.preview().is_empty()
        && let Some(undo) = ending.preview().undo()
    {
        render::write_nothing_to_undo(&mut out, undo)?;
    }
    result.and(out.finish())
}

/// Prints an undo's changes and overlaps before its diff, and asks what to do at each overlap.
struct UndoPresenter<'a> {
    workflow: Workflow<'a>,
}

impl Presenter for UndoPresenter<'_> {
    fn present(&mut self, out: &mut Output, mut preview: Preview) -> Result<Preview> {
        let Workflow { app, args, json } = self.workflow;
        if json {
            return Ok(preview);
        }
        if self.workflow.shows_preview()
            && let Some(undo) = preview.undo()
        {
            render::write_heading(out, app, undo)?;
        }

        // A choice can bring up new overlaps, as when a cascade runs into later work.
        let mut asked = Vec::new();
        while args.may_ask() && preview.undecided().next().is_some() {
            let mut operation = preview.operation().clone();
            for overlap in preview.undecided() {
                render::write_overlap(out, app, overlap)?;
                operation.choose(overlap.path.clone(), questions::choose_at_overlap(out, overlap)?);
                asked.push(overlap.path.clone());
            }
            preview = rewind::revise(app, operation, self.workflow.rehearsal())?;
        }

        if let Some(undo) = preview.undo() {
            for overlap in undo.overlaps.iter().filter(|overlap| !asked.contains(&overlap.path)) {
                render::write_overlap(out, app, overlap)?;
            }
            render::write_cascade(out, app, undo)?;
        }
        self.workflow.write_preview(out, &preview)?;
        Ok(preview)
    }
}
