use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::restore::Journey;
use crate::cli::ask::Consent;
use crate::cli::busy::busy;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, numbers};
use crate::engine::project::Engine;
use crate::engine::{query, record, rewind};
use crate::model::StateId;
use crate::model::wording::{counted, printable};

/// Start a named line of work from a past state
///
/// The line you are on stays whole; `whydid restore NAME` switches between lines.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid fork 5 try-sqlite\n  whydid fork 5 --into ../before-refactor"
)]
pub struct Args {
    /// A change's number or id, a state, a milestone or a line of work
    point: String,
    /// What to call the new line
    #[arg(required_unless_present = "into")]
    name: Option<String>,
    /// Write the state to this new or empty folder instead, and leave the project alone
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// Start from just before the change, not just after it
    #[arg(long)]
    before: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let is_unpreviewed = self.consent.is_unpreviewed() && self.into.is_none();
        let from =
            numbers::resolve_state(context, &engine, &self.point, self.before, is_unpreviewed)?;
        if let Some(folder) = &self.into {
            return self.copy(context, &engine, from, folder);
        }
        record::catch_up(&engine)?;
        let (name, left) =
            (self.name.unwrap_or_default(), query::get_head(&engine.snapshot()?)?.line);
        let done = format!("Now on {}, from {from}", printable(&name));
        let journey = Journey {
            context,
            engine: &engine,
            consent: self.consent,
            to: from,
            only: &[],
            verb: "Fork from",
            done,
        };
        let applied = journey.make(
            |snapshot| rewind::plan_fork(snapshot, from, &name),
            |plan| rewind::apply_fork(&engine, from, &name, plan),
        )?;
        let mut out = context.output();
        if applied.change.is_some() && !context.json {
            let left = printable(&shell_words::quote(&left));
            writeln!(out, "To go back at any time: whydid restore {left}")?;
        }
        out.finish()
    }

    fn copy(
        &self,
        context: &Context,
        engine: &Engine,
        state: StateId,
        folder: &Path,
    ) -> Result<()> {
        let (verb, files) = match self.consent.dry_run {
            true => ("Would write", query::tree_at(&engine.snapshot()?, state)?.len()),
            false => (
                "Wrote",
                busy("Writing", || {
                    rewind::write_state(engine, state, &context.folder.join(folder))
                })?,
            ),
        };
        let (mut out, folder) = (context.output(), folder.to_string_lossy());
        match context.json {
            true => out.json(
                &json!({ "state": state.to_string(), "folder": folder, "file_count": files }),
            )?,
            false => writeln!(
                out,
                "{GOOD}{verb} {} of {state} to {}{GOOD:#}",
                counted(files, "file"),
                printable(&folder)
            )?,
        }
        out.finish()
    }
}
