use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::cli::{Cli, Context};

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
    pub fn run(self, context: &Context) -> Result<()> {
        let Some(folder) = self.into else {
            let mut out = context.output();
            clap_mangen::Man::new(Cli::described()).render(&mut out)?;
            return out.finish();
        };
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::described(), &folder));
        written.with_context(|| format!("cannot write to {}", folder.display()))
    }
}
