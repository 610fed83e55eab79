//! Items that belong to other modules.

use anyhow::Result;

use crate::engine::maintenance;
use crate::engine::project::Engine;
use crate::model::{Cause, Change};

#[deprecated(note = "use `maintenance::Status`")]
pub type Status = maintenance::Status;

#[deprecated(note = "use `maintenance::project_status`")]
pub fn project_status(engine: &Engine) -> Result<maintenance::Status> {
    maintenance::project_status(engine)
}

impl Change {
    /// Returns whether this is a hand edit with no message. Lists fold runs of these into one row.
    pub fn is_plain_edit(&self) -> bool {
        self.cause == Cause::Hand && self.message.is_none()
    }
}
