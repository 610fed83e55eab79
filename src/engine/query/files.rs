//! Works out what a change did to each file, from its own edits and nobody else's in between.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::states;
use crate::model::{Cause, Change, Entry, ProjectPath, Slot, StateId};
use crate::store::{self, Snapshot};

/// Describes what one or more changes did to one file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: ProjectPath,
    /// The runs, oldest first and never empty. There are several if others edited the file in between.
    pub runs: Vec<EditRun>,
    /// Whether any of the edits was attributed to its change by timing alone.
    pub inferred: bool,
}

impl FileChange {
    /// Returns the file as it was before the first run, if it existed.
    pub fn before(&self) -> Option<Entry> {
        self.runs.first()?.before
    }

    /// Returns the file as it was after the last run, if it existed.
    pub fn after(&self) -> Option<Entry> {
        self.runs.last()?.after
    }

    /// Returns whether the runs, taken together, added, modified or deleted the file.
    pub fn status(&self) -> FileStatus {
        FileStatus::of(self.before(), self.after())
    }
}

/// Holds consecutive edits of one file, merged into one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EditRun {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// The state that holds the last of the edits.
    pub state: StateId,
}

/// Says whether a file was added, modified or deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

impl FileStatus {
    /// Returns the status of a file that went from `before` to `after`.
    pub fn of(before: Option<Entry>, after: Option<Entry>) -> Self {
        match (before, after) {
            (None, Some(_)) => Self::Added,
            (Some(_), None) => Self::Deleted,
            _ => Self::Modified,
        }
    }

    /// Returns the word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }
}

/// Returns the files that a change edited, sorted by path. A file that the change put back as it
/// found it is left out. The first snapshot counts as adding all its files.
pub fn change_files(snapshot: &Snapshot, change: &Change) -> Result<Vec<FileChange>> {
    if !matches!(change.cause, Cause::Init { .. }) {
        return combined_files(snapshot, std::slice::from_ref(change));
    }
    let state = change.last_state();
    let mut files = Vec::new();
    for (path, entry) in states::tree_at(snapshot, state)? {
        let run = EditRun { before: None, after: Some(entry), state };
        files.push(FileChange { path, runs: vec![run], inferred: false });
    }
    Ok(files)
}

/// Returns the files that several changes edited, taken as one change and sorted by path.
pub fn combined_files(snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<FileChange>> {
    let ids: BTreeSet<_> = changes.iter().map(|change| change.id).collect();
    let state_ids: BTreeSet<_> = changes.iter().flat_map(|change| &change.states).collect();
    let mut by_path: BTreeMap<ProjectPath, (Vec<EditRun>, bool)> = BTreeMap::new();
    for &state in state_ids {
        for edit in states::get_state(snapshot, state)?.edits {
            let Some(label) = edit.label.filter(|label| ids.contains(&label.change)) else {
                continue;
            };
            let (runs, inferred) = by_path.entry(edit.path).or_default();
            *inferred |= label.inferred;
            let mut run = EditRun { before: edit.before.entry(), after: edit.after.entry(), state };
            if let Some(previous) = runs.pop_if(|previous| previous.after == run.before) {
                run.before = previous.before;
            }
            if run.before != run.after {
                runs.push(run);
            }
        }
    }
    Ok(by_path
        .into_iter()
        .map(|(path, (runs, inferred))| FileChange { path, runs, inferred })
        .filter(|file| !file.runs.is_empty())
        .collect())
}

/// Returns how the files differ between two states, whoever edited them. A file that is unobserved
/// in either state is left out.
pub fn files_between(snapshot: &Snapshot, from: StateId, to: StateId) -> Result<Vec<FileChange>> {
    let mut files = Vec::new();
    for (path, (before, after)) in states::diff_states(snapshot, from, to)? {
        if before != Slot::Unobserved && after != Slot::Unobserved {
            let run = EditRun { before: before.entry(), after: after.entry(), state: to };
            files.push(FileChange { path, runs: vec![run], inferred: false });
        }
    }
    Ok(files)
}

/// Returns the bytes of an entry, or no bytes for a file that does not exist.
pub fn entry_bytes(snapshot: &Snapshot, entry: Option<Entry>) -> Result<Vec<u8>> {
    match entry {
        Some(entry) => store::read_blob(snapshot, entry.hash),
        None => Ok(Vec::new()),
    }
}
