//! The files that some changes touched: their diffs, and how big they are in all.

use anyhow::Result;

use super::change_view::FileView;
use crate::app::handle::App;
use crate::engine::query::{self, FileChange};
use crate::model::{Cause, Change, ProjectPath};
use crate::store::Snapshot;
use crate::text::{FileDiff, LineCounts};

/// The most files of one change that an interactive view compares.
pub const MOST_COMPARED_FILES: usize = 300;

/// How many paths a [`ChangeSize`] names.
const NAMED_PATHS: usize = 4;

/// Holds a list of changed files. Their contents are read only when their diffs are taken.
pub struct ChangedFiles {
    pub(super) snapshot: Snapshot,
    pub(super) files: Vec<FileChange>,
}

/// One of some [`ChangedFiles`].
pub struct ChangedFile<'a> {
    snapshot: &'a Snapshot,
    file: &'a FileChange,
}

/// Returns the files of several changes, taken as one change.
pub fn changed_files(app: &App, changes: &[Change]) -> Result<ChangedFiles> {
    let snapshot = app.engine.snapshot()?;
    let files = query::combined_files(&snapshot, changes)?;
    Ok(ChangedFiles { snapshot, files })
}

impl ChangedFiles {
    /// Returns how many files there are.
    pub fn len(&self) -> usize {
        self.files.len()
    }

    /// Returns whether no file differs.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Returns the files, sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = ChangedFile<'_>> {
        self.files.iter().map(|file| ChangedFile { snapshot: &self.snapshot, file })
    }
}

impl ChangedFile<'_> {
    /// Returns the file's path and status.
    pub fn view(&self) -> FileView {
        self.file.into()
    }

    /// Reads the file's diffs, oldest first. There are several if others edited it in between.
    pub fn diffs(&self) -> impl Iterator<Item = Result<FileDiff>> {
        query::file_diffs(self.snapshot, self.file)
    }
}

/// Says how big a change is. That takes a diff, so lists fill it in after a row has been shown.
#[derive(Clone, Debug, Default)]
pub struct ChangeSize {
    pub file_count: usize,
    /// The first few of the files.
    pub first_paths: Vec<ProjectPath>,
    /// The lines of all but binary and huge files. They are not counted in a change of more than
    /// [`MOST_COMPARED_FILES`].
    pub lines: LineCounts,
}

/// Returns the size of several changes, taken as one change.
pub fn change_size(app: &App, changes: &[Change]) -> Result<ChangeSize> {
    ChangeSize::read(&app.engine.snapshot()?, changes)
}

impl ChangeSize {
    pub(super) fn read(snapshot: &Snapshot, changes: &[Change]) -> Result<Self> {
        if let [Change { cause: Cause::Init { files }, .. }] = changes {
            return Ok(Self { file_count: *files as usize, ..Self::default() });
        }
        let files = query::combined_files(snapshot, changes)?;
        let mut lines = LineCounts::default();
        if files.len() <= MOST_COMPARED_FILES {
            for diff in files.iter().flat_map(|file| query::file_diffs(snapshot, file)) {
                let diff = diff?;
                if !diff.is_huge() {
                    lines += diff.line_counts().unwrap_or_default();
                }
            }
        }
        let first_paths = files.iter().take(NAMED_PATHS).map(|file| file.path.clone()).collect();
        Ok(Self { file_count: files.len(), first_paths, lines })
    }
}
