//! `whydid why`: says why a file, or one line of it, is as it is.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::app::history::FileStatus;
use crate::app::history::file_history::FileEffect;
use crate::app::history::why::{self, AskRequest, FileReasons, HistoryEntry, LineReason};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, width};
use crate::cli::render::style::{ADDED, DIM, REMOVED, STRONG, WARNING};
use crate::cli::render::{change, generated};
use crate::model::wording::{counted, one_line, printable};
use crate::model::{ProjectPath, Time};

/// How many of the changes that built on a change are named by their ids.
const NAMED_DEPENDENTS: usize = 5;

/// Say why a file, or one line of it, is as it is
///
/// For a file: what the agent said about its latest change, then its whole history across renames,
/// with each change that a later one built on. For a line: the change that wrote it.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid why src/auth.ts\n  whydid why src/auth.ts:42\n  whydid why src/auth.ts --ask \"Why not sessions?\""
)]
pub struct Args {
    /// A file, or one line of it
    #[arg(value_name = "FILE[:LINE]")]
    place: PathBuf,
    /// Have a model answer from the history
    #[arg(long, value_name = "QUESTION")]
    ask: Option<Option<String>>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let caller = caller();
        let (file, line) = split_line_number(&self.place);
        let path = context.path(&app, file)?;
        if let Some(question) = self.ask {
            let answer = why::ask(&app, &caller, &AskRequest { path, line, question })?;
            return generated::print_generated(context, &answer);
        }
        if let Some(line) = line {
            let reason = why::why_line(&app, &caller, &path, line)?;
            let mut out = context.paged_output();
            if context.json {
                out.json(&reason)?;
            } else {
                write_line_reason(&mut out, &path, &reason, app.now())?;
            }
            return out.finish();
        }

        let reasons = why::why_file(&app, &caller, &path)?;
        let mut out = context.paged_output();
        if context.json {
            for entry in reasons.into_entries() {
                out.json(&entry?)?;
            }
        } else {
            write_file_reasons(&mut out, &path, reasons, app.now())?;
        }
        out.finish()
    }
}

/// Splits `FILE:LINE` in two. A file whose own name ends like a line number is taken as it is.
fn split_line_number(place: &Path) -> (&Path, Option<usize>) {
    if let Some((file, line)) = place.to_str().and_then(|text| text.rsplit_once(':'))
        && let Ok(line) = line.parse()
        && place.symlink_metadata().is_err()
    {
        return (Path::new(file), Some(line));
    }
    (place, None)
}

fn write_line_reason(
    out: &mut Output,
    path: &ProjectPath,
    reason: &LineReason,
    now: Time,
) -> Result<()> {
    writeln!(out, "{STRONG}{path}:{}{STRONG:#}  {}\n", reason.line, printable(reason.text.trim()))?;
    let Some(origin) = &reason.origin else {
        return Ok(writeln!(
            out,
            "No change wrote this line: it was there when the file came into view, or whydid wrote it."
        )?);
    };
    change::write_heading(out, origin.number, &origin.change, now)?;
    if origin.file.path != *path {
        change::write_labelled(out, "File", &format!("then called {}", origin.file.path))?;
    }
    if origin.file.inferred {
        change::write_labelled(out, "Note", "only timing ties this file to the turn")?;
    }
    Ok(())
}

/// Writes the latest change in full, and then a row for every change.
fn write_file_reasons(
    out: &mut Output,
    path: &ProjectPath,
    reasons: FileReasons,
    now: Time,
) -> Result<()> {
    let Some(last_number) = reasons.last_number() else {
        return Ok(writeln!(out, "No change has touched {path} since it came into view.")?);
    };
    let digits = last_number.to_string().len();
    let width = width();
    for (index, entry) in reasons.into_entries().enumerate() {
        let HistoryEntry { change: view, effect } = entry?;
        let info = &view.info;
        if index == 0 {
            change::write_heading(out, view.number, info, now)?;
            writeln!(out, "\n{STRONG}History of {path}{STRONG:#}")?;
        }
        let number = format!("{:>digits$}", view.number);
        writeln!(out, "{}", change::headline(&number, info, width, now))?;
        let summary = info.summary.as_ref().map(|summary| &summary.summary);
        if index > 0
            && let Some(account) = summary.or(info.reply.as_ref())
        {
            let account = one_line(account, width.saturating_sub(digits + 4));
            writeln!(out, "{:digits$}  {DIM}↳{DIM:#} {account}", "")?;
        }
        writeln!(out, "{:digits$}  {}", "", effect_line(&effect))?;
    }
    Ok(())
}

/// Says on one line what a change did to the file, and what has become of that.
fn effect_line(effect: &FileEffect) -> String {
    let FileEffect { file, added, removed, lines_left, built_on_by, .. } = effect;
    let action = match (&effect.renamed_from, file.status) {
        (Some(old), _) => format!("renamed from {old}  "),
        (None, FileStatus::Modified) => String::new(),
        (None, status) => format!("{} {}  ", status.name(), file.path),
    };
    let mut line = if added + removed > 0 {
        format!("{action}{ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}")
    } else if action.is_empty() {
        format!("{DIM}whitespace, mode or binary content{DIM:#}")
    } else {
        action.trim_end().to_owned()
    };
    if *lines_left > 0 {
        line += &format!("  {DIM}{} left{DIM:#}", counted(*lines_left, "line"));
    }
    if file.inferred {
        line += &format!("  {DIM}(inferred){DIM:#}");
    }
    if !built_on_by.is_empty() {
        let mut names: Vec<_> =
            built_on_by.iter().take(NAMED_DEPENDENTS).map(ToString::to_string).collect();
        if built_on_by.len() > NAMED_DEPENDENTS {
            names.push(format!("{} more", built_on_by.len() - NAMED_DEPENDENTS));
        }
        line += &format!("  {WARNING}built on by {}{WARNING:#}", names.join(", "));
    }
    line
}
