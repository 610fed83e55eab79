//! Puts a history back into its project after `.whydid/` was deleted, and remembers when that was.

use anyhow::Result;

use super::begin;
use crate::engine::project::{self, Engine, PutBack};
use crate::model::Time;
use crate::store::tables::LOST_AT;
use crate::store::{self, Snapshot};

/// Gives the history its directory in the project again, if it has lost that.
pub fn put_back(engine: &Engine) -> Result<PutBack> {
    let location = engine.location();
    let mut tx = begin::begin(engine)?;
    if project::loss_warning(location).is_none() {
        return Ok(PutBack::default());
    }
    tx.writer.set(LOST_AT, &store::lost_at(&location.store_dirs)?)?;
    tx.commit()?;
    project::restore_store_dir(location, tx.snapshot())
}

/// Returns when `.whydid/` was deleted, unless the files that went with it have been recovered.
pub fn lost_at(snapshot: &Snapshot) -> Result<Option<Time>> {
    snapshot.cell(LOST_AT)
}

/// Notes that the files that went with `.whydid/` have been recovered.
pub fn clear_lost_at(engine: &Engine) -> Result<()> {
    let mut tx = begin::begin(engine)?;
    tx.writer.clear(LOST_AT);
    tx.commit()
}
