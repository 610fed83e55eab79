//! The stored types that only the engine uses. Those that other layers use too are in `model`.

use serde::{Deserialize, Serialize};

use crate::model::{
    ChangeId, ContentHash, IndexEntry, ProjectPath, ReflogCursor, Stamp, StateId, Time,
};

/// A file that an operation replaced, and that a program may still be writing to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Displaced {
    pub name: u64,
    pub path: ProjectPath,
    /// When its wait begins. For a file that an unseen process may have open, that is in the future.
    pub since: Time,
    /// What the history holds of it.
    pub hash: ContentHash,
    pub stamp: Option<Stamp>,
}

/// What states do not hold about a folder.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FolderFacts {
    pub mode: u16,
    /// When it first stood empty, if it ever has. Then it is there for its own sake, not its files'.
    pub empty_since: Option<Time>,
    /// At the top of a repository, a digest of the paths in git's index, and since when it has held.
    pub tracked_paths: Option<(u64, Time)>,
}

impl FolderFacts {
    pub fn stood_empty_by(&self, time: Time) -> bool {
        self.empty_since.is_some_and(|since| since <= time)
    }
}

/// When an agent last reported anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    pub by_hook: Option<Time>,
    pub by_transcript: Option<Time>,
    pub reports_tools: bool,
}

/// How far git's moves have been taken in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReflogProgress {
    pub cursor: ReflogCursor,
    /// The present when the log last grew. What was saved by then is no later move's doing.
    pub state: StateId,
    /// The change that the next step of a rebase joins.
    pub change: Option<ChangeId>,
}

/// An entry of git's index that an undo replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplacedEntry {
    pub path: ProjectPath,
    pub before: Option<IndexEntry>,
    /// The blob of `before`, which git may prune, and which no working file may ever have held.
    pub content: Option<ContentHash>,
    pub after: Option<IndexEntry>,
}
