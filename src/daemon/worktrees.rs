//! Gives each new linked worktree a history, and a watcher that takes its first snapshot.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::log::Log;
use super::process;
use crate::engine::project::{self, Engine, Worktree};
use crate::engine::{query, record};
use crate::model::{ErrorReport, Time, UserDirs};

/// Gives the worktree that holds `dir` its history, if it is a new one of a whydid project.
pub fn adopt_enclosing_worktree(dir: &Path, user: &UserDirs) -> Result<()> {
    let Some(worktree) = Worktree::find_new(dir, user) else { return Ok(()) };
    create_store(&worktree, user)?;
    record::adopt_worktree(&worktree, user)
}

/// Makes a worktree's store. A new one starts with its parent's autostart setting.
pub(super) fn create_store(worktree: &Worktree, user: &UserDirs) -> Result<()> {
    let had_history = worktree.has_history();
    record::create_worktree_store(worktree, user)?;
    if !had_history {
        process::copy_autostart(&worktree.parent, &worktree.location)?;
    }
    Ok(())
}

/// Starts a watcher in each worktree that appears while this one runs.
#[derive(Default)]
pub(super) struct WorktreeMonitor {
    /// The name and the time of creation of each worktree that has been dealt with.
    handled: HashSet<(OsString, Time)>,
}

impl WorktreeMonitor {
    /// Starts watchers in the new worktrees. Those that are older than the history are left until an
    /// agent or a command runs in them.
    pub(super) fn start_new_watchers(&mut self, engine: &Engine, log: &Log) {
        for worktree in project::linked_worktrees(engine.location()) {
            let checkout = &worktree.checkout;
            if !checkout.is_ready || !self.handled.insert((checkout.name.clone(), checkout.created))
            {
                continue;
            }
            let head = engine.snapshot().and_then(|snapshot| query::get_head(&snapshot));
            if worktree.is_new() && head.is_ok_and(|head| checkout.created >= head.started) {
                start_watcher(&worktree, engine.user(), log);
            }
        }
    }
}

fn start_watcher(worktree: &Worktree, user: &UserDirs, log: &Log) {
    let root = worktree.location.root.display();
    match create_store(worktree, user).and_then(|()| process::spawn(&worktree.location)) {
        Ok(child) => {
            log.line(format_args!("started a watcher in the new worktree {root}"));
            child.reap_later();
        }
        Err(error) => {
            log.line(format_args!("cannot watch the worktree {root}: {}", ErrorReport::of(&error)));
        }
    }
}
