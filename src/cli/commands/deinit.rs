use std::io::Write;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::agents::setup::AGENTS;
use crate::cli::output::{note, warn};
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::daemon::process;
use crate::engine::project::{self, Location};
use crate::engine::record;
use crate::model::wording::printable;

/// Remove whydid from this project, and delete its history
///
/// Stops the watcher, takes whydid's hooks and marked sections out of the project's files, and
/// deletes .whydid/ and its spare. This cannot be undone.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid deinit")]
pub struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let location = Location::find(&context.folder, &context.user)?;
        let root = printable(&location.root.to_string_lossy());
        let engine = context.open_quietly();
        let engine = engine.context("nothing was removed")?;
        if !self.yes {
            note(format_args!("This deletes the whole history of {root}, for good."));
            ask::confirm("Go ahead?")?;
        }
        process::login_item(&location, &context.user).disable()?;
        // Also when none is running, so that no hook starts one meanwhile.
        process::stop(&location)?;
        let mut edited = Vec::new();
        for agent in AGENTS {
            match agent.disconnect(&location.root) {
                Ok(changed) => edited.extend(changed.then(|| agent.file.to_owned())),
                Err(error) => warn(format_args!("{error:#}")),
            }
        }
        context.catch_up(&engine);
        for outcome in record::remove_sections(&engine).unwrap_or_else(|error| vec![Err(error)]) {
            match outcome {
                Ok(path) => edited.push(path.to_string()),
                Err(error) => warn(format_args!("{error:#}")),
            }
        }
        drop(engine);
        project::delete_history(&location)?;

        let mut out = context.output();
        if context.json {
            out.json(&json!({ "root": root, "edited": edited }))?;
            return out.finish();
        }
        edited.iter().try_for_each(|file| writeln!(out, "Took whydid out of {file}"))?;
        writeln!(out, "{GOOD}whydid is removed{GOOD:#} from {root}.")?;
        let earlier = project::set_aside_folder(&location);
        if earlier.exists() {
            note(format_args!(
                "Histories that were set aside earlier are still in {}",
                earlier.display()
            ));
        }
        out.finish()
    }
}
