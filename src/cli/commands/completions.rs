//! `whydid completions`.

use std::io::Write;

use anyhow::Result;

use crate::cli::Context;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_long_help = "Example:\n  whydid completions bash > ~/.local/share/bash-completion/completions/whydid"
)]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Args {
    /// Prints the script that completes the command line which `cli` describes.
    pub fn run(self, context: &Context, mut cli: clap::Command) -> Result<()> {
        // The generator panics at a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "whydid", &mut script);
        let mut out = context.output();
        out.write_all(&script)?;
        out.finish()
    }
}
