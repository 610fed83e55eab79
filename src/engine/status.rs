//! Whether the project is protected right now.

use anyhow::Result;

use super::{AgentStatus, Cover, Engine, Row, Usage, WatcherInfo, Worktree};
use crate::model::{GitHead, Head, StateId, TestResult, Unfinished, Unprotected};
use crate::worktree::Repository;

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
    pub cover: Cover,
    pub agents: Vec<AgentStatus>,
    pub worktrees: Vec<Worktree>,
}

impl Engine {
    pub fn status(&self) -> Result<Status> {
        let history = self.history()?;
        Ok(Status {
            head: history.head()?,
            watcher: self.location.watcher(),
            git: self.git_head(),
            changes: history.change_count()?,
            latest: history.nth_change(1)?.map(|change| history.row(change)).transpose()?,
            test: history.last_test()?,
            unprotected: history.unprotected()?,
            unfinished: history.unfinished()?,
            store_bytes: self.store.disk_use(),
            usage: self.usage(&history)?,
            cover: self.cover(),
            agents: self.agents()?,
            worktrees: self.location.worktrees(),
        })
    }

    /// Where git stands now, if the project is in a repository.
    pub fn git_head(&self) -> Option<GitHead> {
        Repository::around(self.root())?.head()
    }
}
