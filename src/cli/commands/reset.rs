use std::io::Write;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::ai::Explainer;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::config;
use crate::daemon::process::{self, Wish};
use crate::engine::project::{self, Location};
use crate::engine::{query, record};
use crate::model::wording::{counted, printable};

/// Set the history aside, and start afresh
///
/// The old history is moved out of the project and never deleted. This works on one that is too
/// damaged to open, and on one written by the Node.js whydid. The project's files are not touched.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid reset")]
pub struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let location = Location::find_any(&context.folder, &context.user)?;
        let root = printable(&location.root.to_string_lossy());
        let question = format!("Set the history of {root} aside, and start afresh?");
        if !self.yes && ask::can_ask() && ask::choose(&question, &["no", "yes"])? == "no" {
            return Err(ask::declined());
        }
        let (wish, config) = (process::wish(&location), project::config_after_reset(&location));
        if project::watcher_info(&location).is_some() {
            process::stop(&location)?;
        }
        let places = project::move_history_out(&location)?;
        let mut out = context.output();
        out.outlive_reader(true);
        for place in places.iter().filter(|_| !context.json) {
            writeln!(out, "The old history is now in {}", printable(&place.to_string_lossy()))?;
        }
        out.flush()?;

        let start = || {
            // First, so that the snapshot leaves out what it excludes.
            config.map(|config| project::start_with(&location, config)).transpose()?;
            let engine = record::init(&location.root, context.user.clone(), true, &())?.engine;
            config::note_new_history(&Explainer::new(&engine))?;
            match wish {
                Wish::Running => drop(process::start(&location)?),
                Wish::Stopped => drop(process::stop(&location)?),
                Wish::Unspoken => {}
            }
            anyhow::Ok(query::get_head(&engine.snapshot()?)?.files)
        };
        let files = start().with_context(|| {
            format!(
                "the old history is in {}, but no new one began",
                project::set_aside_folder(&location).display()
            )
        })?;
        if context.json {
            let backup = places.first().map(|place| place.to_string_lossy());
            out.json(&json!({ "backup": backup, "files": files }))?;
        } else {
            let files = counted(files as usize, "file");
            writeln!(out, "{GOOD}Started afresh{GOOD:#} in {root}, with {files}.")?;
        }
        out.finish()
    }
}
