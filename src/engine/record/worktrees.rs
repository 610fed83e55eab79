//! Starts the history of a project's linked git worktree.

use anyhow::Result;

use super::init::{self, InitMode};
use super::{backup, forgotten};
use crate::engine::project::{self, Engine, Worktree};
use crate::model::UserDirs;
use crate::platform;
use crate::store::Store;

/// Makes a worktree's store, with the parent's settings. This is quick, unlike the first snapshot.
pub fn create_worktree_store(worktree: &Worktree, user: &UserDirs) -> Result<()> {
    let Worktree { location, parent, .. } = worktree;
    if project::loss_warning(location).is_some() {
        // An earlier worktree stood here. Its history goes on, so that its work can be had back.
        backup::put_back(&Engine::open(&location.root, user.clone())?)?;
        return Ok(());
    }
    if location.has_history() {
        return Ok(());
    }
    let store = Store::create(&location.store_dirs)?;
    // A session that moves here may repeat what its project was told to forget.
    let forgotten_texts = Store::open(&parent.store_dirs)
        .and_then(|parent_store| forgotten::forgotten_texts(&parent_store.read()?))
        .unwrap_or_default();
    if !forgotten_texts.is_empty() {
        let mut writer = store.write()?;
        forgotten::add_forgotten_texts(&mut writer, &forgotten_texts)?;
        writer.commit()?;
    }
    if let Ok(config) = platform::read_private_file(&project::config_file(parent)) {
        platform::replace_private_file(&project::config_file(location), &config)?;
    }
    Ok(())
}

/// Takes a worktree's first snapshot, or waits for the process that is taking it.
pub fn adopt_worktree(worktree: &Worktree, user: &UserDirs) -> Result<()> {
    create_worktree_store(worktree, user)?;
    init::init_project(&worktree.location.root, user.clone(), InitMode::Checked, &())?;
    worktree.mark_adopted()
}
