//! Old entry points, to be deleted once nothing calls them.

use std::path::Path;

use anyhow::Result;

use super::{InitMode, Setup};
use crate::model::UserDirs;
use crate::worktree::Observer;

#[deprecated(note = "use `record::init_project` with an `InitMode`")]
pub fn init(root: &Path, user: UserDirs, force: bool, observer: &dyn Observer) -> Result<Setup> {
    let mode = if force { InitMode::Forced } else { InitMode::Checked };
    super::init_project(root, user, mode, observer)
}
