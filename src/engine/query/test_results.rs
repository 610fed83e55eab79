//! Reads the results of running the user's tests on states.

use anyhow::Result;

use crate::model::{StateId, TestCommand, TestResult, digest};
use crate::store::tables::TEST_RESULTS;
use crate::store::{Order, Snapshot};

/// Returns the key under which a command's result on a state is stored.
pub fn test_command_key(command: &TestCommand) -> u64 {
    digest(&[command.folder.as_bytes(), command.text.as_bytes()])
}

/// Returns the latest result on a state, whatever the command.
pub fn test_at(snapshot: &Snapshot, state: StateId) -> Result<Option<TestResult>> {
    let mut results = Vec::new();
    for row in snapshot.rows(TEST_RESULTS, (state, 0)..=(state, u64::MAX), Order::Ascending)? {
        let (_, result) = row?;
        results.push(result);
    }
    Ok(results.into_iter().max_by_key(|result| result.time))
}

/// Returns the newest state that was tested, and its latest result.
pub fn last_test(snapshot: &Snapshot) -> Result<Option<(StateId, TestResult)>> {
    let Some(row) = snapshot.rows(TEST_RESULTS, .., Order::Descending)?.next() else {
        return Ok(None);
    };
    let ((state, _), _) = row?;
    Ok(test_at(snapshot, state)?.map(|result| (state, result)))
}

/// Returns a command's result on every state on which it has run, oldest first.
pub fn test_results_of(
    snapshot: &Snapshot,
    command: &TestCommand,
) -> Result<Vec<(StateId, TestResult)>> {
    let mut results = Vec::new();
    for row in snapshot.rows(TEST_RESULTS, .., Order::Ascending)? {
        let ((state, _), result) = row?;
        if result.command == *command {
            results.push((state, result));
        }
    }
    Ok(results)
}
