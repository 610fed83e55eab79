//! The command line: a file per command in `commands`, and what they share.

mod ask;
mod busy;
mod commands;
mod context;
mod filter;
mod numbers;
mod output;
mod pager;
mod render;
mod test_args;
mod workflow;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, Result};
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};
use commands::Command;
use context::Context;
use render::style::{ERROR, HINT};

use crate::store;

/// Undo for AI coding agents
///
/// whydid records every change to a project with the prompt behind it, and undoes just the one that
/// went wrong. Run it with no command to open the dashboard.
#[derive(Parser)]
#[command(name = "whydid", version, max_term_width = 100)]
#[command(after_long_help = "Examples:\n  whydid init\n  whydid list\n  whydid undo 3")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Watch the project in the foreground, with no dashboard
    #[arg(long)]
    serve: bool,
    #[arg(long, hide = true, requires = "serve")]
    detached: bool,
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    folder: Option<PathBuf>,
    /// Print JSON Lines for scripts
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Global options"
    )]
    color: ColorChoice,
    /// Do not page long output
    #[arg(long, global = true, help_heading = "Global options")]
    no_pager: bool,
}

/// Ends the command with exit code 3: nothing was written, because the user must decide something.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NeedsDecision(String);

/// Ends the command with this code, when all has been said already.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
struct Exit(u8);

impl Cli {
    /// The whole command line, with the arguments and help of every command.
    pub fn described() -> clap::Command {
        let mut command = Self::command();
        command.build();
        command
    }

    /// Builds only the command that is named. Help, aliases and errors need them all.
    fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|_| {
            Self::from_arg_matches(&Self::described().get_matches()).unwrap_or_else(|it| it.exit())
        })
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arguments();
    if cli.serve && cli.command.is_some() {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        Cli::described().error(conflict, "--serve takes no command").exit();
    }
    explain_database_panics();
    let result = panic::catch_unwind(AssertUnwindSafe(|| run(cli)));
    let result =
        result.unwrap_or_else(|_| Err(Exit(if IS_DAMAGED.load(Relaxed) { 1 } else { 101 }).into()));
    pager::wait();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => ExitCode::from(report(&error)),
    }
}

static IS_DAMAGED: AtomicBool = AtomicBool::new(false);

fn explain_database_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match store::is_database_panic(panic) {
        false => usual(panic),
        true if IS_DAMAGED.swap(true, Relaxed) => {}
        true => {
            _ = report(&anyhow::anyhow!("cannot read the history: {panic}\n{}", store::DAMAGE_HINT))
        }
    }));
}

fn run(cli: Cli) -> Result<()> {
    match cli.color {
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        ColorChoice::Auto => {}
    }
    // A hook must not fail, even where the folder is gone.
    if let Some(Command::Hook(hook)) = cli.command {
        return match cli.folder.map(std::env::set_current_dir) {
            Some(Err(_)) => Ok(()),
            _ => hook.run(),
        };
    }
    if let Some(folder) = &cli.folder {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot enter {}", folder.display()))?;
    }
    let context = Context::new(cli.json, !cli.no_pager)?;
    match cli.command {
        Some(command) => command.run(&context),
        None if cli.serve => commands::serve::run(&context, cli.detached),
        None => commands::dashboard::run(&context),
    }
}

/// Prints an error and returns its exit code.
fn report(error: &anyhow::Error) -> u8 {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if error.downcast_ref().is_some_and(is_closed_pipe) {
        return 0;
    }
    if let Some(Exit(code)) = error.downcast_ref() {
        return *code;
    }
    let report = crate::model::ErrorReport::of(error);
    let needs_decision =
        error.is::<NeedsDecision>() || report.kind == crate::model::ErrorKind::NeedsDecision;
    let mut stderr = anstream::stderr();
    let _ =
        write!(stderr, "{ERROR}{}:{ERROR:#} ", if needs_decision { "stopped" } else { "error" });
    let hint = store::is_database_damage(error).then_some(store::DAMAGE_HINT);
    for line in report.to_string().lines().chain(hint).map(crate::model::wording::printable) {
        let _ = match line.strip_prefix("hint:") {
            Some(hint) => writeln!(stderr, "{HINT}hint:{HINT:#}{hint}"),
            None => writeln!(stderr, "{line}"),
        };
    }
    if needs_decision { 3 } else { 1 }
}
