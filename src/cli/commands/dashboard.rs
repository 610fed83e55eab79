//! `whydid` with no command.

use anyhow::Result;

use crate::cli::{Cli, Context};

pub fn run(_context: &Context) -> Result<()> {
    Ok(<Cli as clap::CommandFactory>::command().print_help()?)
}
