//! Reports whether the project is protected right now.

use anyhow::Result;

use crate::engine::project::{self, BackupStatus, Engine, WatcherInfo, Worktree};
use crate::engine::query::{self, AgentStatus, ChangeRow, DiskUsage};
use crate::model::{GitHead, Head, StateId, TestResult, Unfinished, Unprotected};

/// Holds all that `whydid status` reports.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub head: Head,
    /// The watcher, if one is running.
    pub watcher: Option<WatcherInfo>,
    pub git: Option<GitHead>,
    /// How many changes the history has.
    pub changes: usize,
    /// The newest change.
    pub latest: Option<ChangeRow>,
    /// The newest state that was tested, and how that ended.
    pub test: Option<(StateId, TestResult)>,
    /// The paths that are neither recorded nor ignored.
    pub unprotected: Vec<Unprotected>,
    /// The latest operation that was cut short.
    pub unfinished: Option<Unfinished>,
    pub store_bytes: u64,
    pub usage: DiskUsage,
    /// How far the history would survive the deletion of `.whydid/`.
    pub backup: BackupStatus,
    pub agents: Vec<AgentStatus>,
    pub worktrees: Vec<Worktree>,
}

/// Returns the project's status. It also brings the backup up to date, since only trying shows
/// whether there can be one.
pub fn project_status(engine: &Engine) -> Result<Status> {
    let snapshot = engine.snapshot()?;
    Ok(Status {
        head: query::get_head(&snapshot)?,
        watcher: project::watcher_info(engine.location()),
        git: engine.git_head(),
        changes: query::change_count(&snapshot)?,
        latest: query::nth_change(&snapshot, 1)?
            .map(|change| query::change_row(&snapshot, change))
            .transpose()?,
        test: query::last_test(&snapshot)?,
        unprotected: query::unprotected_paths(&snapshot)?,
        unfinished: query::latest_unfinished(&snapshot)?,
        store_bytes: engine.store.disk_usage(),
        usage: query::disk_usage(engine, &snapshot)?,
        backup: project::backup_status(engine),
        agents: query::agent_statuses(engine)?,
        worktrees: project::linked_worktrees(engine.location()),
    })
}
