use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::cli::Context;
use crate::cli::ask::Consent;
use crate::cli::busy::busy;
use crate::cli::output::{note, warn};
use crate::cli::render::plan;
use crate::cli::render::style::GOOD;
use crate::daemon::process;
use crate::engine::project::{self, Engine};
use crate::engine::rewind::{self, Applied};
use crate::engine::{query, record};
use crate::model::wording::{counted, printable};

/// Bring back the history, or the whole project, after it was deleted
///
/// whydid keeps a spare of the history outside the project, so it survives `git clean -fdx`,
/// `git stash --all` and `rm -rf`. No file that is in the project now is overwritten.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid recover\n  whydid recover ~/code/shop --files")]
pub struct Args {
    /// The project's folder, which need not exist any more [default: the current one]
    #[arg(value_name = "DIR")]
    project: Option<PathBuf>,
    /// Also bring back the files that were deleted with it
    #[arg(long)]
    files: bool,
    /// Do not preview or ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let folder = context.folder.join(self.project.unwrap_or_default());
        let location = project::find_lost(&folder, &context.user)?;
        let engine = Engine::open(&location.root, context.user.clone())?;
        let was_lost = put_back(&engine)?;
        record::catch_up(&engine)?;
        if let Err(error) = process::revive(&location) {
            warn(format_args!("{error:#}"));
        }

        let (mut out, root) = (context.output(), printable(&location.root.to_string_lossy()));
        out.outlive_reader(self.yes);
        let changes = counted(query::change_count(&engine.snapshot()?)?, "change");
        match (context.json, was_lost) {
            (true, _) => {}
            (_, true) => writeln!(out, "{GOOD}The history is back{GOOD:#} in {root}: {changes}.")?,
            (_, false) => writeln!(out, "The history of {root} is in its place: {changes}.")?,
        }
        let mut plan = rewind::plan_recovery(&engine.snapshot()?)?;
        let (missing, mut applied) = (plan.steps().len(), Applied::default());
        if !self.files {
            plan.intent.steps.clear();
            if was_lost && missing > 0 && !context.json {
                let files = counted(missing, "file");
                writeln!(out, "{files} went with it: `whydid recover --files` brings them back.")?;
            }
        } else if missing > 0 {
            plan::warn_of_obstacles(&plan);
            if !self.yes && !context.json {
                plan::preview(&mut out, &engine, &plan, false)?;
            }
            out.flush()?;
            let consent = Consent { yes: self.yes, dry_run: false, force: false };
            consent.confirm("Bring these files back?", &[])?;
            applied = busy("Writing", || rewind::recover_files(&engine, &plan))?;
            if !context.json {
                let done = format!("Brought back {}.", counted(missing, "file"));
                plan::report(&mut out, &done, &plan, &applied)?;
            }
        } else if !context.json {
            writeln!(out, "No recorded file went missing with it.")?;
        }
        if context.json {
            let mut line = plan::to_json(&plan, &applied);
            (line["root"], line["recovered"]) = (json!(root), json!(was_lost));
            out.json(&line)?;
        }
        if std::env::current_dir().is_err() {
            note("Your shell is still in the deleted folder: `cd` to the project again.");
        }
        out.finish()
    }
}

/// Returns whether the history had been lost.
pub fn put_back(engine: &Engine) -> Result<bool> {
    let outcome = project::put_back(engine)?;
    if let Some(place) = outcome.set_aside {
        warn(format_args!(
            "the .whydid that was here holds history of its own, and is kept in {}",
            place.display()
        ));
    }
    Ok(outcome.was_lost)
}
