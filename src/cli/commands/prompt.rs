use std::path::PathBuf;

use anyhow::Result;

use crate::ai::{self, Explainer, Goal};
use crate::cli::render::told;
use crate::cli::{Context, numbers};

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

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let change =
            self.change.map(|name| numbers::resolve_change(&engine, &name, false)).transpose()?;
        context.catch_up(&engine);
        let goal = match (self.mode, &self.instruction) {
            (Some(Mode::Continue), _) | (None, Some(_)) => Goal::Continue,
            _ => Goal::Revert,
        };
        let (path, change) = (context.path(&engine, &self.file)?, change.map(|change| change.id));
        let told = ai::agent_prompt(
            &Explainer::new(&engine),
            &path,
            change,
            goal,
            self.instruction.as_deref(),
        )?;
        told::print(context, &told)
    }
}
