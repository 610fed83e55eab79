//! `whydid blame`: prints a file with the change behind each line.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use crate::app::history::ChangeInfo;
use crate::app::history::blame::{self, Blame, Margin};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, width};
use crate::cli::render::style::{AUTHOR, DIM, ID};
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
        let app = context.open()?;
        let blame = blame::blame(&app, &caller(), &context.path(&app, &self.file)?)?;
        let mut out = context.paged_output();
        if context.json {
            for line in blame.lines() {
                out.json(&line)?;
            }
        } else {
            write_lines(&mut out, &blame)?;
        }
        out.finish()
    }
}

fn write_lines(out: &mut Output, blame: &Blame) -> Result<()> {
    let digits = blame.line_count().to_string().len();
    let title_width = (width() / 4).clamp(16, 48);
    let margins = blame.margins(|change| margin(change, title_width));
    for (line, margin) in blame.lines().zip(margins) {
        writeln!(out, "{margin} {DIM}{:>digits$}{DIM:#} {}", line.line, printable(&line.text))?;
    }
    Ok(())
}

/// Returns the change's id, author and title for its first line, and its id alone for the others.
fn margin(change: Option<&ChangeInfo>, title_width: usize) -> Margin<String> {
    let id = change.map_or("-".into(), |change| change.id.to_string());
    let author = fitted(change.map_or("", |change| &change.author), 7);
    let title = fitted(change.map_or("no recorded change", |change| &change.title), title_width);
    Margin {
        first: format!("{ID}{id:7}{ID:#} {AUTHOR}{author}{AUTHOR:#} {title}"),
        repeated: format!("{DIM}{id:7}{DIM:#} {}", " ".repeat(title_width + 8)),
    }
}

/// Returns `text` on one line of exactly `columns` columns.
fn fitted(text: &str, columns: usize) -> String {
    let text = one_line(text, columns);
    let padding = " ".repeat(columns.saturating_sub(text.width()));
    text + &padding
}
