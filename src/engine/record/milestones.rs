//! Sets and removes milestones, which are the user's names for states.

use anyhow::Result;

use super::begin;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{Error, ErrorKind, Hint, StateId};
use crate::store::tables::MILESTONES;

/// Gives a state a name. Fails if the name is taken, unless it is this state's already.
pub fn set_milestone(engine: &Engine, state: StateId, name: &str) -> Result<()> {
    let name = name.to_owned();
    let mut tx = begin::begin(engine)?;
    let state = query::get_state(tx.snapshot(), state)?;
    if tx.snapshot().get(MILESTONES, &name)? != Some(state.id) {
        query::check_name_is_free(tx.snapshot(), &name)?;
        tx.writer.put(MILESTONES, &name, &state.id)?;
    }
    tx.commit()
}

/// Removes a milestone, and leaves its state as it is.
pub fn remove_milestone(engine: &Engine, name: &str) -> Result<()> {
    let name = name.to_owned();
    let mut tx = begin::begin(engine)?;
    if tx.snapshot().get(MILESTONES, &name)?.is_none() {
        let error = Error::new(ErrorKind::NotFound, format!("there is no milestone \"{name}\""));
        return Err(error.hint(Hint::run("whydid milestone", "lists them")).into());
    }
    tx.writer.remove(MILESTONES, &name);
    tx.commit()
}
