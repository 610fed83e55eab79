//! Testing the present, and the results that states carry.

use std::time::Duration;

use anyhow::Result;

use super::TestRequest;
use super::shell::{Ran, Shell, Stream};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{StateId, TestCommand, TestResult, Time};

/// The exit status by which a command says that it cannot judge a state.
pub const SKIP: i32 = 125;

pub struct Tested {
    pub result: TestResult,
    /// The state that was there when the run began. `None` if the run says nothing about it,
    /// because the command could not start or asked for a skip.
    pub state: Option<StateId>,
    /// Whether recorded files changed during the run.
    pub files_changed: bool,
}

impl Ran {
    pub fn result(&self, command: &TestCommand) -> TestResult {
        TestResult {
            command: command.clone(),
            status: self.status,
            time: Time::now(),
            took: self.took,
        }
    }
}

/// Runs the tests in the project itself, and attaches the result to the present state.
pub fn run_tests(
    engine: &Engine,
    request: &TestRequest,
    on_output: &mut dyn FnMut(Stream, &str),
) -> Result<Tested> {
    record::catch_up(engine)?;
    let state = query::get_head(&engine.snapshot()?)?.state;
    let shell = Shell {
        command: &request.command.text,
        folder: &request.command.folder.on_disk(engine.root()),
        environment: &request.environment,
        timeout: request.timeout.unwrap_or(Duration::MAX),
        separate_streams: true,
        cancel: &request.cancel,
        sandbox: None,
    };
    let ran = shell.run(on_output)?;
    let result = ran.result(&request.command);
    let judged = (!ran.could_not_start() && ran.status != Some(SKIP)).then_some(state);
    record::save_test_results(engine, judged.map(|state| (state, result.clone())))?;
    record::catch_up(engine)?;
    let files_changed = query::get_head(&engine.snapshot()?)?.state != state;
    Ok(Tested { result, state: judged, files_changed })
}
