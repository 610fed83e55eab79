use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Edit, ProjectPath};
use crate::store::tables::{FIRST_SNAPSHOT, HEAVY_FILES};
use crate::store::{self};

pub fn start_budget(tx: &mut Transaction) -> Result<()> {
    let bytes = tx.engine.store.disk_use();
    tx.writer.set(FIRST_SNAPSHOT, &bytes)?;
    tx.commit()
}

pub fn apply_budget(tx: &mut Transaction) -> Result<()> {
    let limit = query::size_limit(tx.snapshot(), &tx.settings.config)?;
    store::limit_size(&mut tx.writer, limit);
    Ok(())
}

fn entry_cost(tx: &Transaction, edit: &Edit) -> u64 {
    edit.after.entry().map_or(0, |entry| store::cost_of(&tx.writer, entry.hash))
}

pub fn edit_costs(tx: &Transaction, edits: &[Edit]) -> Vec<(ProjectPath, u64)> {
    let is_rewrite = |edit: &&Edit| edit.before.entry().and(edit.after.entry()).is_some();
    edits.iter().filter(is_rewrite).map(|edit| (edit.path.clone(), entry_cost(tx, edit))).collect()
}

pub fn charge(tx: &mut Transaction, edit: &Edit) -> Result<()> {
    match entry_cost(tx, edit) {
        0 => Ok(()),
        cost => {
            let bytes =
                tx.snapshot().get(HEAVY_FILES, &edit.path)?.unwrap_or(0).saturating_add(cost);
            tx.writer.put(HEAVY_FILES, &edit.path, &bytes)
        }
    }
}
