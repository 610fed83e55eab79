use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use crate::cli::output::note;
use crate::cli::render::json;
use crate::cli::test_args::{TestArgs, interruptible};
use crate::cli::{Context, Exit};
use crate::engine::query;
use crate::sandbox::{self, Stream};

/// What `timeout` exits with.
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
        let engine = context.open()?;
        let request = self.test.request(context, &engine)?;
        note(format_args!("Running {}", request.command.text));
        let mut stream = |stream, text: &str| {
            // The result is still worth having if nobody reads the output.
            let _ = match stream == Stream::Stdout && !context.json {
                true => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
                false => io::stderr().write_all(text.as_bytes()),
            };
        };
        let tested =
            interruptible(&request.cancel, || sandbox::run_tests(&engine, &request, &mut stream))?;
        if context.json {
            let mut out = context.output();
            let mut line = json::test(&tested.result);
            line["state"] = json!(tested.state.map(|state| state.to_string()));
            out.json(&line)?;
            out.finish()?;
        } else if let Some(state) = tested.state {
            let change = query::change_at(&engine.snapshot()?, state)?.id;
            let (word, seconds) = (tested.result.word(), tested.result.took.as_secs_f64());
            note(format_args!("Tests {word} in {seconds:.1} s; noted on change {change}"));
        } else {
            note("The command could not start, or asked for a skip, so no result was noted.");
        }
        if tested.files_changed {
            note("Files changed while the tests ran; the result is for the state before that.");
        }
        match tested.result.status {
            Some(0) => Ok(()),
            Some(status) => Err(Exit(u8::try_from(status).unwrap_or(1)).into()),
            None => Err(Exit(TIMED_OUT).into()),
        }
    }
}
