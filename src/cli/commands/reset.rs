//! `whydid reset`.

use std::io::Write;

use anyhow::Result;

use crate::app::project::reset::Reset;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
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
        let reset = Reset::prepare(&context.dir, &context.user)?;
        let root = reset.root();
        let question = format!("Set the history of {root} aside, and start afresh?");
        if !self.yes && ask::can_ask() && ask::choose(&question, &["no", "yes"])? == "no" {
            return Err(ask::declined());
        }
        let mut out = context.output();
        out.ignore_closed_pipe();
        let view = reset.apply(|places| {
            if !context.json {
                for place in places {
                    writeln!(
                        out,
                        "The old history is now in {}",
                        printable(&place.to_string_lossy())
                    )?;
                }
            }
            Ok(out.flush()?)
        })?;
        if context.json {
            out.json(&view)?;
        } else {
            let files = counted(view.files as usize, "file");
            writeln!(out, "{GOOD}Started afresh{GOOD:#} in {root}, with {files}.")?;
        }
        out.finish()
    }
}
