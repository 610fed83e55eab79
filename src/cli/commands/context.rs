//! `whydid context`: the recent decisions, for the next agent.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::app::App;
use crate::app::explain::{self, EditedFiles};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{note, warn};
use crate::model::ProjectPath;
use crate::model::wording::{counted, printable};

/// Print the recent decisions, for an agent that is about to start
///
/// Lists the latest changes that still stand, with what was asked and what was done, and with
/// secrets redacted. Nothing is written into the project without --write.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid context\n  whydid context src/net\n  \
    whydid context --write src/net\n  whydid context --remove")]
pub struct Args {
    /// Only the decisions about this file or folder
    #[arg(conflicts_with_all = ["write", "remove"])]
    path: Option<PathBuf>,
    /// Save them once, without the prompts, as WHYDID_SUMMARY.md and as CONTEXT.md in each FOLDER
    #[arg(long, num_args = 0.., value_name = "FOLDER", conflicts_with = "remove")]
    write: Option<Vec<PathBuf>>,
    /// Take whydid's marked sections out of the project's files
    #[arg(long)]
    remove: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        if self.remove {
            remove(context, &app)
        } else if let Some(dirs) = &self.write {
            write(context, &app, dirs)
        } else {
            print(context, &app, self.path.as_deref())
        }
    }
}

/// Prints the decisions about the path that the user typed, or else about the whole project.
fn print(context: &Context, app: &App, typed_path: Option<&Path>) -> Result<()> {
    let path = match typed_path {
        Some(typed) => context.path(app, typed)?,
        None => ProjectPath::root(),
    };
    let found = explain::decisions(app, &caller(), &path)?;
    let mut out = context.output();
    if context.json {
        for decision in &found.decisions {
            out.json(decision)?;
        }
    } else {
        for line in found.markdown.lines() {
            writeln!(out, "{}", printable(line))?;
        }
    }
    out.finish()
}

fn write(context: &Context, app: &App, dirs: &[PathBuf]) -> Result<()> {
    let files = explain::write_context(app, &context.paths(app, dirs)?)?;
    report_edited(context, &files, "Wrote", "The saved decisions are up to date.")?;
    if !files.edited.is_empty() {
        note("Read them before you commit: they draw on the agents' replies.");
    }
    Ok(())
}

fn remove(context: &Context, app: &App) -> Result<()> {
    let files = explain::remove_context(app)?;
    let if_none = "No file has a section of whydid's.";
    report_edited(context, &files, "Took whydid's section out of", if_none)?;
    if files.has_instruction_file() {
        note("`whydid init --agents` puts back the instructions for agents.");
    }
    Ok(())
}

/// Prints each edited file after `action`, or `if_none` if there was nothing to do. Fails at the end
/// if any file could not be edited.
fn report_edited(
    context: &Context,
    files: &EditedFiles,
    action: &str,
    if_none: &str,
) -> Result<()> {
    for failure in &files.failures {
        warn(failure);
    }
    let mut out = context.output();
    if context.json {
        out.json(files)?;
    } else if files.edited.is_empty() && files.failures.is_empty() {
        writeln!(out, "{if_none}")?;
    } else {
        for path in &files.edited {
            writeln!(out, "{action} {path}")?;
        }
    }
    out.finish()?;
    let failures = files.failures.len();
    ensure!(failures == 0, "{} could not be changed", counted(failures, "file"));
    Ok(())
}
