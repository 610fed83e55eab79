//! `whydid init`.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

use super::agents;
use crate::app::project::init::{self, AgentSetup, InitMode, InitRequest, InitView, WatcherStart};
use crate::cli::Context;
use crate::cli::caller::caller;
use crate::cli::output::note;
use crate::cli::render::generated;
use crate::cli::render::init_progress::InitProgress;
use crate::cli::render::status::{describe_watcher, write_unprotected};
use crate::cli::render::style::GOOD;
use crate::model::wording::{counted, printable, size};

/// Start recording the project in this folder
///
/// Takes the first snapshot, and writes nothing outside .whydid/ without --agents. On a terminal it
/// also starts the watcher. Running it again does no harm.
#[derive(clap::Args, Default)]
#[command(after_long_help = "Example:\n  cd my-project && whydid init")]
pub struct Args {
    /// Also connect Claude Code, Codex and Cursor, by adding hooks and instructions to this project
    #[arg(long)]
    agents: bool,
    /// With --agents, add only the hooks, and not the instructions to run `whydid context`
    #[arg(long, requires = "agents")]
    no_context: bool,
    /// Do not start the watcher
    #[arg(long)]
    no_daemon: bool,
    /// Go ahead even in a home folder, at the top of a drive, or under sudo in another user's folder
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let view = init::init(
            &context.dir,
            &context.user,
            self.request(),
            InitProgress::new(),
            &caller(),
        )?;
        let mut out = context.output();
        if context.json {
            // Only the warnings of what could not be written are wanted, and they go to stderr.
            write_agent_setup(&mut io::sink(), &view)?;
            out.json(&view)?;
        } else {
            write_report(&mut out, &view)?;
        }
        out.finish()?;
        if view.has_ignored_env_file && !context.json {
            note(
                ".env is ignored, so whydid cannot bring it back. To record it, set \"include\": [\".env\"] in .whydid/config.json",
            );
        }
        view.check()
    }

    fn request(&self) -> InitRequest {
        let watcher = if self.no_daemon {
            WatcherStart::Never
        } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
            WatcherStart::UnlessStopped
        } else {
            WatcherStart::IfWanted
        };
        let agents = if !self.agents {
            AgentSetup::Nothing
        } else if self.no_context {
            AgentSetup::Hooks
        } else {
            AgentSetup::HooksAndInstructions
        };
        let mode = if self.force { InitMode::Forced } else { InitMode::Checked };
        InitRequest { mode, watcher, agents }
    }
}

fn write_report(out: &mut impl Write, view: &InitView) -> Result<()> {
    let status = &view.status.protection;
    let root = printable(&status.root);
    let files = counted(status.files as usize, "file");
    if view.created {
        let size = size(status.store_bytes);
        writeln!(out, "{GOOD}Recorded the first snapshot{GOOD:#} of {root}: {files}, in {size}.")?;
    } else {
        writeln!(out, "whydid is already set up in {root}, with {files}.")?;
    }
    write_unprotected(out, &status.unprotected)?;
    writeln!(out, "{}", describe_watcher(&status.watcher))?;
    write_agent_setup(out, view)?;
    generated::write_ai_status(out, &view.status.ai)?;
    Ok(writeln!(out, "Run `whydid` to open the dashboard.")?)
}

fn write_agent_setup(out: &mut impl Write, view: &InitView) -> Result<()> {
    if let Some(connections) = &view.connections {
        agents::write_connections(out, connections)?;
    }
    if let Some(instructions) = &view.instructions {
        generated::write_installed(out, instructions)?;
    }
    Ok(())
}
