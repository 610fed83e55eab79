//! `whydid` with no command.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use super::init;
use crate::app::{config, errors};
use crate::cli::output::note;
use crate::cli::{Context, ask};
use crate::model::wording::printable;
use crate::model::{Error, ErrorKind, Hint, Provider};

pub fn run(context: &Context) -> Result<()> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb || context.json {
        let hint =
            Hint::run("whydid list", "prints the changes, and `whydid --help` every command");
        bail!(Error::new(ErrorKind::InvalidInput, "the dashboard needs a terminal").hint(hint));
    }
    let app = match context.open_quietly() {
        Err(error) if errors::is_no_history(&error) => {
            set_up(context)?;
            context.open_quietly()
        }
        opened => opened,
    };
    crate::tui::run(app?)
}

/// Offers to start recording the current directory, and does so if the user agrees.
fn set_up(context: &Context) -> Result<()> {
    note(format_args!(
        "{} has no whydid history yet.",
        printable(&context.dir.display().to_string())
    ));
    note(
        "whydid can record it in the background from now on. It writes only to .whydid/ in that folder.",
    );
    match config::users_provider(&context.user)? {
        Provider::Off => {}
        Provider::Auto => note(
            "Claude Code and Codex will each summarise their own changes, unless that is turned off in Settings.",
        ),
        provider => note(format_args!(
            "Each change will be summarised by {}, unless that is turned off in Settings.",
            provider.name()
        )),
    }
    match ask::choose("Set it up?", &["yes", "no"])? {
        "yes" => init::Args::default().run(context),
        _ => Err(ask::declined()),
    }
}
