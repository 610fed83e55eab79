use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::cli::render::style::{DIM, STRONG};
use crate::cli::render::{change, diff, json};
use crate::cli::{Context, numbers};
use crate::engine::project::Engine;
use crate::engine::query::{self, FileChange, Point};
use crate::engine::rewind::check_picks;
use crate::model::{Cause, Change, StateId};
use crate::store::Snapshot;

/// Show exactly what a change did, or how two points differ
///
/// A..B compares the project as it was after A with the project after B; leave out B for the present.
/// A state such as s12, from `whydid timeline --states`, shows that one save.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid diff 3\n  whydid diff 3 src/app.py --stat\n  \
    whydid diff 8..3\n  whydid diff 3 --patch")]
pub struct Args {
    /// A change's number or id, a state, or A..B [default: the latest change]
    change: Option<OsString>,
    /// Only these files or folders
    files: Vec<PathBuf>,
    /// Only count the lines added and removed in each file
    #[arg(long)]
    stat: bool,
    /// Print a patch that `git apply` accepts
    #[arg(short, long, conflicts_with_all = ["stat", "json"])]
    patch: bool,
}

enum Subject {
    Change(Change),
    Between(StateId, StateId),
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let subject = self.find_subject(context, &engine)?;
        let snapshot = engine.snapshot()?;
        let picks = context.paths(&engine, &self.files)?;
        let mut files = match &subject {
            Subject::Change(change) => {
                let files = query::change_files(&snapshot, change)?;
                check_picks(&files, &picks, std::slice::from_ref(change))?;
                files
            }
            Subject::Between(from, to) => query::files_between(&snapshot, *from, *to)?,
        };
        files.retain(|file| file.path.is_picked_by(&picks));
        if self.patch {
            let mut bytes = Vec::new();
            for versions in files.iter().flat_map(|file| query::file_diffs(&snapshot, file)) {
                crate::text::write_git_patch(&mut bytes, &versions?)?;
            }
            return context.print_bytes(&bytes);
        }

        let is_whole_tree = picks.is_empty()
            && matches!(&subject, Subject::Change(Change { cause: Cause::Init { .. }, .. }));
        let mut out = context.paged_output();
        if context.json {
            let mut line = match subject {
                Subject::Change(change) => json::change(
                    query::number_of(&snapshot, &change)?,
                    &query::change_row(&snapshot, change)?,
                    &[],
                ),
                Subject::Between(from, to) => {
                    json!({ "from": from.to_string(), "to": to.to_string() })
                }
            };
            let stat = self.stat || is_whole_tree;
            line["files"] =
                files.iter().map(|file| to_json(&snapshot, file, stat)).collect::<Result<_>>()?;
            out.json(&line)?;
            return out.finish();
        }
        match subject {
            Subject::Change(change) => change::heading(
                &mut out,
                query::number_of(&snapshot, &change)?,
                &query::change_row(&snapshot, change)?,
            )?,
            Subject::Between(from, to) => {
                for (label, state) in [("From", from), ("To", to)] {
                    writeln!(
                        out,
                        "{STRONG}{label:4}{STRONG:#}  {}",
                        change::state(&snapshot, state)?
                    )?;
                }
            }
        }
        writeln!(out)?;
        if files.is_empty() {
            writeln!(out, "{DIM}no net change{DIM:#}")?;
        }
        for file in &files {
            if is_whole_tree && !self.stat {
                writeln!(out, "{}", change::named(file.status(), &file.path))?;
                continue;
            }
            for versions in query::file_diffs(&snapshot, file) {
                if self.stat {
                    diff::write_stat(&mut out, &versions?)?
                } else {
                    diff::write_diff(&mut out, &versions?)?
                }
            }
        }
        out.finish()
    }

    /// The first argument is a file instead if it names no change but a path.
    fn find_subject(&mut self, context: &Context, engine: &Engine) -> Result<Subject> {
        if let Some(first) = self.change.take() {
            let text = first.to_string_lossy();
            let is_path = || {
                text.contains('/')
                    || (text.contains('.') && !text.contains(".."))
                    || context.folder.join(&first).exists()
            };
            match resolve(context, engine, &text) {
                Err(_) if is_path() => self.files.insert(0, first.into()),
                result => return result,
            }
        }
        context.catch_up(engine);
        query::resolve_change(&engine.snapshot()?, "1").map(Subject::Change)
    }
}

fn resolve(context: &Context, engine: &Engine, text: &str) -> Result<Subject> {
    if let Some((from, to)) = text.split_once("..") {
        ensure!(
            !from.is_empty(),
            "a comparison needs a start, such as 5..2, or 5.. for the present"
        );
        let from = numbers::resolve(engine, from, false)?.state();
        if to.is_empty() {
            context.catch_up(engine);
            return Ok(Subject::Between(from, query::get_head(&engine.snapshot()?)?.state));
        }
        return Ok(Subject::Between(from, numbers::resolve(engine, to, false)?.state()));
    }
    let (point, snapshot) = (numbers::resolve(engine, text, false)?, engine.snapshot()?);
    Ok(match point {
        Point::Change(change) => Subject::Change(change),
        Point::State(state) => match query::state_before(&snapshot, &point) {
            Ok(before) if text.parse() == Ok(state) => Subject::Between(before, state),
            _ => Subject::Change(query::change_of(&snapshot, state)?),
        },
    })
}

fn to_json(snapshot: &Snapshot, file: &FileChange, stat: bool) -> Result<Value> {
    let mut counts = Some((0, 0));
    let mut diff = Vec::new();
    for versions in query::file_diffs(snapshot, file) {
        let versions = versions?;
        counts = counts
            .zip(versions.line_counts())
            .map(|(sum, run)| (sum.0 + run.added, sum.1 + run.removed));
        if !stat {
            match versions.binary_note() {
                Some(note) => writeln!(diff, "{note}")?,
                None => crate::text::write_unified_hunks(&mut diff, &versions.hunks())?,
            }
        }
    }
    let mut value = json::file(file);
    value["added"] = json!(counts.map(|(added, _)| added));
    value["removed"] = json!(counts.map(|(_, removed)| removed));
    if !stat {
        value["diff"] = json!(String::from_utf8_lossy(&diff));
    }
    Ok(value)
}
