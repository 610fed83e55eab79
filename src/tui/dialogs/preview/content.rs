//! What the preview dialog draws. It is built in the background, since that reads and compares files.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::App;
use crate::app::history::{FileStatus, LineCounts};
use crate::app::rewind::{Overlap, Preview, Warning};
use crate::model::ProjectPath;
use crate::tui::describe::{self, MOST_FILES};
use crate::tui::document::{Document, counts_label};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// The summary has this many changes or warnings of a kind. The rest go in the document below it.
pub const SUMMARY_ITEMS: usize = 2;

/// Holds the three parts of the dialog, and its title.
#[derive(Default)]
pub struct Content {
    pub title: String,
    /// What is to be done and what speaks against it. It stays in view.
    pub summary: Document,
    pub files: BTreeMap<ProjectPath, FileRow>,
    /// The overlaps and the diffs.
    pub document: Document,
}

/// One row of the list of files.
#[derive(Clone, Default)]
pub struct FileRow {
    /// What happens to the file. It is `None` if the file is not written.
    pub status: Option<FileStatus>,
    pub note: Rich,
    pub is_inferred: bool,
    pub overlap: Option<Overlap>,
    /// The row of the document at which its overlap is explained.
    pub overlap_row: Option<usize>,
}

impl FileRow {
    /// Returns whether the file has an overlap at which the user has yet to choose.
    pub fn is_undecided(&self) -> bool {
        self.overlap.as_ref().is_some_and(|overlap| overlap.choice.is_none())
    }
}

impl Content {
    /// Adds the cautions to the summary.
    pub fn add_cautions(&mut self, preview: &Preview) {
        for caution in preview.cautions() {
            describe::add_warning(&mut self.summary, caution);
        }
    }

    /// Adds the side effects and the other warnings that are not cautions.
    pub fn add_warnings(&mut self, preview: &Preview) {
        if let Some(notice) = preview.index_notice() {
            self.summary.add_line(rich(Role::Text, notice));
        }
        let mut others = Vec::new();
        for warning in preview.warnings() {
            match warning {
                Warning::SideEffect(_) => describe::add_warning(&mut self.summary, warning),
                // The list of files says which are left alone.
                Warning::Caution(_) | Warning::LeftAlone { .. } => {}
                _ => others.push(warning),
            }
        }
        for (index, warning) in others.into_iter().enumerate() {
            let place = if index < SUMMARY_ITEMS { &mut self.summary } else { &mut self.document };
            match warning.detail() {
                Some(detail) => describe::add_warning(place, format!("{warning}; {detail}")),
                None => describe::add_warning(place, warning),
            }
        }
    }

    /// Adds the files that the operation writes or leaves alone, and their diffs from the present.
    pub fn add_files(&mut self, app: &App, preview: &Preview) -> Result<()> {
        let files = preview.files();
        let mut diffs = preview.diffs(app)?.take(MOST_FILES);
        for file in &files {
            let counts = match diffs.next() {
                Some(diff) => describe::add_file_diff(&mut self.document, &diff?),
                None => LineCounts::default(),
            };
            let deleted = if file.status == FileStatus::Deleted { "will be deleted" } else { "" };
            let row = self.files.entry(file.path.clone()).or_default();
            row.status = Some(file.status);
            row.note = Rich::join([rich(Role::Bad, deleted), counts_label(counts)], "  ");
        }
        if files.len() > MOST_FILES {
            self.document.add_gap();
            let note = format!("Only the first {MOST_FILES} diffs are shown.");
            self.document.add_line(rich(Role::Dim, note));
        }
        for (path, reason) in preview.left_alone() {
            let row = self.files.entry(path.clone()).or_default();
            row.note = rich(Role::Warning, format!("left alone: {reason}"));
        }
        if preview.is_empty() && preview.undecided().next().is_none() {
            self.document.add_line(rich(Role::Dim, "There is nothing to write."));
        }
        Ok(())
    }
}
