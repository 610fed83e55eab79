//! Chooses the project's test command, and runs it on the present files.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::app::history::TestView;
use crate::app::{App, json};
use crate::engine::query;
use crate::model::{ChangeId, Error, ErrorKind, Hint, ProjectPath, StateId, TestCommand};
use crate::platform;
use crate::sandbox;
pub use crate::sandbox::{Cancel, Cancelled, Stream, SuggestedCommand, TestRequest};

/// Returns the config's test command, or else that of the package around the absolute path `dir`.
pub fn suggest_command(app: &App, dir: &Path) -> Option<SuggestedCommand> {
    let dir = app.engine.location().project_path(dir).unwrap_or_default();
    sandbox::test_command(&app.engine, &dir)
}

/// Returns the command to run in `dir`, given what the user typed: a shell line as one argument,
/// a program and its arguments, or nothing for the suggested command.
pub fn choose_command(app: &App, args: &[String], dir: ProjectPath) -> Result<SuggestedCommand> {
    let text = match args {
        [] => return sandbox::test_command(&app.engine, &dir).ok_or_else(|| no_tests().into()),
        [first, ..] if first.trim().is_empty() => bail!(
            Error::new(ErrorKind::InvalidInput, "the test command is empty")
                .hint(Hint::advice("give one, such as \"npm test\""))
        ),
        [line] => line.clone(),
        _ => platform::shell_line(args),
    };
    Ok(SuggestedCommand { command: TestCommand { text, folder: dir }, needs_approval: false })
}

fn no_tests() -> Error {
    let message = "found no tests for npm, pnpm, yarn, bun, pytest, cargo or go here";
    let advice = "give the command in quotes, or set \"test_command\" in .whydid/config.json";
    Error::new(ErrorKind::NotFound, message).hint(Hint::advice(advice))
}

/// Notes that the user has seen the config's command, and agrees to run it now and in future.
pub fn approve_command(app: &App, command: &TestCommand) -> Result<()> {
    sandbox::approve_test_command(&app.engine, &command.text)
}

/// Describes how the tests ended on the present files.
#[derive(Serialize)]
pub struct TestRun {
    /// The command, and how it ended.
    #[serde(flatten)]
    pub result: TestView,
    #[serde(serialize_with = "json::optional_text")]
    state: Option<StateId>,
    /// The change that shows the result. There is none if the run says nothing about the files,
    /// because the command could not start or asked for a skip.
    #[serde(skip)]
    pub change: Option<ChangeId>,
    /// Whether recorded files changed during the run.
    #[serde(skip)]
    pub files_changed: bool,
}

/// Runs the tests in the project itself, and attaches the result to the present state.
pub fn run_tests(
    app: &App,
    request: &TestRequest,
    on_output: &mut dyn FnMut(Stream, &str),
) -> Result<TestRun> {
    let tested = sandbox::run_tests(&app.engine, request, on_output)?;
    let change = match tested.state {
        Some(state) => Some(query::change_at(&app.engine.snapshot()?, state)?.id),
        None => None,
    };
    Ok(TestRun {
        result: TestView::from(&tested.result),
        state: tested.state,
        change,
        files_changed: tested.files_changed,
    })
}
