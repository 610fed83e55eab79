//! `whydid man`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::cli::Context;

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid man | man -l -\n  whydid man --into ~/.local/share/man/man1"
)]
pub struct Args {
    /// Write whydid.1, whydid-undo.1 and the rest into this folder
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

impl Args {
    /// Prints or writes the pages for the command line which `cli` describes.
    pub fn run(self, context: &Context, cli: clap::Command) -> Result<()> {
        let Some(dir) = self.into else {
            let mut out = context.output();
            clap_mangen::Man::new(cli).render(&mut out)?;
            return out.finish();
        };
        let written =
            std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(cli, &dir));
        written.with_context(|| format!("cannot write to {}", dir.display()))
    }
}
