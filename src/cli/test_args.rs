//! What `test` and `bisect` share: which command to run, and how it is stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};

use super::output::note;
use super::{Context, Exit, ask};
use crate::app::test::{self, Cancel, Cancelled, TestRequest};
use crate::app::{App, system};
use crate::model::{Error, ErrorKind, Hint, TestCommand};

/// The exit code that a shell reports for a command which Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct TestArgs {
    /// A shell command in quotes, or its words after -- [default: the config's, or detected]
    command: Vec<String>,
    /// Kill a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Do not ask, even before running the config's command for the first time
    #[arg(short, long)]
    pub yes: bool,
}

impl TestArgs {
    /// Returns the request to run the tests, once the user has approved the command if they must.
    pub fn request(&self, context: &Context, app: &App) -> Result<TestRequest> {
        let current_dir = context.path(app, &context.dir)?;
        let chosen = test::choose_command(app, &self.command, current_dir)?;
        if chosen.needs_approval {
            self.approve(app, &chosen.command)?;
        }
        Ok(TestRequest {
            command: chosen.command,
            environment: std::env::vars_os().collect(),
            timeout: self.timeout.map(Duration::from_secs),
            cancel: Cancel::default(),
        })
    }

    /// Shows a command that only the project's config names, and fails unless the user agrees to it.
    fn approve(&self, app: &App, command: &TestCommand) -> Result<()> {
        note(format_args!(
            "The project's config names a test command that you have not run here: {}",
            command.text
        ));
        if !self.yes {
            if !ask::can_ask() {
                let message = "there is no terminal to ask on, so nothing was run";
                let hint = Hint::advice("if you trust that command, add --yes");
                bail!(Error::new(ErrorKind::NeedsDecision, message).hint(hint));
            }
            ask::confirm("Run it, now and in future?")?;
        }
        test::approve_command(app, command)
    }
}

/// Runs `work`. Meanwhile Ctrl-C and the other signals that would end the process cancel the work
/// instead, so that it can clean up.
pub fn interruptible<T>(cancel: &Cancel, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_done = Arc::new(AtomicBool::new(false));
    for &signal in system::TERMINATION_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, is_done.clone())?;
        signal_hook::flag::register(signal, cancel.0.clone())?;
    }
    let result = work();
    is_done.store(true, Ordering::SeqCst);
    match result {
        Err(error) if error.is::<Cancelled>() => {
            note("Interrupted.");
            Err(Exit(INTERRUPTED).into())
        }
        result => result,
    }
}
