//! Finds and opens a project: its location, settings, watcher lock, spool and backup.

mod backup;
mod config_access;
mod engine;
mod location;
mod ownership;
mod reset;
mod settings;
mod spool;
mod store_copy;
mod watcher_lock;
mod worktrees;

pub use backup::{
    BackupStatus, PutBack, backup_status, find_lost, hold_store_files, loss_warning,
    restore_store_dir, update_backup,
};
pub use engine::Engine;
pub use location::{Location, is_no_history};
pub use ownership::check_user_dirs;
pub use reset::{
    config_after_reset, delete_history, move_history_out, set_aside_as, set_aside_dir,
    write_initial_config,
};
pub use settings::{Settings, config_file};
pub use spool::{Checkpoint, Spool, SpoolMessage, SpooledRequest};
pub use watcher_lock::{WatcherInfo, WatcherLock, claim_watcher_lock, watcher_info};
pub use worktrees::{GitDir, Worktree, git_dirs, linked_worktrees, parent_project, session_roots};
