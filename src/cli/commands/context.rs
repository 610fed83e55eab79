use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::context::is_or_was;
use crate::cli::output::{note, warn};
use crate::cli::render::json;
use crate::engine::record::is_notes_file;
use crate::model::ProjectPath;
use crate::model::wording::{counted, printable};
use crate::reports::{self, Decision, Prompts, Written, markdown};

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
        let engine = context.open()?;
        let explainer = Explainer::new(&engine);
        if self.remove {
            return report_removed(context, reports::remove_context(&explainer)?);
        }
        if let Some(folders) = &self.write {
            let folders = context.paths(&engine, folders)?;
            return report_written(context, reports::write_context(&explainer, &folders)?);
        }

        context.catch_up(&engine);
        let mut path = ProjectPath::root();
        if let Some(given) = &self.path {
            path = context.path(&engine, given)?;
        }
        let decisions = reports::recent_decisions(&explainer, &path, Prompts::Shown)?;
        if let Some(given) = &self.path {
            ensure!(
                !decisions.is_empty() || is_or_was(&engine, &context.folder.join(given)),
                "{path} is neither in the project nor in its history\nhint: paths are relative to the current folder"
            );
        }
        let mut out = context.output();
        if context.json {
            for decision in &decisions {
                out.json(&to_json(decision))?;
            }
        } else {
            for line in markdown(&path, &decisions).lines() {
                writeln!(out, "{}", printable(line))?;
            }
        }
        out.finish()
    }
}

fn report_written(context: &Context, written: Written) -> Result<()> {
    let edited = report(context, written, "Wrote", "The saved decisions are up to date.")?;
    if !edited.is_empty() {
        note("Read them before you commit: they draw on the agents' replies.");
    }
    Ok(())
}

fn report_removed(context: &Context, written: Written) -> Result<()> {
    let nothing = "No file has a section of whydid's.";
    let edited = report(context, written, "Took whydid's section out of", nothing)?;
    if !edited.iter().all(is_notes_file) {
        note("`whydid init --agents` puts back the instructions for agents.");
    }
    Ok(())
}

/// Names the files that were edited, and returns them. Fails at the end if any could not be.
fn report(
    context: &Context,
    written: Written,
    done: &str,
    nothing: &str,
) -> Result<Vec<ProjectPath>> {
    let mut edited = Vec::new();
    let mut failures = 0;
    for outcome in written {
        match outcome {
            Ok(path) => edited.push(path),
            Err(error) => {
                warn(format_args!("{error:#}"));
                failures += 1;
            }
        }
    }
    let mut out = context.output();
    if context.json {
        out.json(&json!({ "edited": edited.iter().map(json::path).collect::<Vec<_>>() }))?;
    } else if edited.is_empty() && failures == 0 {
        writeln!(out, "{nothing}")?;
    } else {
        for path in &edited {
            writeln!(out, "{done} {path}")?;
        }
    }
    out.finish()?;
    ensure!(failures == 0, "{} could not be changed", counted(failures, "file"));
    Ok(edited)
}

fn to_json(decision: &Decision) -> Value {
    json!({
        "id": decision.id.to_string(),
        "time": json::time(decision.time),
        "agent": decision.agent,
        "title": decision.title,
        "asked": decision.asked,
        "outcome": decision.outcome,
        "decisions": decision.choices,
        "risk": decision.risk,
        "files": decision.files,
    })
}
