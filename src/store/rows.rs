//! The stored types that only the engine uses. Those that other layers use too are in `model`.

use serde::{Deserialize, Serialize};

use crate::model::{
    ChangeId, ContentHash, IndexEntry, ProjectPath, ReflogCursor, Stamp, StateId, Time,
};

/// A file that an operation replaced, and that a program may still be writing to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Displaced")]
pub struct DisplacedFile {
    /// The random number that the file is named by while it waits.
    pub name: u64,
    pub path: ProjectPath,
    /// When the file's wait begins. For a file that an unseen process may have open, that is in the future.
    pub since: Time,
    /// The version of the file that the history holds.
    pub hash: ContentHash,
    pub stamp: Option<Stamp>,
}

/// Holds what states do not say about a directory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "FolderFacts")]
pub struct DirFacts {
    pub mode: u16,
    /// When the directory first stood empty, if it ever has. From then on it is there for its own sake,
    /// and not just to hold its files.
    pub empty_since: Option<Time>,
    /// At the top of a repository, a digest of the paths in git's index, and since when it has held.
    pub tracked_paths: Option<(u64, Time)>,
}

impl DirFacts {
    /// Returns whether the directory had stood empty at or before `time`.
    pub fn stood_empty_by(&self, time: Time) -> bool {
        self.empty_since.is_some_and(|since| since <= time)
    }
}

/// Holds when an agent last reported anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Heard")]
pub struct LastSeen {
    pub by_hook: Option<Time>,
    pub by_transcript: Option<Time>,
    pub reports_tools: bool,
}

/// Holds how far HEAD's reflog has been taken into the history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReflogProgress {
    pub cursor: ReflogCursor,
    /// The latest state when the reflog last grew. No later move of HEAD caused the edits up to it.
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
