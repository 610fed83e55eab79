//! Tests the present files, and stores the result with their state.

use std::time::Duration;

use anyhow::Result;

use super::request::TestRequest;
use super::run_result::SKIP_STATUS;
use super::shell::{Shell, Stream};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{StateId, TestResult};

/// What a run of the tests in the project itself found.
pub struct TestOutcome {
    pub result: TestResult,
    /// The state that was there when the run began. It is `None` if the run says nothing about that
    /// state, because the command could not start or asked for a skip.
    pub state: Option<StateId>,
    /// Whether recorded files changed during the run.
    pub files_changed: bool,
}

/// Runs the tests in the project itself, and attaches the result to the present state.
pub fn run_tests(
    engine: &Engine,
    request: &TestRequest,
    on_output: &mut dyn FnMut(Stream, &str),
) -> Result<TestOutcome> {
    record::catch_up(engine)?;
    let state = query::get_head(&engine.snapshot()?)?.state;
    let shell = Shell {
        command: &request.command.text,
        dir: &request.command.folder.on_disk(engine.root()),
        environment: &request.environment,
        timeout: request.timeout.unwrap_or(Duration::MAX),
        separate_streams: true,
        cancel: &request.cancel,
        sandbox: None,
    };
    let run = shell.run(on_output)?;
    let result = run.to_test_result(&request.command, engine.now());

    let has_verdict = !run.could_not_start() && run.status != Some(SKIP_STATUS);
    let judged_state = has_verdict.then_some(state);
    record::save_test_results(engine, judged_state.map(|state| (state, result.clone())))?;

    record::catch_up(engine)?;
    let files_changed = query::get_head(&engine.snapshot()?)?.state != state;
    Ok(TestOutcome { result, state: judged_state, files_changed })
}
