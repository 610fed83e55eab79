//! Each command's file holds its arguments, its help and its `run`.

mod agents;
mod bisect;
mod checkpoint;
mod completions;
mod daemon;
pub mod dashboard;
mod diff;
mod hook;
mod init;
mod list;
mod man;
mod recover;
mod reset;
mod resume;
pub mod serve;
mod sessions;
mod status;
mod test;
mod undo;

use anyhow::Result;

use super::Context;

/// In the order in which help lists them.
#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    List(list::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Bisect(bisect::Args),
    Test(test::Args),
    Status(status::Args),
    Sessions(sessions::Args),
    Agents(agents::Args),
    Checkpoint(checkpoint::Args),
    Daemon(daemon::Args),
    Resume(resume::Args),
    Recover(recover::Args),
    Reset(reset::Args),
    Hook(hook::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Init(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Undo(args) => args.run(context),
            Self::Bisect(args) => args.run(context),
            Self::Test(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Checkpoint(args) => args.run(context),
            Self::Daemon(args) => args.run(context),
            Self::Resume(args) => args.run(context),
            Self::Recover(args) => args.run(context),
            Self::Reset(args) => args.run(context),
            Self::Sessions(args) => args.run(context),
            Self::Agents(args) => args.run(context),
            Self::Completions(args) => args.run(context),
            Self::Man(args) => args.run(context),
            Self::Hook(args) => args.run(),
        }
    }
}
