//! Anything that is read by scrolling: prose, diffs and annotated files. A document is built off the
//! UI thread and then shown by a [`Pager`].

mod decorate;
mod layout;
mod pager;
mod source;
mod syntax;

use bstr::ByteSlice;

pub use pager::{Pager, Presentation};

use self::source::{Lines, Source};
use super::rich::{Rich, rich};
use super::theme::Role;
use crate::app::history::{FileDiff, LineCounts};
use crate::model::{ChangeId, ProjectPath};
use crate::text::{self, LineKind};

/// Prose is wrapped a paragraph at a time, so one of any length is taken in pieces of this size.
const LONGEST_PARAGRAPH: usize = 4000;

#[derive(Default)]
pub struct Document {
    rows: Vec<Row>,
    sources: Vec<Source>,
}

/// Where Enter leads from a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Change(ChangeId),
    /// That file's diff, further down.
    File(ProjectPath),
}

enum Row {
    /// `text` is wrapped to the right of `lead`, which is repeated on each line.
    Prose {
        lead: Rich,
        text: Rich,
    },
    /// Always one line.
    Entry {
        left: Rich,
        right: Rich,
        link: Option<Link>,
    },
    File {
        source: usize,
        title: Rich,
        note: Rich,
    },
    Hunk {
        source: usize,
        hunk: usize,
        title: Rich,
    },
    Code(Code),
}

struct Code {
    source: usize,
    hunk: usize,
    kind: LineKind,
    /// Its line in each version, from 0. Only the new one counts if added, the old one if removed.
    old: usize,
    new: usize,
    /// The row that stands beside it in the side-by-side view.
    partner: Option<usize>,
    /// Set in an annotated file, which has only one side.
    margin: Option<Box<(Rich, Option<Link>)>>,
}

impl Row {
    fn source(&self) -> Option<usize> {
        match self {
            Self::File { source, .. } | Self::Hunk { source, .. } => Some(*source),
            Self::Code(code) => Some(code.source),
            Self::Prose { .. } | Self::Entry { .. } => None,
        }
    }

    /// Its source and its hunk there.
    fn hunk(&self) -> Option<(usize, usize)> {
        match self {
            Self::Hunk { source, hunk, .. } => Some((*source, *hunk)),
            Self::Code(code) if code.margin.is_none() => Some((code.source, code.hunk)),
            _ => None,
        }
    }

    fn link(&self) -> Option<&Link> {
        match self {
            Self::Entry { link, .. } => link.as_ref(),
            Self::Code(code) => code.margin.as_ref()?.1.as_ref(),
            Self::Prose { .. } | Self::File { .. } | Self::Hunk { .. } => None,
        }
    }
}

