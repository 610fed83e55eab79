use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::render::diff::Versions;
use crate::cli::render::style::DIM;
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::{Engine, FileChange, History, check_picks};
use crate::model::{Cause, Change};

/// Show exactly what a change did, with its prompt and reply
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid diff 3\n  whydid diff 3 src/app.py --stat")]
pub struct Args {
    /// The change's number or id [default: the latest]
    change: Option<OsString>,
    /// Only these files or folders
    files: Vec<PathBuf>,
    /// Only count the lines added and removed in each file
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let change = self.find_change(context, &engine)?;
        let history = engine.history()?;
        let picks = context.paths(&engine, &self.files)?;
        let mut files = history.files(&change)?;
        check_picks(&files, &picks, std::slice::from_ref(&change))?;
        files.retain(|file| file.path.is_picked_by(&picks));

        let is_whole_tree = picks.is_empty() && matches!(change.cause, Cause::Init { .. });
        let (number, row) = (history.number_of(&change)?, history.row(change)?);
        let mut out = context.paged_output();
        if context.json {
            let mut line = json::change(number, &row, &[]);
            let stat = self.stat || is_whole_tree;
            line["files"] =
                files.iter().map(|file| to_json(&history, file, stat)).collect::<Result<_>>()?;
            out.json(&line)?;
            return out.finish();
        }
        change::heading(&mut out, number, &row)?;
        writeln!(out)?;
        if files.is_empty() {
            writeln!(out, "{DIM}no net change{DIM:#}")?;
        }
        for file in &files {
            if is_whole_tree && !self.stat {
                writeln!(out, "{}", change::named(file.status(), &file.path))?;
                continue;
            }
            for versions in runs(&history, file) {
                if self.stat {
                    versions?.write_stat(&mut out)?
                } else {
                    versions?.write(&mut out)?
                }
            }
        }
        out.finish()
    }

    /// The first argument is a file instead if it names no change but a path.
    fn find_change(&mut self, context: &Context, engine: &Engine) -> Result<Change> {
        if let Some(first) = self.change.take() {
            let text = first.to_string_lossy();
            match numbers::resolve_change(engine, &text, false) {
                Err(_) if text.contains(['/', '.']) || context.folder.join(&first).exists() => {
                    self.files.insert(0, first.into());
                }
                result => return result,
            }
        }
        context.catch_up(engine);
        engine.history()?.resolve_change("1")
    }
}

fn runs<'a>(history: &History, file: &'a FileChange) -> impl Iterator<Item = Result<Versions<'a>>> {
    file.runs.iter().map(|run| {
        Versions::read(&file.path, (run.before, run.after), |entry| history.bytes_of(entry))
    })
}

fn to_json(history: &History, file: &FileChange, stat: bool) -> Result<Value> {
    let (mut counts, mut diff) = (Some((0, 0)), anstream::StripStream::new(Vec::new()));
    for versions in runs(history, file) {
        let versions = versions?;
        counts =
            counts.zip(versions.line_counts()).map(|(sum, run)| (sum.0 + run.0, sum.1 + run.1));
        if !stat {
            versions.write_hunks(&mut diff)?;
        }
    }
    let mut value = json::file(file);
    value["added"] = json!(counts.map(|(added, _)| added));
    value["removed"] = json!(counts.map(|(_, removed)| removed));
    if !stat {
        value["diff"] = json!(String::from_utf8_lossy(&diff.into_inner()));
    }
    Ok(value)
}
