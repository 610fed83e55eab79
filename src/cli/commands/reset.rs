use std::io::Write;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::engine::{Engine, Location};
use crate::explain::Explainer;
use crate::serve::daemon::{self, Wish};
use crate::text::{counted, printable};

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
        let (wish, config) = (daemon::wish(&location), location.config_after_reset());
        if location.watcher().is_some() {
            daemon::stop(&location)?;
        }
        let places = location.move_history_out()?;
        let mut out = context.output();
        out.outlive_reader(true);
        for place in places.iter().filter(|_| !context.json) {
            writeln!(out, "The old history is now in {}", printable(&place.to_string_lossy()))?;
        }
        out.flush()?;

        let start = || {
            // First, so that the snapshot leaves out what it excludes.
            config.map(|config| location.start_with(config)).transpose()?;
            let engine = Engine::init(&location.root, context.user.clone(), true, &())?.engine;
            Explainer::new(&engine).note_new_history()?;
            match wish {
                Wish::Running => drop(daemon::start(&location)?),
                Wish::Stopped => drop(daemon::stop(&location)?),
                Wish::Unspoken => {}
            }
            anyhow::Ok(engine.history()?.head()?.files)
        };
        let files = start().with_context(|| {
            format!(
                "the old history is in {}, but no new one began",
                location.set_aside_folder().display()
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
