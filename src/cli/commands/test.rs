//! `whydid test`.

use std::io::{self, Write};

use anyhow::Result;

use crate::app::test::{self, Stream};
use crate::cli::output::note;
use crate::cli::test_args::{TestArgs, interruptible};
use crate::cli::{Context, Exit};

/// The exit code for tests that timed out, as the `timeout` program has it.
const TIMED_OUT: u8 = 124;

/// Run the tests, and attach the result to the present state
///
/// Exits with the command's status. `list`, `status` and `recap` show the result, and `bisect`
/// starts from the last state that passed.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid test\n  whydid test \"make check\"\n  whydid test -- pytest -x"
)]
pub struct Args {
    #[command(flatten)]
    test: TestArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let request = self.test.request(context, &app)?;
        note(format_args!("Running {}", request.command.text));
        let run = interruptible(&request.cancel, || {
            test::run_tests(&app, &request, &mut |stream, text| {
                // With --json, stdout is for the result alone.
                let stream = if context.json { Stream::Stderr } else { stream };
                // The result is still worth having if nobody reads the output.
                let _ = relay(stream, text);
            })
        })?;

        if context.json {
            let mut out = context.output();
            out.json(&run)?;
            out.finish()?;
        } else if let Some(change) = run.change {
            note(format_args!(
                "Tests {} in {:.1} s; noted on change {change}",
                run.result.outcome, run.result.seconds
            ));
        } else {
            note("The command could not start, or asked for a skip, so no result was noted.");
        }
        if run.files_changed {
            note("Files changed while the tests ran; the result is for the state before that.");
        }
        match run.result.status {
            Some(0) => Ok(()),
            Some(status) => Err(Exit(u8::try_from(status).unwrap_or(1)).into()),
            None => Err(Exit(TIMED_OUT).into()),
        }
    }
}

/// Passes some of the tests' output on at once.
fn relay(stream: Stream, text: &str) -> io::Result<()> {
    match stream {
        Stream::Stdout => {
            io::stdout().write_all(text.as_bytes())?;
            io::stdout().flush()
        }
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    }
}
