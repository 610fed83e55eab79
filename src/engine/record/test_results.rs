use anyhow::Result;

use super::forgotten;
use crate::engine::project::Engine;
use crate::engine::query::key;
use crate::model::{StateId, TestResult};
use crate::store::tables::TEST_RESULTS;

pub fn save_test_results(
    engine: &Engine,
    results: impl IntoIterator<Item = (StateId, TestResult)>,
) -> Result<()> {
    let mut writer = engine.store.write()?;
    for (state, mut result) in results {
        let key = (state, key(&result.command));
        forgotten::mask_forgotten(writer.snapshot(), [&mut result])?;
        writer.put(TEST_RESULTS, &key, &result)?;
    }
    writer.commit()
}
