//! `whydid deinit`.

use std::io::Write;

use anyhow::Result;

use crate::app::project::deinit::Deinit;
use crate::cli::caller::caller;
use crate::cli::output::note;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};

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
        let deinit = Deinit::prepare(&context.dir, &context.user)?;
        if !self.yes {
            note(format_args!("This deletes the whole history of {}, for good.", deinit.root()));
            ask::confirm("Go ahead?")?;
        }
        let view = deinit.apply(&caller())?;

        let mut out = context.output();
        if context.json {
            out.json(&view)?;
            return out.finish();
        }
        for file in &view.edited {
            writeln!(out, "Took whydid out of {file}")?;
        }
        writeln!(out, "{GOOD}whydid is removed{GOOD:#} from {}.", view.root)?;
        if let Some(dir) = view.set_aside {
            note(format_args!(
                "Histories that were set aside earlier are still in {}",
                dir.display()
            ));
        }
        out.finish()
    }
}
