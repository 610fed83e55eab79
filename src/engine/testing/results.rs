//! Testing the present, and the results that states carry.

use std::time::Duration;

use anyhow::Result;

use super::{Ran, Shell, Stream, TestRequest};
use crate::engine::{Engine, History, Order};
use crate::model::{Change, StateId, TestCommand, TestResult, Time, digest};
use crate::store::tables::TEST_RESULTS;

/// The exit status by which a command says that it cannot judge a state.
pub const SKIP: i32 = 125;

fn key(command: &TestCommand) -> u64 {
    digest(&[command.folder.as_bytes(), command.text.as_bytes()])
}

pub struct Tested {
    pub result: TestResult,
    /// The state that was there when the run began. `None` if the run says nothing about it,
    /// because the command could not start or asked for a skip.
    pub state: Option<StateId>,
    /// Whether recorded files changed during the run.
    pub files_changed: bool,
}

impl Ran {
    pub(in crate::engine) fn result(&self, command: &TestCommand) -> TestResult {
        TestResult {
            command: command.clone(),
            status: self.status,
            time: Time::now(),
            took: self.took,
        }
    }
}

impl Engine {
    /// Runs the tests in the project itself, and attaches the result to the present state.
    pub fn test(
        &self,
        request: &TestRequest,
        on_output: &mut dyn FnMut(Stream, &str),
    ) -> Result<Tested> {
        self.catch_up()?;
        let state = self.history()?.head()?.state;
        let shell = Shell {
            command: &request.command.text,
            folder: &request.command.folder.on_disk(self.root()),
            environment: &request.environment,
            timeout: request.timeout.unwrap_or(Duration::MAX),
            separate_streams: true,
            cancel: &request.cancel,
            sandbox: None,
        };
        let ran = shell.run(on_output)?;
        let result = ran.result(&request.command);
        let judged = (!ran.could_not_start() && ran.status != Some(SKIP)).then_some(state);
        self.save_test_results(judged.map(|state| (state, result.clone())))?;
        self.catch_up()?;
        let files_changed = self.history()?.head()?.state != state;
        Ok(Tested { result, state: judged, files_changed })
    }

    pub(in crate::engine) fn save_test_results(
        &self,
        results: impl IntoIterator<Item = (StateId, TestResult)>,
    ) -> Result<()> {
        let mut writer = self.store.write()?;
        for (state, mut result) in results {
            let key = (state, key(&result.command));
            writer.mask_forgotten([&mut result])?;
            writer.put(TEST_RESULTS, &key, &result)?;
        }
        writer.commit()
    }
}

impl History {
    /// The latest result on a state, whatever the command.
    pub fn test_at(&self, state: StateId) -> Result<Option<TestResult>> {
        let rows = self.rows(TEST_RESULTS, (state, 0)..=(state, u64::MAX), Order::Ascending)?;
        let results: Vec<_> = rows.map(|row| Ok(row?.1)).collect::<Result<_>>()?;
        Ok(results.into_iter().max_by_key(|result| result.time))
    }

    /// The latest result on the state that a change left.
    pub fn test_of(&self, change: &Change) -> Result<Option<TestResult>> {
        self.test_at(change.last_state())
    }

    /// The newest state that was tested, and its latest result.
    pub fn last_test(&self) -> Result<Option<(StateId, TestResult)>> {
        let Some(row) = self.rows(TEST_RESULTS, .., Order::Descending)?.next() else {
            return Ok(None);
        };
        let state = row?.0.0;
        Ok(self.test_at(state)?.map(|result| (state, result)))
    }

    /// Every state on which this command has run, oldest first.
    pub(in crate::engine) fn results_of(
        &self,
        command: &TestCommand,
    ) -> Result<Vec<(StateId, TestResult)>> {
        let mut results = Vec::new();
        for row in self.rows(TEST_RESULTS, .., Order::Ascending)? {
            let ((state, _), result) = row?;
            results.extend((result.command == *command).then_some((state, result)));
        }
        Ok(results)
    }
}
