//! whydid alone: every command as the history grows, and the main ones on awkward trees.
//!
//!     cargo bench --bench scale -- commands --changes 100,10000,100000
//!     cargo bench --bench scale -- shapes

mod commands;
mod shapes;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    part: Part,
    /// How often to repeat each command
    #[arg(long, global = true, default_value_t = 7)]
    rounds: usize,
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Every command, with a watcher: a column for each length of history and each tree
    Commands {
        #[arg(long, value_delimiter = ',', default_value = "100,10000")]
        changes: Vec<usize>,
        trees: Vec<PathBuf>,
    },
    /// Awkward trees and transcripts
    Shapes {
        /// Only those with this in their name
        #[arg(default_value = "")]
        only: String,
    },
}

fn main() -> Result<()> {
    let Options { part, rounds, .. } = Options::parse();
    match part {
        Part::Commands { changes, trees } => commands::run(&changes, &trees, rounds),
        Part::Shapes { only } => shapes::run(&only, rounds),
    }
}
