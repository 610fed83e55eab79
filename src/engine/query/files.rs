//! What a change did to each file: its own edits, and nobody else's in between.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::states;
use crate::model::{Cause, Change, Entry, ProjectPath, Slot, StateId};
use crate::store::{self, Snapshot};

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: ProjectPath,
    /// Oldest first, and never empty. There are several if others edited the file in between.
    pub runs: Vec<Run>,
    /// Only timing ties some edit of it to the change.
    pub inferred: bool,
}

/// Consecutive edits of one file, as one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// The state of its last edit.
    pub state: StateId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

impl FileStatus {
    pub fn of(before: Option<Entry>, after: Option<Entry>) -> Self {
        match (before, after) {
            (None, Some(_)) => Self::Added,
            (Some(_), None) => Self::Deleted,
            _ => Self::Modified,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }
}

impl FileChange {
    pub fn before(&self) -> Option<Entry> {
        self.runs.first()?.before
    }

    pub fn after(&self) -> Option<Entry> {
        self.runs.last()?.after
    }

    pub fn status(&self) -> FileStatus {
        FileStatus::of(self.before(), self.after())
    }
}

/// Sorted by path. A file that the change put back as it found it is left out.
pub fn change_files(snapshot: &Snapshot, change: &Change) -> Result<Vec<FileChange>> {
    if !matches!(change.cause, Cause::Init { .. }) {
        return combined_files(snapshot, std::slice::from_ref(change));
    }
    let state = change.last_state();
    let added = |(path, entry)| FileChange {
        path,
        runs: vec![Run { before: None, after: Some(entry), state }],
        inferred: false,
    };
    Ok(states::tree_at(snapshot, state)?.into_iter().map(added).collect())
}

/// As `change_files`, with several changes taken as one.
pub fn combined_files(snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<FileChange>> {
    let ids: BTreeSet<_> = changes.iter().map(|change| change.id).collect();
    let states: BTreeSet<_> = changes.iter().flat_map(|change| &change.states).collect();
    let mut files: BTreeMap<ProjectPath, (Vec<Run>, bool)> = BTreeMap::new();
    for &state in states {
        for edit in states::get_state(snapshot, state)?.edits {
            let Some(label) = edit.label.filter(|label| ids.contains(&label.change)) else {
                continue;
            };
            let (runs, inferred) = files.entry(edit.path).or_default();
            *inferred |= label.inferred;
            let before = edit.before.entry();
            let before = runs.pop_if(|run| run.after == before).map_or(before, |run| run.before);
            runs.extend(
                Some(Run { before, after: edit.after.entry(), state })
                    .filter(|run| run.before != run.after),
            );
        }
    }
    let files =
        files.into_iter().map(|(path, (runs, inferred))| FileChange { path, runs, inferred });
    Ok(files.filter(|file| !file.runs.is_empty()).collect())
}

/// How the files differ between two states, whoever edited them.
pub fn files_between(snapshot: &Snapshot, from: StateId, to: StateId) -> Result<Vec<FileChange>> {
    let differences = states::diff_states(snapshot, from, to)?.into_iter();
    let seen = differences.filter(|(_, (then, now))| ![then, now].contains(&&Slot::Unobserved));
    let file = |(path, (before, after)): (_, (Slot, Slot))| {
        let run = Run { before: before.entry(), after: after.entry(), state: to };
        FileChange { path, runs: vec![run], inferred: false }
    };
    Ok(seen.map(file).collect())
}

/// An entry's bytes; none for a file that is not there.
pub fn entry_bytes(snapshot: &Snapshot, entry: Option<Entry>) -> Result<Vec<u8>> {
    entry.map_or(Ok(Vec::new()), |entry| store::read_blob(snapshot, entry.hash))
}
