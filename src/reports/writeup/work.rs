//! Selects the changes that a write-up covers.

use std::cmp::Reverse;

use anyhow::Result;

use crate::engine::project::Engine;
use crate::engine::query::{self, Uncommitted};
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;

/// Says what to write up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// All that has been recorded since git's last commit.
    SinceCommit,
    /// One session, named by its id or the start of it.
    Session(String),
    Changes(Vec<ChangeId>),
}

impl Work {
    /// Returns the changes that are not undone, newest first, and their net effect on each file.
    pub(super) fn select(&self, engine: &Engine, snapshot: &Snapshot) -> Result<Uncommitted> {
        let changes: Vec<Change> = match self {
            Self::SinceCommit => return query::uncommitted_changes(engine, snapshot),
            Self::Session(id) => {
                query::session_work(snapshot, &query::find_session(snapshot, id)?)?.own
            }
            Self::Changes(ids) => {
                ids.iter().map(|id| query::get_change(snapshot, *id)).collect::<Result<_>>()?
            }
        };
        let mut standing = Vec::new();
        for change in changes {
            if query::undone_by(snapshot, &change)?.is_none() {
                standing.push(change);
            }
        }
        standing.sort_by_key(|change| Reverse((change.last_state(), change.time)));
        Ok(Uncommitted { files: query::combined_files(snapshot, &standing)?, changes: standing })
    }
}
