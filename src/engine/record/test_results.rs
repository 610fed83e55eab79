//! Stores how the user's test commands ended on states.

use std::collections::BTreeSet;

use anyhow::Result;

use super::forgotten;
use super::transaction::Transaction;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{StateId, TestResult, TextDigest};
use crate::store::tables::TEST_RESULTS;
use crate::store::{Order, Snapshot, Writer};

/// Stores results. Each replaces any earlier result of the same command on the same state.
pub fn save_test_results(
    engine: &Engine,
    results: impl IntoIterator<Item = (StateId, TestResult)>,
) -> Result<()> {
    let mut writer = engine.store.write()?;
    for (state, mut result) in results {
        let key = (state, query::test_command_key(&result.command));
        forgotten::mask_forgotten(writer.snapshot(), [&mut result])?;
        writer.put(TEST_RESULTS, &key, &result)?;
    }
    writer.commit()
}

/// Returns the states that have a result.
pub fn tested_states(snapshot: &Snapshot) -> Result<BTreeSet<StateId>> {
    let rows = snapshot.rows(TEST_RESULTS, .., Order::Ascending)?;
    rows.map(|row| row.map(|((state, _), _)| state)).collect()
}

/// Drops the results of the states that `keep` turns down.
pub fn retain_test_results(tx: &mut Transaction, keep: impl Fn(StateId) -> bool) -> Result<()> {
    tx.writer.retain(TEST_RESULTS, |(state, _), _| keep(*state))
}

/// Returns how many results have a command that quotes any of the texts.
pub fn count_quoting_test_results(snapshot: &Snapshot, texts: &[TextDigest]) -> Result<usize> {
    Ok(forgotten::masked_rows(snapshot, TEST_RESULTS, texts)?.len())
}

/// Masks the texts in the command of every result.
pub fn mask_test_results(writer: &mut Writer, texts: &[TextDigest]) -> Result<()> {
    forgotten::mask_rows(writer, TEST_RESULTS, texts)
}
