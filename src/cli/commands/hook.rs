//! `whydid hook`.

use std::io::{self, Write};

use crate::app::watcher::hook;
use crate::cli::output::warn;

/// Take one event from an agent, as JSON on stdin
///
/// `whydid agents connect` has Claude Code, Codex and Cursor call this. Any other tool can call
/// `whydid hook generic`. It always exits 0 within two seconds, and does nothing outside a project.
#[derive(clap::Args)]
#[command(
    after_long_help = "Example:\n  echo '{\"event\": \"prompt\", \"agent\": \"aider\", \"session\": \"s1\", \"text\": \"Add retries\"}' |\n    whydid hook generic"
)]
pub struct Args {
    // Any arguments are taken, because a usage error exits with 2, which makes an agent block the prompt.
    #[arg(help = hook::format_names())]
    #[arg(value_name = "AGENT", allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<String>,
}

impl Args {
    /// Records the event. It cannot fail, since an agent takes a failure as a reason to stop.
    pub fn run(self) {
        let view = hook::handle(self.args.first().map_or("", String::as_str), io::stdin());
        if let Some(failure) = view.failure {
            warn(format_args!("whydid: {failure}"));
        }
        let _ = io::stdout().write_all(view.answer.as_bytes());
    }
}
