//! The command line: a file per command in `commands`, and what they share.

mod ask;
mod busy;
mod caller;
mod commands;
mod context;
mod exit;
mod filter;
mod output;
mod pager;
mod render;
mod run;
mod test_args;
mod workflow;

use context::Context;
use exit::Exit;
pub use run::{Cli, main};
