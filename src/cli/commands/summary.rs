use anyhow::Result;

use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::output::note;
use crate::cli::render::told;
use crate::reports::{self, Style, Work};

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
        let engine = context.open()?;
        context.catch_up(&engine);
        let style = if self.markdown { Style::Markdown } else { Style::CommitMessage };
        let work = self.session.map_or(Work::SinceCommit, Work::Session);
        match (
            busy("Writing it up", || {
                reports::write_up(&Explainer::new(&engine), &work, style, self.ai)
            })?,
            work,
        ) {
            (Some(told), _) => return told::print(context, &told),
            (None, Work::SinceCommit) => {
                note("Nothing to write up: no recorded change since the last commit.")
            }
            (None, _) => note("Nothing to write up: that session has no change that still stands."),
        }
        Ok(())
    }
}
