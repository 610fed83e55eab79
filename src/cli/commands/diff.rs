//! `whydid diff`: prints what a change did, or how two points differ.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::app::App;
use crate::app::history::diff::{self, Detail, Diff, Heading, Subject};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::Output;
use crate::cli::render::change;
use crate::cli::render::diff::{write_diff, write_stat};
use crate::cli::render::style::{DIM, STRONG};
use crate::model::Time;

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

impl Args {
    pub fn run(mut self, context: &Context) -> Result<()> {
        // clap sees the conflict only when `--json` follows the command's name.
        if self.patch && context.json {
            let message = "the argument '--patch' cannot be used with '--json'\n";
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).exit();
        }
        let app = context.open()?;
        let subject = self.take_subject(context, &app)?;
        let diff = diff::diff(&app, subject, &context.paths(&app, &self.files)?)?;
        if self.patch {
            return context.print_bytes(&diff.patch()?);
        }
        let detail = if self.stat { Detail::LineCounts } else { Detail::Hunks };
        let mut out = context.paged_output();
        if context.json {
            out.json(&diff.view(detail)?)?;
        } else {
            write_heading(&mut out, &diff.heading()?, app.now())?;
            write_files(&mut out, &diff, detail)?;
        }
        out.finish()
    }

    /// Returns what the first argument names. If it names no change and looks like a path, it joins
    /// the files, and the subject is the latest change.
    fn take_subject(&mut self, context: &Context, app: &App) -> Result<Subject> {
        let caller = caller();
        if let Some(first) = self.change.take() {
            match diff::resolve_subject(app, &caller, &first.to_string_lossy()) {
                Err(_) if looks_like_path(context, &first) => self.files.insert(0, first.into()),
                result => return result,
            }
        }
        diff::latest_subject(app, &caller)
    }
}

fn looks_like_path(context: &Context, arg: &OsStr) -> bool {
    let text = arg.to_string_lossy();
    let has_extension = text.contains('.') && !text.contains("..");
    text.contains('/') || has_extension || context.dir.join(arg).exists()
}

fn write_heading(out: &mut Output, heading: &Heading, now: Time) -> Result<()> {
    match heading {
        Heading::Change { number, info } => change::write_heading(out, *number, info, now)?,
        Heading::Between { from, to } => {
            for (label, state) in [("From", from), ("To", to)] {
                writeln!(out, "{STRONG}{label:4}{STRONG:#}  {}", change::state_line(state, now))?;
            }
        }
    }
    Ok(writeln!(out)?)
}

fn write_files(out: &mut Output, diff: &Diff, detail: Detail) -> Result<()> {
    if diff.files.is_empty() {
        writeln!(out, "{DIM}no net change{DIM:#}")?;
    }
    for file in diff.files.iter() {
        if diff.is_whole_tree && detail == Detail::Hunks {
            let view = file.view();
            writeln!(out, "{}", change::path_with_status(view.status, &view.path))?;
            continue;
        }
        for file_diff in file.diffs() {
            match detail {
                Detail::LineCounts => write_stat(out, &file_diff?)?,
                Detail::Hunks => write_diff(out, &file_diff?)?,
            }
        }
    }
    Ok(())
}
