//! Starting a watcher in each new linked worktree, which then takes its own first snapshot.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::Result;

use super::log::Log;
use super::process;
use crate::engine::project::{self, Engine, Worktree};
use crate::engine::query;
use crate::model::{Time, UserDirs};

/// Gives the worktree that holds `folder` its history, if it is a new one of a whydid project.
pub fn adopt_around(folder: &std::path::Path, user: &UserDirs) -> Result<()> {
    let Some(worktree) = Worktree::new_around(folder, user) else { return Ok(()) };
    reserve(&worktree, user)?;
    worktree.adopt(user.clone())
}

/// A worktree starts with its parent's wish for a watcher.
pub(super) fn reserve(worktree: &Worktree, user: &UserDirs) -> Result<()> {
    let is_fresh = !worktree.has_history();
    worktree.reserve(user)?;
    if is_fresh {
        process::copy_wish(&worktree.parent, &worktree.location)?;
    }
    Ok(())
}

/// The worktrees that this watcher has seen to.
#[derive(Default)]
pub struct Adopter(HashSet<(OsString, Time)>);

impl Adopter {
    /// Those older than the history are left until an agent or a command runs in them.
    pub fn look(&mut self, engine: &Engine, log: &Log) {
        for worktree in project::linked_worktrees(engine.location()) {
            let checkout = &worktree.checkout;
            if !checkout.is_ready || !self.0.insert((checkout.name.clone(), checkout.created)) {
                continue;
            }
            let started = engine
                .snapshot()
                .and_then(|snapshot| query::get_head(&snapshot))
                .map(|head| head.started);
            if !worktree.is_new() || !started.is_ok_and(|started| checkout.created >= started) {
                continue;
            }
            let root = worktree.location.root.display();
            match reserve(&worktree, engine.user())
                .and_then(|()| process::spawn(&worktree.location))
            {
                Ok(child) => {
                    log.line(format_args!("started a watcher in the new worktree {root}"));
                    child.reap_later();
                }
                Err(error) => log.line(format_args!("cannot watch the worktree {root}: {error:#}")),
            }
        }
    }
}
