use std::io::Write;

use anyhow::Result;
use serde_json::json;

use crate::cli::output::warn;
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::query;
use crate::engine::record::{self, RecordRequest};

/// Record the project now, and end the present change
///
/// The watcher records everything by itself. A checkpoint is for when none is running, or to give
/// your latest edits a name and a change of their own.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid checkpoint -m \"Before the big refactor\"")]
pub struct Args {
    /// What to call the change
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Stop obeying ignore files that have been deleted, and record what they hid
    #[arg(long)]
    drop_lost_rules: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let known_gaps = query::unprotected_paths(&engine.snapshot()?)?;
        if self.drop_lost_rules {
            record::record_disk(
                &engine,
                &RecordRequest { drop_lost_rules: true, ..RecordRequest::everything() },
                &(),
            )?;
        }
        let change =
            record::checkpoint(&engine, self.message.filter(|message| !message.trim().is_empty()))?;
        numbers::forget(&engine);
        crate::daemon::summaries::after_recording(&engine);

        let snapshot = engine.snapshot()?;
        let known_gaps: std::collections::HashSet<_> =
            known_gaps.iter().map(|file| &file.path).collect();
        for file in query::unprotected_paths(&snapshot)?
            .iter()
            .filter(|file| !known_gaps.contains(&file.path))
        {
            warn(format_args!("{} is not protected: {}", file.path, file.gap.reason()));
        }
        let mut out = context.output();
        match (change.map(|change| query::change_row(&snapshot, change)).transpose()?, context.json)
        {
            (Some(row), true) => {
                out.json(&json::change(1, &row, &query::change_files(&snapshot, &row.change)?))?
            }
            (Some(row), false) => change::row(&mut out, &snapshot, "Recorded", &row)?,
            (None, true) => out.json(&json!({ "id": null, "files": [] }))?,
            (None, false) => writeln!(out, "Nothing new to record.")?,
        }
        out.finish()
    }
}
