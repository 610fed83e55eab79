//! Whether the project is protected right now.

use anyhow::Result;

use super::changes::{self, Row};
use super::sessions::{self, AgentStatus};
use super::usage::{self, Usage};
use super::{current_tree, numbering, states, test_results, unfinished};
use crate::engine::project::{self, BackupStatus, Engine, WatcherInfo, Worktree};
use crate::model::{GitHead, Head, StateId, TestResult, Unfinished, Unprotected};

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub head: Head,
    pub watcher: Option<WatcherInfo>,
    pub git: Option<GitHead>,
    pub changes: usize,
    pub latest: Option<Row>,
    /// The newest state that was tested, and how that ended.
    pub test: Option<(StateId, TestResult)>,
    pub unprotected: Vec<Unprotected>,
    pub unfinished: Option<Unfinished>,
    pub store_bytes: u64,
    pub usage: Usage,
    pub cover: BackupStatus,
    pub agents: Vec<AgentStatus>,
    pub worktrees: Vec<Worktree>,
}

pub fn project_status(engine: &Engine) -> Result<Status> {
    let snapshot = engine.snapshot()?;
    Ok(Status {
        head: states::get_head(&snapshot)?,
        watcher: project::watcher_info(engine.location()),
        git: engine.git_head(),
        changes: changes::change_count(&snapshot)?,
        latest: numbering::nth_change(&snapshot, 1)?
            .map(|change| changes::change_row(&snapshot, change))
            .transpose()?,
        test: test_results::last_test(&snapshot)?,
        unprotected: current_tree::unprotected_paths(&snapshot)?,
        unfinished: unfinished::latest_unfinished(&snapshot)?,
        store_bytes: engine.store.disk_use(),
        usage: usage::disk_usage(engine, &snapshot)?,
        cover: project::backup_status(engine),
        agents: sessions::agent_statuses(engine)?,
        worktrees: project::linked_worktrees(engine.location()),
    })
}
