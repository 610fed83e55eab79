use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::cli::Context;
use crate::cli::output::width;
use crate::cli::render::json;
use crate::cli::render::style::{AUTHOR, DIM, ID};
use crate::engine::query::{self, Row};
use crate::model::wording::{one_line, printable};

/// Show the prompt behind each line of a file
///
/// It follows renames, and looks through re-indenting and through lines that an undo, a restore or
/// git brought back.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid blame src/auth.ts")]
pub struct Args {
    /// A text file in the project
    file: PathBuf,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        context.catch_up(&engine);
        let (path, snapshot) = (context.path(&engine, &self.file)?, engine.snapshot()?);
        let (text, file) =
            (query::current_text(&snapshot, &path)?, query::file_history(&snapshot, &path)?);
        let (digits, room) = (file.origins().len().to_string().len(), (width() / 4).clamp(16, 48));
        let (mut out, mut known, mut above) = (context.paged_output(), HashMap::new(), None);
        for ((number, line), origin) in (1..).zip(text.lines()).zip(file.origins()) {
            let id = origin.map(|event| event.change.id);
            let (row, margins) = match known.entry(id) {
                Entry::Occupied(known) => &*known.into_mut(),
                Entry::Vacant(unknown) => {
                    let row = origin
                        .map(|event| query::change_row(&snapshot, event.change.clone()))
                        .transpose()?;
                    let margins = margins(row.as_ref(), room);
                    unknown.insert((row, margins))
                }
            };
            if context.json {
                out.json(&to_json(number, &line.to_str_lossy(), row.as_ref()))?;
                continue;
            }
            let margin = &margins[usize::from(above.replace(id) == Some(id))];
            writeln!(
                out,
                "{margin} {DIM}{number:>digits$}{DIM:#} {}",
                printable(&line.to_str_lossy())
            )?;
        }
        out.finish()
    }
}

/// For the first line of a run by one change, and for the others.
fn margins(row: Option<&Row>, room: usize) -> [String; 2] {
    let fitted = |text: &str, room: usize| {
        let text = one_line(text, room);
        format!("{text}{:1$}", "", room.saturating_sub(text.width()))
    };
    let id = row.map_or("-".into(), |row| row.change.id.to_string());
    let author = fitted(row.map_or("", Row::author), 7);
    let title = fitted(row.map_or("no recorded change", |row| &row.title), room);
    [
        format!("{ID}{id:7}{ID:#} {AUTHOR}{author}{AUTHOR:#} {title}"),
        format!("{DIM}{id:7}{DIM:#} {:1$}", "", room + 8),
    ]
}

pub fn to_json(line: usize, text: &str, row: Option<&Row>) -> Value {
    let turn = row.and_then(|row| row.turn.as_ref());
    json!({
        "line": line,
        "change": json::id(row.map(|row| row.change.id)),
        "kind": row.map(|row| row.change.cause.kind()),
        "agent": turn.map(|turn| &turn.agent),
        "prompt": turn.and_then(|turn| turn.prompt()),
        "message": row.and_then(|row| row.change.message.as_ref()),
        "text": text,
    })
}
