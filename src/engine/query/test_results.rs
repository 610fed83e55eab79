use anyhow::Result;

use crate::model::{Change, StateId, TestCommand, TestResult, digest};
use crate::store::tables::TEST_RESULTS;
use crate::store::{Order, Snapshot};

pub fn key(command: &TestCommand) -> u64 {
    digest(&[command.folder.as_bytes(), command.text.as_bytes()])
}

/// The latest result on a state, whatever the command.
pub fn test_at(snapshot: &Snapshot, state: StateId) -> Result<Option<TestResult>> {
    let rows = snapshot.rows(TEST_RESULTS, (state, 0)..=(state, u64::MAX), Order::Ascending)?;
    let results: Vec<_> = rows.map(|row| Ok(row?.1)).collect::<Result<_>>()?;
    Ok(results.into_iter().max_by_key(|result| result.time))
}

/// The latest result on the state that a change left.
pub fn test_of(snapshot: &Snapshot, change: &Change) -> Result<Option<TestResult>> {
    test_at(snapshot, change.last_state())
}

/// The newest state that was tested, and its latest result.
pub fn last_test(snapshot: &Snapshot) -> Result<Option<(StateId, TestResult)>> {
    let Some(row) = snapshot.rows(TEST_RESULTS, .., Order::Descending)?.next() else {
        return Ok(None);
    };
    let state = row?.0.0;
    Ok(test_at(snapshot, state)?.map(|result| (state, result)))
}

/// Every state on which this command has run, oldest first.
pub fn results_of(
    snapshot: &Snapshot,
    command: &TestCommand,
) -> Result<Vec<(StateId, TestResult)>> {
    let mut results = Vec::new();
    for row in snapshot.rows(TEST_RESULTS, .., Order::Ascending)? {
        let ((state, _), result) = row?;
        results.extend((result.command == *command).then_some((state, result)));
    }
    Ok(results)
}
