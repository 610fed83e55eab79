//! `whydid` with no command.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::init;
use crate::cli::output::note;
use crate::cli::{Context, ask};
use crate::config::{self, Setting, UserEnv};
use crate::engine::project::NoHistory;
use crate::model::wording::printable;

pub fn run(context: &Context) -> Result<()> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb && !context.json,
        "the dashboard needs a terminal\nhint: `whydid list` prints the changes, and `whydid --help` every command"
    );
    let engine = match context.open_quietly() {
        Err(error) if error.is::<NoHistory>() => {
            set_up(context)?;
            context.open_quietly()
        }
        opened => opened,
    };
    crate::tui::run(engine?)
}

fn set_up(context: &Context) -> Result<()> {
    note(format_args!(
        "{} has no whydid history yet.",
        printable(&context.folder.display().to_string())
    ));
    note(
        "whydid can record it in the background from now on. It writes only to .whydid/ in that folder.",
    );
    let settings = config::user_settings(&UserEnv::of_this_process(context.user.clone()))?;
    match &*Setting::named(settings, "ai.provider")?.text() {
        "off" => {}
        "auto" => note(
            "Claude Code and Codex will each summarise their own changes, unless that is turned off in Settings.",
        ),
        provider => note(format_args!(
            "Each change will be summarised by {provider}, unless that is turned off in Settings."
        )),
    }
    match ask::choose("Set it up?", &["yes", "no"])? {
        "yes" => init::Args::default().run(context),
        _ => Err(ask::declined()),
    }
}
