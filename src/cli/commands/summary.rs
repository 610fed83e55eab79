//! `whydid summary`: a commit message or a pull-request description.

use anyhow::Result;

use crate::app::explain::{self, Style, Work, WriteUpRequest, WrittenBy};
use crate::cli::busy::busy;
use crate::cli::context::Context;
use crate::cli::output::note;
use crate::cli::render::generated;

/// Write a commit message, or a pull-request description, for the work since the last commit
///
/// It is made from the prompts and the agents' own replies, leaves out what was undone, and has
/// secrets redacted.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  git add -A && whydid summary | git commit -F -\n  whydid summary --markdown --session 4f2a"
)]
pub struct Args {
    /// Write a Markdown description for a pull request or a fresh agent session
    #[arg(long)]
    markdown: bool,
    /// Write up this session instead, whether or not it is committed
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Have a model write it
    #[arg(long)]
    ai: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        context.catch_up(&app);
        let request = WriteUpRequest {
            work: self.session.map_or(Work::SinceCommit, Work::Session),
            style: if self.markdown { Style::Markdown } else { Style::CommitMessage },
            written_by: if self.ai { WrittenBy::Model } else { WrittenBy::Template },
        };
        if let Some(text) = busy("Writing it up", || explain::write_up(&app, &request))? {
            return generated::print_generated(context, &text);
        }
        if request.work == Work::SinceCommit {
            note("Nothing to write up: no recorded change since the last commit.");
        } else {
            note("Nothing to write up: that session has no change that still stands.");
        }
        Ok(())
    }
}