impl Document {
    pub fn of_text(text: &str) -> Self {
        let mut document = Self::default();
        document.prose(Rich::default(), Role::Text, text);
        document
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        Self::of_text(&format!("{error:#}"))
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Its prose without styles.
    pub fn plain(&self) -> String {
        let lines = self.rows.iter().filter_map(|row| match row {
            Row::Prose { lead, text, .. } => Some(lead.plain() + &text.plain() + "\n"),
            Row::Entry { left, right, .. } => Some(format!("{} {}\n", left.plain(), right.plain())),
            _ => None,
        });
        lines.collect()
    }

    /// One line, wrapped if it must be.
    pub fn line(&mut self, text: Rich) {
        self.hanging(Rich::default(), text);
    }

    pub fn hanging(&mut self, lead: Rich, text: Rich) {
        self.rows.push(Row::Prose { lead, text });
    }

    /// An empty line, unless it would be the first or follow another.
    pub fn gap(&mut self) {
        let is_blank = |row: &Row| matches!(row, Row::Prose { lead, text, .. } if lead.is_empty() && text.is_empty());
        if !self.rows.last().is_none_or(is_blank) {
            self.line(Rich::default());
        }
    }

    /// Text of any length and any number of lines.
    pub fn prose(&mut self, lead: Rich, role: Role, text: &str) {
        for mut rest in text.trim_end().lines() {
            loop {
                let piece;
                (piece, rest) = rest.split_at(rest.floor_char_boundary(LONGEST_PARAGRAPH));
                self.hanging(lead.clone(), rich(role, piece));
                if rest.is_empty() {
                    break;
                }
            }
        }
    }

    pub fn entry(&mut self, left: Rich, right: Rich, link: Option<Link>) {
        self.rows.push(Row::Entry { left, right, link });
    }

    pub fn append(&mut self, mut other: Self) {
        let (rows, sources) = (self.rows.len(), self.sources.len());
        for row in &mut other.rows {
            match row {
                Row::File { source, .. } | Row::Hunk { source, .. } => *source += sources,
                Row::Code(code) => {
                    code.source += sources;
                    code.partner = code.partner.map(|partner| partner + rows);
                }
                Row::Prose { .. } | Row::Entry { .. } => {}
            }
        }
        self.rows.append(&mut other.rows);
        self.sources.append(&mut other.sources);
    }

    /// Adds one file's diff under a bar with `title`, and returns its line counts.
    pub fn add_diff(&mut self, title: Rich, diff: &FileDiff) -> LineCounts {
        let Some(counts) = diff.line_counts() else {
            let sizes = format!("{} → {}", diff.old_bytes().len(), diff.new_bytes().len());
            self.add_file_bar(&diff.path, title, rich(Role::Dim, format!("binary, {sizes} bytes")));
            return LineCounts::default();
        };
        let source = self.sources.len();
        self.add_source(&diff.path, diff.old_bytes(), diff.new_bytes(), diff.hunk_numbers().end);
        self.rows.push(Row::File { source, title, note: counts_label(counts) });
        for hunk in diff.hunks() {
            self.add_hunk(source, hunk.number, &hunk);
        }
        counts
    }

    /// Adds the bar of a file whose lines are not shown.
    pub fn add_file_bar(&mut self, path: &ProjectPath, title: Rich, note: Rich) {
        self.rows.push(Row::File { source: self.sources.len(), title, note });
        self.add_source(path, b"", b"", 0);
    }

    #[deprecated(note = "use Document::add_diff with a FileDiff")]
    pub fn diff(&mut self, path: &ProjectPath, title: Rich, old: &[u8], new: &[u8]) {
        self.add_diff(title, &FileDiff::new(path.clone(), None, None, old.to_vec(), new.to_vec()));
    }

    /// Adds a whole file, with a note beside each line.
    pub fn annotated(
        &mut self,
        path: &ProjectPath,
        content: &[u8],
        margins: impl IntoIterator<Item = (Rich, Option<Link>)>,
    ) {
        let source = self.sources.len();
        self.add_source(path, b"", content, 0);
        for (new, margin) in margins.into_iter().enumerate() {
            let (kind, margin) = (LineKind::Context, Some(Box::new(margin)));
            self.rows.push(Row::Code(Code {
                source,
                hunk: 0,
                kind,
                old: new,
                new,
                partner: None,
                margin,
            }));
        }
    }

    fn add_source(&mut self, path: &ProjectPath, old: &[u8], new: &[u8], hunks: usize) {
        self.sources.push(Source {
            path: path.clone(),
            old: Lines::new(old),
            new: Lines::new(new),
            hunks,
        });
    }

    fn add_hunk(&mut self, source: usize, index: usize, hunk: &text::Hunk) {
        let (mut old, mut new) = (hunk.old.start, hunk.new.start);
        let heading = self.sources[source].new.heading_above(new);
        let title =
            rich(Role::Hunk, format!("@@ {}", new + 1)).and(Role::Dim, format!("  {heading}"));
        self.rows.push(Row::Hunk { source, hunk: index, title });
        let mut unpaired = std::collections::VecDeque::new();
        for line in &hunk.lines {
            let (row, kind) = (self.rows.len(), line.kind);
            let mut partner = None;
            match kind {
                LineKind::Context => unpaired.clear(),
                LineKind::Removed => unpaired.push_back(row),
                LineKind::Added => partner = unpaired.pop_front(),
            }
            if let Some(Row::Code(removed)) = partner.map(|partner| &mut self.rows[partner]) {
                removed.partner = Some(row);
            }
            self.rows.push(Row::Code(Code {
                source,
                hunk: index,
                kind,
                old,
                new,
                partner,
                margin: None,
            }));
            old += usize::from(kind != LineKind::Added);
            new += usize::from(kind != LineKind::Removed);
        }
    }

    fn code(&self, row: usize) -> Option<&Code> {
        match self.rows.get(row)? {
            Row::Code(code) => Some(code),
            _ => None,
        }
    }

    /// The version that a row of code is read from, and its line there.
    fn line_of(&self, code: &Code) -> (&Lines, usize) {
        let source = &self.sources[code.source];
        match code.kind {
            LineKind::Removed => (&source.old, code.old),
            LineKind::Added | LineKind::Context => (&source.new, code.new),
        }
    }

    fn text_of(&self, code: &Code) -> &str {
        let (lines, index) = self.line_of(code);
        lines.shown(index).0
    }

    /// Explains a line end that would otherwise make a difference invisible.
    fn line_end_note(&self, code: &Code) -> Option<&'static str> {
        let whole = |code| {
            let (lines, index) = self.line_of(code);
            lines.whole(index).as_bytes()
        };
        let partner = code.partner.and_then(|row| self.code(row)).map(whole);
        match whole(code) {
            _ if code.kind == LineKind::Context => None,
            line if !line.ends_with_str("\n") => Some(" (no line end)"),
            line if line.ends_with_str("\r\n") && !partner?.ends_with_str("\r\n") => Some("␍"),
            _ => None,
        }
    }

    fn matches(&self, row: usize, pattern: &regex::Regex) -> bool {
        match &self.rows[row] {
            Row::Prose { text, .. } | Row::File { title: text, .. } => {
                pattern.is_match(&text.plain())
            }
            Row::Entry { left, right, .. } => {
                pattern.is_match(&left.plain()) || pattern.is_match(&right.plain())
            }
            Row::Hunk { .. } => false,
            Row::Code(code) => pattern.is_match(self.text_of(code)),
        }
    }
}

/// Returns line counts as `+3 -1`, without the parts that are zero.
pub fn counts_label(counts: LineCounts) -> Rich {
    let part = |role, sign, count| match count {
        0 => Rich::default(),
        _ => rich(role, format!("{sign}{count}")),
    };
    Rich::join([part(Role::Good, '+', counts.added), part(Role::Bad, '-', counts.removed)], " ")
}

#[deprecated(note = "use document::counts_label with LineCounts")]
pub fn line_counts((added, removed): (usize, usize)) -> Rich {
    counts_label(LineCounts { added, removed })
}
