//! What `test` and `bisect` share: which command to run, and how it is stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};

use super::output::note;
use super::{Context, Exit, NeedsDecision, ask};
use crate::engine::project::Engine;
use crate::model::TestCommand;
use crate::platform;
use crate::sandbox::{self, Cancel, Cancelled, TestRequest};

/// What a shell reports for a command that Ctrl-C ended.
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
    pub fn request(&self, context: &Context, engine: &Engine) -> Result<TestRequest> {
        Ok(TestRequest {
            command: self.command(context, engine)?,
            environment: std::env::vars_os().collect(),
            timeout: self.timeout.map(Duration::from_secs),
            cancel: Cancel::default(),
        })
    }

    fn command(&self, context: &Context, engine: &Engine) -> Result<TestCommand> {
        let folder = context.path(engine, &context.folder)?;
        if let Some(first) = self.command.first() {
            ensure!(
                !first.trim().is_empty(),
                "the test command is empty\nhint: give one, such as \"npm test\""
            );
            let text = if self.command.len() == 1 {
                first.clone()
            } else {
                platform::shell_line(&self.command)
            };
            return Ok(TestCommand { text, folder });
        }
        let suggested = sandbox::test_command(engine, &folder).context(
            "found no tests for npm, pnpm, yarn, bun, pytest, cargo or go here\n\
             hint: give the command in quotes, or set \"test_command\" in .whydid/config.json",
        )?;
        if suggested.needs_approval {
            note(format_args!(
                "The project's config names a test command that you have not run here: {}",
                suggested.command.text
            ));
            if !self.yes && !ask::can_ask() {
                bail!(NeedsDecision("there is no terminal to ask on, so nothing was run\nhint: if you trust that command, add --yes".into()));
            }
            if !self.yes && ask::choose("Run it, now and in future?", &["no", "yes"])? == "no" {
                return Err(ask::declined());
            }
            sandbox::approve_test_command(engine, &suggested.command.text)?;
        }
        Ok(suggested.command)
    }
}

/// While `work` runs, Ctrl-C and its kin cancel it instead of ending the process, so it can clean up.
pub fn interruptible<T>(cancel: &Cancel, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_over = Arc::new(AtomicBool::new(false));
    for &signal in platform::ENDING_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, is_over.clone())?;
        signal_hook::flag::register(signal, cancel.0.clone())?;
    }
    let result = work();
    is_over.store(true, Ordering::SeqCst);
    match result {
        Err(error) if error.is::<Cancelled>() => {
            note("Interrupted.");
            Err(Exit(INTERRUPTED).into())
        }
        result => result,
    }
}
