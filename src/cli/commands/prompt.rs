//! `whydid prompt`: a prompt that has an agent revert or continue a change.

use std::path::PathBuf;

use anyhow::Result;

use crate::app::explain::{self, Goal, PromptRequest};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::render::generated;

/// Write a prompt that has an agent revert or continue a change to a file
///
/// It is grounded in the real diff, and says what later work must be kept, or that a clean revert is
/// impossible. A model words it if AI is on.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid prompt src/auth.ts --mode revert --change 3\n  whydid prompt src/auth.ts --mode continue --instruction \"Add refresh tokens\""
)]
pub struct Args {
    /// The file that the change edited
    file: PathBuf,
    /// What the agent should do about the change [default: revert, or continue with --instruction]
    #[arg(long)]
    mode: Option<Mode>,
    /// What else to tell the agent
    #[arg(long, value_name = "TEXT")]
    instruction: Option<String>,
    /// The change, by number or id [default: the file's latest edit]
    #[arg(long)]
    change: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Revert,
    Continue,
}

impl Mode {
    fn goal(self) -> Goal {
        match self {
            Self::Revert => Goal::Revert,
            Self::Continue => Goal::Continue,
        }
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let request = PromptRequest {
            path: context.path(&app, &self.file)?,
            change: None,
            goal: self.mode.map(Mode::goal),
            instruction: self.instruction,
        };
        let change_name = self.change.as_deref();
        let prompt = explain::agent_prompt_by_name(&app, &caller(), change_name, request)?;
        generated::print_generated(context, &prompt)
    }
}
