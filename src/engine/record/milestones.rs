use anyhow::{Result, ensure};

use super::begin;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::StateId;
use crate::store::tables;

pub fn set_milestone(engine: &Engine, state: StateId, label: &str) -> Result<()> {
    let (mut tx, label) = (begin::begin(engine)?, label.to_owned());
    if tx.snapshot().get(tables::MILESTONES, &label)?
        != Some(query::get_state(tx.snapshot(), state)?.id)
    {
        query::check_name_is_free(tx.snapshot(), &label)?;
        tx.writer.put(tables::MILESTONES, &label, &state)?;
    }
    tx.commit()
}

pub fn remove_milestone(engine: &Engine, label: &str) -> Result<()> {
    let (mut tx, label) = (begin::begin(engine)?, label.to_owned());
    ensure!(
        tx.snapshot().get(tables::MILESTONES, &label)?.is_some(),
        "there is no milestone \"{label}\"\nhint: `whydid milestone` lists them"
    );
    tx.writer.remove(tables::MILESTONES, &label);
    tx.commit()
}
