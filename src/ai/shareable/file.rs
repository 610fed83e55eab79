//! A changed file as it may be shown.

use std::fmt;

use crate::engine::query::FileStatus;
use crate::model::ProjectPath;
use crate::text::LineKind;

/// Holds the first of a change's files, and counts the rest.
pub struct SharedFiles {
    pub files: Vec<SharedFile>,
    pub left_out: usize,
}

/// Holds one changed file. Its lines are redacted, but its paths are not.
pub struct SharedFile {
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub status: FileStatus,
    /// Whether only timing ties the edit to its change.
    pub inferred: bool,
    pub body: Body,
}

/// Holds a file's diff, or the reason that it has none.
pub enum Body {
    Lines(Vec<SharedHunk>),
    Withheld(&'static str),
}

/// Holds one hunk of a redacted diff.
pub struct SharedHunk {
    /// The `@@` line.
    pub header: String,
    pub lines: Vec<SharedLine>,
}

/// Holds one line of a redacted diff. It displays as in a unified diff, without a line end.
pub struct SharedLine {
    pub kind: LineKind,
    pub text: String,
}

impl SharedFile {
    /// Counts the diff's lines of one kind. A withheld diff has none.
    pub fn count_lines(&self, kind: LineKind) -> usize {
        let Body::Lines(hunks) = &self.body else { return 0 };
        hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count()
    }

    /// Says in a few words what happened to the file: "modified, +3 -1".
    pub fn outline(&self) -> String {
        let status = match &self.renamed_from {
            Some(old_path) => format!("renamed from {old_path}"),
            None => self.status.name().to_owned(),
        };
        if let Body::Withheld(reason) = self.body {
            return format!("{status}, {reason}");
        }
        let added = self.count_lines(LineKind::Added);
        let removed = self.count_lines(LineKind::Removed);
        format!("{status}, +{added} -{removed}")
    }
}

impl fmt::Display for SharedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.sign(), self.text)
    }
}
