//! Finds and opens a project: its location, settings, watcher lock, spool and backup.

mod backup;
mod config_access;
mod engine;
mod location;
mod ownership;
mod reset;
mod settings;
mod spool;
mod watcher_lock;
mod worktrees;

pub use backup::{
    BackupStatus, backup_status, find_lost, hold, loss_warning, put_back, update_backup,
};
pub use engine::Engine;
pub use location::{Location, NoHistory};
pub use ownership::{check_owner, check_user_folders};
pub use reset::{
    config_after_reset, delete_history, move_history_out, set_aside_as, set_aside_folder,
    start_with,
};
pub use settings::{Settings, config_file};
pub use spool::{Checkpoint, Message, Request, Spool};
pub use watcher_lock::{WatcherInfo, WatcherLock, claim_watcher_lock, watcher_info};
pub use worktrees::{Worktree, git_folders, linked_worktrees, parent_project, session_roots};
