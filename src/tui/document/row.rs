//! The rows that a document is made of. A row takes one screen line or more.

use crate::app::history::LineKind;
use crate::model::{ChangeId, ProjectPath};
use crate::tui::rich::Rich;

/// Says where Enter leads from a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Change(ChangeId),
    /// That file's diff, further down.
    File(ProjectPath),
}

/// Holds the note beside one line of an annotated file.
#[derive(Clone, Default)]
pub struct Annotation {
    pub note: Rich,
    pub link: Option<Link>,
}

/// One row of a document. A `source` is an index into the document's sources.
pub(super) enum Row {
    /// Text that is wrapped to the right of `lead`.
    Prose {
        lead: Rich,
        text: Rich,
    },
    /// One screen line, with a part at each edge.
    Entry {
        left: Rich,
        right: Rich,
        link: Option<Link>,
    },
    /// The bar above a file's diff.
    File {
        source: usize,
        title: Rich,
        note: Rich,
    },
    /// The heading of a hunk.
    Hunk {
        id: HunkId,
        title: Rich,
    },
    Code(Code),
}

/// Identifies a hunk within a document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HunkId {
    pub source: usize,
    /// The number by which an undo picks the hunk.
    pub number: usize,
}

/// One line of a diff, or of an annotated file.
pub(super) struct Code {
    pub source: usize,
    /// The number of its hunk. A line of an annotated file is in none.
    pub hunk: Option<usize>,
    pub kind: LineKind,
    /// Its line in the older version, from 0. An added line has the next one there.
    pub old_line: usize,
    /// Its line in the newer version, from 0. A removed line has the next one there.
    pub new_line: usize,
    /// The row that stands beside it in the side-by-side view.
    pub partner: Option<usize>,
    pub annotation: Option<Box<Annotation>>,
}

impl Row {
    /// Returns the source of the file that the row is part of.
    pub fn source(&self) -> Option<usize> {
        match self {
            Self::File { source, .. } => Some(*source),
            Self::Hunk { id, .. } => Some(id.source),
            Self::Code(code) => Some(code.source),
            Self::Prose { .. } | Self::Entry { .. } => None,
        }
    }

    /// Returns the hunk that the row is part of.
    pub fn hunk(&self) -> Option<HunkId> {
        match self {
            Self::Hunk { id, .. } => Some(*id),
            Self::Code(code) => Some(HunkId { source: code.source, number: code.hunk? }),
            Self::Prose { .. } | Self::Entry { .. } | Self::File { .. } => None,
        }
    }

    /// Returns where Enter leads from the row.
    pub fn link(&self) -> Option<&Link> {
        match self {
            Self::Entry { link, .. } => link.as_ref(),
            Self::Code(code) => code.annotation.as_ref()?.link.as_ref(),
            Self::Prose { .. } | Self::File { .. } | Self::Hunk { .. } => None,
        }
    }

    /// Returns whether the row is the bar above a file's diff.
    pub fn is_file_bar(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// Returns whether the row is the heading of a hunk.
    pub fn is_hunk_heading(&self) -> bool {
        matches!(self, Self::Hunk { .. })
    }

    /// Returns whether the row is an added or a removed line.
    pub fn is_changed_line(&self) -> bool {
        matches!(self, Self::Code(code) if code.kind != LineKind::Context)
    }
}
