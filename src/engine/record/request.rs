//! Says what one pass of recording is to look at.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::worktree::Scope;

/// Selects which of some files to read. The default is none.
#[derive(Clone, Debug, PartialEq)]
pub enum PathSet {
    All,
    These(BTreeSet<PathBuf>),
}

impl Default for PathSet {
    fn default() -> Self {
        Self::These(BTreeSet::new())
    }
}

impl PathSet {
    /// Selects one more file.
    pub fn add(&mut self, path: PathBuf) {
        if let Self::These(paths) = self {
            paths.insert(path);
        }
    }
}

/// Lists what may have changed since the last record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordRequest {
    /// The part of the project to scan.
    pub scope: Scope,
    /// The spooled requests to answer. Every edit made before one was posted must be in `scope`.
    pub requests: PathSet,
    /// The agents' transcripts to read on in.
    pub transcripts: PathSet,
    /// Whether nobody was watching until now.
    pub is_catch_up: bool,
    /// Whether to forget the rules of ignore files that have vanished.
    pub drop_lost_rules: bool,
}

impl RecordRequest {
    /// Returns a request to look at every file, spooled request and transcript.
    pub fn everything() -> Self {
        Self {
            scope: Scope::Everything,
            requests: PathSet::All,
            transcripts: PathSet::All,
            ..Self::default()
        }
    }

    /// Returns a request to look at everything, after a time in which nobody was watching.
    pub fn catch_up() -> Self {
        Self { is_catch_up: true, ..Self::everything() }
    }
}
