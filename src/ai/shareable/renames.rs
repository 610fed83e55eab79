//! Pairs the files that a change added with the deleted ones that they were moved from.

use std::collections::{HashMap, HashSet};

use crate::engine::query::{self, FileChange, FileStatus};
use crate::model::ProjectPath;
use crate::store::Snapshot;

/// Only this many added files are matched with deleted ones.
const MAX_RENAMES: usize = 2000;

/// Holds the renames among one change's files.
pub(super) struct Renames<'a> {
    files: &'a [FileChange],
    /// The old path of each renamed file, by its new path.
    sources: HashMap<ProjectPath, ProjectPath>,
    old_paths: HashSet<ProjectPath>,
}

impl<'a> Renames<'a> {
    pub fn find(snapshot: &Snapshot, files: &'a [FileChange]) -> Self {
        let added: Vec<_> = with_status(files, FileStatus::Added)
            .filter_map(|file| Some((file.path.clone(), file.after()?)))
            .take(MAX_RENAMES)
            .collect();
        let deleted = with_status(files, FileStatus::Deleted)
            .filter_map(|file| Some((file.path.clone(), file.before()?, file.runs[0].state)))
            .collect();
        let found = query::rename_sources(snapshot, &added, deleted);
        let mut sources = HashMap::new();
        for ((new_path, _), source) in added.into_iter().zip(found) {
            if let Some((old_path, _)) = source {
                sources.insert(new_path, old_path);
            }
        }
        let old_paths = sources.values().cloned().collect();
        Self { files, sources, old_paths }
    }

    /// Returns the deleted file that `file` was renamed from, if it was.
    pub fn source_of(&self, file: &FileChange) -> Option<&'a FileChange> {
        let old_path = self.sources.get(&file.path)?;
        self.files.iter().find(|other| other.path == *old_path)
    }

    /// Returns whether `file` was renamed to a path that `only` picks.
    pub fn is_renamed_into(&self, file: &FileChange, only: &[ProjectPath]) -> bool {
        self.old_paths.contains(&file.path)
            && self.sources.iter().any(|(new, old)| *old == file.path && new.is_picked_by(only))
    }

    /// Returns whether `file` was renamed, or deleted while an identical one was added.
    pub fn is_moved_away(&self, file: &FileChange) -> bool {
        if self.old_paths.contains(&file.path) {
            return true;
        }
        file.after().is_none()
            && with_status(self.files, FileStatus::Added).any(|new| new.after() == file.before())
    }
}

fn with_status(files: &[FileChange], status: FileStatus) -> impl Iterator<Item = &FileChange> {
    files.iter().filter(move |file| file.status() == status)
}
