//! `whydid checkpoint`.

use std::io::Write;

use anyhow::Result;

use crate::app::json::NoChange;
use crate::app::project::checkpoint::{self, CheckpointRequest};
use crate::cli::Context;
use crate::cli::caller::caller;
use crate::cli::render::change;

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
        let app = context.open()?;
        let request =
            CheckpointRequest { message: self.message, drop_lost_rules: self.drop_lost_rules };
        let recorded = checkpoint::checkpoint(&app, request, &caller())?;
        let mut out = context.output();
        match recorded {
            Some(view) if context.json => out.json(&view)?,
            Some(view) => change::write_row(&mut out, "Recorded", &view, app.now())?,
            None if context.json => out.json(&NoChange::default())?,
            None => writeln!(out, "Nothing new to record.")?,
        }
        out.finish()
    }
}
