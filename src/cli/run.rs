//! Parses the command line, and runs what it names.

use std::env;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, Result};
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};

use super::commands::{self, Command};
use super::context::Context;
use super::exit::{self, Exit};
use super::pager;
use crate::app::errors;
use crate::app::watcher::serve::{self, ServeMode};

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
    dir: Option<PathBuf>,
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

impl Cli {
    /// Returns the whole command line, with the arguments and help of every command.
    pub fn described() -> clap::Command {
        let mut command = Self::command();
        command.build();
        command
    }

    /// Parses this process's arguments. The first try builds only the command that is named; help,
    /// aliases and errors need them all.
    fn from_args() -> Self {
        Self::try_parse().unwrap_or_else(|_| {
            let matches = Self::described().get_matches();
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }
}

/// Set once a panic has been found to come from a corrupt database, and has been reported as such.
static IS_DATABASE_DAMAGED: AtomicBool = AtomicBool::new(false);

/// Runs whydid with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::from_args();
    if cli.serve && cli.command.is_some() {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        Cli::described().error(conflict, "--serve takes no command").exit();
    }
    explain_database_panics();
    let result = panic::catch_unwind(AssertUnwindSafe(|| run(cli))).unwrap_or_else(|_| {
        let code = if IS_DATABASE_DAMAGED.load(Relaxed) { 1 } else { 101 };
        Err(Exit(code).into())
    });
    pager::wait();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => ExitCode::from(exit::report_error(&error)),
    }
}

/// Makes a panic that a corrupt database causes print as an ordinary error, once.
fn explain_database_panics() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !errors::is_database_panic(panic) {
            usual_hook(panic);
        } else if !IS_DATABASE_DAMAGED.swap(true, Relaxed) {
            exit::print_report(&errors::report_database_panic(panic));
        }
    }));
}

fn run(cli: Cli) -> Result<()> {
    match cli.color {
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        ColorChoice::Auto => {}
    }
    // A hook must not fail, even where the directory is gone.
    if let Some(Command::Hook(hook)) = cli.command {
        if cli.dir.is_none_or(|dir| env::set_current_dir(dir).is_ok()) {
            hook.run();
        }
        return Ok(());
    }
    if let Some(dir) = &cli.dir {
        env::set_current_dir(dir).with_context(|| format!("cannot enter {}", dir.display()))?;
    }
    let context = Context {
        dir: current_dir()?,
        user: crate::app::user::user_dirs(),
        json: cli.json,
        may_page: !cli.no_pager && !cli.json,
    };
    match cli.command {
        Some(command) => command.run(&context, Cli::described),
        None if cli.serve => {
            let mode = if cli.detached { ServeMode::Detached } else { ServeMode::Foreground };
            serve::serve(&context.dir, &context.user, mode)
        }
        None => commands::dashboard::run(&context),
    }
}

/// Returns the current directory. The shell still knows the name of one that has been deleted.
fn current_dir() -> Result<PathBuf> {
    let from_shell = env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
    env::current_dir()
        .or_else(|error| from_shell.ok_or(error))
        .context("cannot tell the current folder")
}
