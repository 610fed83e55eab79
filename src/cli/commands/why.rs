use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use bstr::ByteSlice;
use serde_json::{Value, json};

use crate::ai::{self, Explainer};
use crate::cli::output::{Output, width};
use crate::cli::render::style::{ADDED, DIM, REMOVED, STRONG, WARNING};
use crate::cli::render::{change, json, told};
use crate::cli::{Context, numbers};
use crate::engine::query::{self, FileChange, FileEvent, FileHistory, FileStatus, Row};
use crate::model::wording::{counted, one_line, printable};
use crate::model::{ChangeId, ProjectPath};
use crate::store::Snapshot;
use crate::text::{self};

const NAMED_BUILDERS: usize = 5;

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
        let engine = context.open()?;
        context.catch_up(&engine);
        let (file, line) = split_line(&self.place);
        let (path, snapshot) = (context.path(&engine, file)?, engine.snapshot()?);
        let text = line.map(|line| line_text(&snapshot, &path, line)).transpose()?;
        if let Some(question) = self.ask {
            drop(snapshot);
            return told::print(
                context,
                &ai::ask(&Explainer::new(&engine), &path, line, question.as_deref())?,
            );
        }
        let file = query::file_history(&snapshot, &path)?;
        let mut out = context.paged_output();
        match line.zip(text) {
            Some(line) => write_line(&mut out, context, &snapshot, (&path, &file), line)?,
            None => {
                numbers::remember(&engine, &write_file(&mut out, context, &snapshot, &path, &file)?)
            }
        }
        out.finish()
    }
}

/// A file whose own name ends like a line number is taken as it is.
fn split_line(place: &Path) -> (&Path, Option<usize>) {
    let split = || {
        let (file, line) = place.to_str()?.rsplit_once(':')?;
        Some((Path::new(file), Some(line.parse().ok()?)))
    };
    split().filter(|_| place.symlink_metadata().is_err()).unwrap_or((place, None))
}

fn line_text(snapshot: &Snapshot, path: &ProjectPath, line: usize) -> Result<String> {
    let text = query::current_text(snapshot, path)?;
    let found = line.checked_sub(1).and_then(|index| text.lines().nth(index));
    let lines = counted(text::count_lines(&text), "line");
    Ok(found
        .with_context(|| format!("there is no line {line}: {path} has {lines}"))?
        .to_str_lossy()
        .into())
}

fn write_line(
    out: &mut Output,
    context: &Context,
    snapshot: &Snapshot,
    (path, file): (&ProjectPath, &FileHistory),
    (line, text): (usize, String),
) -> Result<()> {
    let origin = file.origins().nth(line - 1).flatten();
    let row = origin.map(|event| query::change_row(snapshot, event.change.clone())).transpose()?;
    if context.json {
        let mut found = super::blame::to_json(line, &text, row.as_ref());
        found["reply"] = json!(row.as_ref().and_then(Row::reply));
        json::add_summary(&mut found, row.as_ref().and_then(|row| row.summary.as_ref()));
        return out.json(&found);
    }
    writeln!(out, "{STRONG}{path}:{line}{STRONG:#}  {}\n", printable(text.trim()))?;
    let (Some(event), Some(row)) = (origin, row) else {
        return Ok(writeln!(
            out,
            "No change wrote this line: it was there when the file came into view, or whydid wrote it."
        )?);
    };
    change::heading(out, query::number_of(snapshot, &row.change)?, &row)?;
    if event.path != *path {
        change::labelled(out, "File", &format!("then called {}", event.path))?;
    }
    if event.inferred {
        change::labelled(out, "Note", "only timing ties this file to the turn")?;
    }
    Ok(())
}

/// Returns the numbers under which it showed the changes.
fn write_file(
    out: &mut Output,
    context: &Context,
    snapshot: &Snapshot,
    path: &ProjectPath,
    file: &FileHistory,
) -> Result<Vec<(usize, ChangeId)>> {
    let numbers = query::numbers_of(snapshot, file.events.iter().map(|event| event.change.id))?;
    let number_of = |event: &FileEvent| numbers.get(&event.change.id).copied().unwrap_or(0);
    let digits = numbers.values().max().map_or(1, |last| last.to_string().len());
    let room = width().saturating_sub(digits + 4);
    if file.events.is_empty() && !context.json {
        writeln!(out, "No change has touched {path} since it came into view.")?;
    }
    for (index, event) in file.events.iter().enumerate() {
        let (number, row) = (number_of(event), query::change_row(snapshot, event.change.clone())?);
        if context.json {
            out.json(&to_json(number, &row, event))?;
            continue;
        }
        if index == 0 {
            change::heading(out, number, &row)?;
            writeln!(out, "\n{STRONG}History of {path}{STRONG:#}")?;
        }
        writeln!(
            out,
            "{}",
            change::headline(
                &format!("{number:>digits$}"),
                &row.clone().into(),
                width(),
                snapshot.now()
            )
        )?;
        let said = row.summary.as_ref().map(|summary| summary.summary.as_str()).or(row.reply());
        if let Some(said) = said.filter(|_| index > 0) {
            writeln!(out, "{:digits$}  {DIM}↳{DIM:#} {}", "", one_line(said, room))?;
        }
        writeln!(out, "{:digits$}  {}", "", effect(event))?;
    }
    Ok(file.events.iter().map(|event| (number_of(event), event.change.id)).collect())
}

/// What a change did to the file, and what has become of that.
fn effect(event: &FileEvent) -> String {
    let FileEvent { added, removed, lines_left, built_on_by, .. } = event;
    let what = match (&event.renamed_from, event.status) {
        (Some(old), _) => format!("renamed from {old}  "),
        (None, FileStatus::Modified) => String::new(),
        (None, status) => format!("{} {}  ", status.name(), event.path),
    };
    let mut line = match (added + removed, what.is_empty()) {
        (0, true) => format!("{DIM}whitespace, mode or binary content{DIM:#}"),
        (0, false) => what.trim_end().to_owned(),
        _ => format!("{what}{ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}"),
    };
    line.extend(
        (*lines_left > 0).then(|| format!("  {DIM}{} left{DIM:#}", counted(*lines_left, "line"))),
    );
    line.extend(event.inferred.then(|| format!("  {DIM}(inferred){DIM:#}")));
    if !built_on_by.is_empty() {
        let mut names = json::ids(&built_on_by[..built_on_by.len().min(NAMED_BUILDERS)]);
        names.extend(
            built_on_by
                .get(NAMED_BUILDERS)
                .map(|_| format!("{} more", built_on_by.len() - NAMED_BUILDERS)),
        );
        line += &format!("  {WARNING}built on by {}{WARNING:#}", names.join(", "));
    }
    line
}

fn to_json(number: usize, row: &Row, event: &FileEvent) -> Value {
    let mut line = json::change(number, row, &[] as &[FileChange]);
    let file = json!({ "status": event.status.name(), "inferred": event.inferred });
    line["files"] = json!([json::with_path(&event.path, file)]);
    line["renamed_from"] = json!(event.renamed_from.as_ref().map(json::path));
    line["added"] = json!(event.added);
    line["removed"] = json!(event.removed);
    line["lines_left"] = json!(event.lines_left);
    line["built_on_by"] = json!(json::ids(&event.built_on_by));
    line
}
