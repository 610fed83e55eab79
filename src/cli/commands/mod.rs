//! Each command's file holds its arguments, its help and its `run`.

mod agents;
mod bisect;
mod blame;
mod checkpoint;
mod completions;
mod config;
mod context;
mod daemon;
pub mod dashboard;
mod deinit;
mod diff;
mod export;
mod forget;
mod fork;
mod gc;
mod hook;
mod init;
mod key;
mod license;
mod list;
mod man;
mod milestone;
mod prompt;
mod recap;
mod recover;
mod reset;
mod restore;
mod resume;
mod search;
mod sessions;
mod show;
mod status;
mod summarize;
mod summary;
mod test;
mod timeline;
mod undo;
mod verify;
mod why;

use anyhow::Result;

use super::Context;
use crate::app::user;

/// The commands, in the order in which help lists them.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Init(init::Args),
    List(list::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Bisect(bisect::Args),
    Test(test::Args),
    Restore(restore::Args),
    Show(show::Args),
    Timeline(timeline::Args),
    Fork(fork::Args),
    Milestone(milestone::Args),
    Status(status::Args),
    Sessions(sessions::Args),
    Why(why::Args),
    Blame(blame::Args),
    Search(search::Args),
    Summary(summary::Args),
    Recap(recap::Args),
    Export(export::Args),
    Prompt(prompt::Args),
    Context(context::Args),
    Summarize(summarize::Args),
    Agents(agents::Args),
    Checkpoint(checkpoint::Args),
    Daemon(daemon::Args),
    Resume(resume::Args),
    Recover(recover::Args),
    Verify(verify::Args),
    Gc(gc::Args),
    Forget(forget::Args),
    Reset(reset::Args),
    Deinit(deinit::Args),
    Config(config::Args),
    Key(key::Args),
    Login(license::LoginArgs),
    Logout(license::LogoutArgs),
    License(license::Args),
    Hook(hook::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    /// Runs the command. `describe` builds the whole command line, for those that document it.
    pub fn run(self, context: &Context, describe: fn() -> clap::Command) -> Result<()> {
        // Installers run these two as root, and neither touches the user's folders.
        if !matches!(self, Self::Completions(_) | Self::Man(_)) {
            user::check_user_dirs(&context.user)?;
        }
        match self {
            Self::Init(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Undo(args) => args.run(context),
            Self::Bisect(args) => args.run(context),
            Self::Test(args) => args.run(context),
            Self::Restore(args) => args.run(context),
            Self::Show(args) => args.run(context),
            Self::Timeline(args) => args.run(context),
            Self::Fork(args) => args.run(context),
            Self::Milestone(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Checkpoint(args) => args.run(context),
            Self::Daemon(args) => args.run(context),
            Self::Resume(args) => args.run(context),
            Self::Recover(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Gc(args) => args.run(context),
            Self::Forget(args) => args.run(context),
            Self::Deinit(args) => args.run(context),
            Self::Reset(args) => args.run(context),
            Self::Sessions(args) => args.run(context),
            Self::Why(args) => args.run(context),
            Self::Blame(args) => args.run(context),
            Self::Search(args) => args.run(context),
            Self::Summary(args) => args.run(context),
            Self::Recap(args) => args.run(context),
            Self::Export(args) => args.run(context),
            Self::Prompt(args) => args.run(context),
            Self::Context(args) => args.run(context),
            Self::Summarize(args) => args.run(context),
            Self::Agents(args) => args.run(context),
            Self::Completions(args) => args.run(context, describe()),
            Self::Man(args) => args.run(context, describe()),
            Self::Config(args) => args.run(context),
            Self::Key(args) => args.run(context),
            Self::Login(args) => args.run(context),
            Self::Logout(args) => args.run(context),
            Self::License(args) => args.run(context),
            Self::Hook(args) => {
                args.run();
                Ok(())
            }
        }
    }
}
