//! What the history keeps of git's own records.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use serde::{Deserialize, Serialize};

/// A file in git's index or in a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    pub mode: u32,
    /// The blob's id, in hex.
    pub id: String,
}

/// How far the reflog has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReflogCursor {
    pub length: u64,
    /// A digest of the last line, to find the place again after git has pruned the log.
    pub last_line: u64,
}
