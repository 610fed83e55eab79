//! A document's rows, and the ways to add prose, diffs and annotated files to them.

use std::collections::VecDeque;

use regex::Regex;

use super::row::{Annotation, Code, HunkId, Link, Row};
use super::source::{Lines, Source};
use crate::app::history::{FileDiff, Hunk, LineCounts, LineKind};
use crate::model::{ErrorReport, ProjectPath};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// The most bytes of prose in one row. A row is wrapped as a whole, so a longer paragraph is split.
const LONGEST_PARAGRAPH: usize = 4000;

/// Holds rows of text and code. It knows nothing of the screen's width.
#[derive(Default)]
pub struct Document {
    pub(super) rows: Vec<Row>,
    /// The files that the rows of code take their text from.
    pub(super) sources: Vec<Source>,
}

impl Document {
    /// Returns a document of plain prose.
    pub fn of_text(text: &str) -> Self {
        let mut document = Self::default();
        document.add_prose(Rich::default(), Role::Text, text);
        document
    }

    /// Returns a document of an error's message and hints.
    pub fn of_error(error: &anyhow::Error) -> Self {
        Self::of_text(&ErrorReport::of(error).to_string())
    }

    /// Returns how many rows there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Returns the prose and the entries as text without styles.
    pub fn plain(&self) -> String {
        let lines = self.rows.iter().filter_map(|row| match row {
            Row::Prose { lead, text } => Some(lead.plain() + &text.plain() + "\n"),
            Row::Entry { left, right, .. } => Some(format!("{} {}\n", left.plain(), right.plain())),
            _ => None,
        });
        lines.collect()
    }

    /// Adds one line, which is wrapped if it must be.
    pub fn add_line(&mut self, text: Rich) {
        self.add_hanging_line(Rich::default(), text);
    }

    /// Adds one line, which is wrapped to the right of `lead`.
    pub fn add_hanging_line(&mut self, lead: Rich, text: Rich) {
        self.rows.push(Row::Prose { lead, text });
    }

    /// Adds an empty line, unless it would be the first or follow another.
    pub fn add_gap(&mut self) {
        match self.rows.last() {
            None => {}
            Some(Row::Prose { lead, text }) if lead.is_empty() && text.is_empty() => {}
            Some(_) => self.add_line(Rich::default()),
        }
    }

    /// Adds text of any length and any number of lines, each after `lead`.
    pub fn add_prose(&mut self, lead: Rich, role: Role, text: &str) {
        for mut line in text.trim_end().lines() {
            loop {
                let (piece, rest) = line.split_at(line.floor_char_boundary(LONGEST_PARAGRAPH));
                self.add_hanging_line(lead.clone(), rich(role, piece));
                if rest.is_empty() {
                    break;
                }
                line = rest;
            }
        }
    }

    /// Adds one screen line, with a part at each edge.
    pub fn add_entry(&mut self, left: Rich, right: Rich, link: Option<Link>) {
        self.rows.push(Row::Entry { left, right, link });
    }

    /// Adds all of another document.
    pub fn append(&mut self, mut other: Self) {
        let row_offset = self.rows.len();
        let source_offset = self.sources.len();
        for row in &mut other.rows {
            match row {
                Row::File { source, .. } => *source += source_offset,
                Row::Hunk { id, .. } => id.source += source_offset,
                Row::Code(code) => {
                    code.source += source_offset;
                    code.partner = code.partner.map(|partner| partner + row_offset);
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
        let source = self.add_source(Source::of_diff(diff));
        self.rows.push(Row::File { source, title, note: counts_label(counts) });
        for hunk in diff.hunks() {
            self.add_hunk(source, &hunk);
        }
        counts
    }

    /// Adds the bar of a file whose lines are not shown.
    pub fn add_file_bar(&mut self, path: &ProjectPath, title: Rich, note: Rich) {
        let source = self.add_source(Source::of_file(path, b""));
        self.rows.push(Row::File { source, title, note });
    }

    /// Adds a whole file, with an annotation for each of its lines.
    pub fn add_annotated_file(
        &mut self,
        path: &ProjectPath,
        content: &[u8],
        annotations: impl Iterator<Item = Annotation>,
    ) {
        let source = self.add_source(Source::of_file(path, content));
        for (line, annotation) in annotations.enumerate() {
            self.rows.push(Row::Code(Code {
                source,
                hunk: None,
                kind: LineKind::Context,
                old_line: line,
                new_line: line,
                partner: None,
                annotation: Some(Box::new(annotation)),
            }));
        }
    }

    /// Adds a source, and returns its index.
    fn add_source(&mut self, source: Source) -> usize {
        self.sources.push(source);
        self.sources.len() - 1
    }

    /// Adds a hunk's heading and lines. Removed and added lines become partners in their order.
    fn add_hunk(&mut self, source: usize, hunk: &Hunk) {
        let mut old_line = hunk.old.start;
        let mut new_line = hunk.new.start;
        let heading = self.sources[source].new.heading_above(new_line);
        let title =
            rich(Role::Hunk, format!("@@ {}", new_line + 1)).and(Role::Dim, format!("  {heading}"));
        self.rows.push(Row::Hunk { id: HunkId { source, number: hunk.number }, title });

        let mut unpaired = VecDeque::new();
        for line in &hunk.lines {
            let row = self.rows.len();
            let mut partner = None;
            match line.kind {
                LineKind::Context => unpaired.clear(),
                LineKind::Removed => unpaired.push_back(row),
                LineKind::Added => partner = unpaired.pop_front(),
            }
            if let Some(Row::Code(removed)) = partner.map(|partner| &mut self.rows[partner]) {
                removed.partner = Some(row);
            }
            self.rows.push(Row::Code(Code {
                source,
                hunk: Some(hunk.number),
                kind: line.kind,
                old_line,
                new_line,
                partner,
                annotation: None,
            }));
            old_line += usize::from(line.kind != LineKind::Added);
            new_line += usize::from(line.kind != LineKind::Removed);
        }
    }

    /// Returns the row with this index, if it is a line of code.
    pub(super) fn code(&self, row: usize) -> Option<&Code> {
        match self.rows.get(row)? {
            Row::Code(code) => Some(code),
            _ => None,
        }
    }

    /// Returns the version that a row of code is read from, and its line there.
    pub(super) fn line_of(&self, code: &Code) -> (&Lines, usize) {
        let source = &self.sources[code.source];
        match code.kind {
            LineKind::Removed => (&source.old, code.old_line),
            LineKind::Added | LineKind::Context => (&source.new, code.new_line),
        }
    }

    /// Returns the part of a line of code that is shown.
    pub(super) fn shown_text(&self, code: &Code) -> &str {
        let (lines, index) = self.line_of(code);
        lines.shown(index)
    }

    /// Returns all of a line of code, with its line end.
    pub(super) fn whole_text(&self, code: &Code) -> &str {
        let (lines, index) = self.line_of(code);
        lines.whole(index)
    }

    /// Returns a note on a changed line's end, where the difference would otherwise be invisible.
    pub(super) fn line_end_note(&self, code: &Code) -> Option<&'static str> {
        if code.kind == LineKind::Context {
            return None;
        }
        let text = self.whole_text(code);
        if !text.ends_with('\n') {
            return Some(" (no line end)");
        }
        let partner = self.whole_text(self.code(code.partner?)?);
        (text.ends_with("\r\n") && !partner.ends_with("\r\n")).then_some("␍")
    }

    /// Returns a hunk's lines as they stand in a patch.
    pub(super) fn hunk_text(&self, hunk: HunkId) -> String {
        let mut text = String::new();
        for row in self.rows.iter().filter(|row| row.hunk() == Some(hunk)) {
            if let Row::Code(code) = row {
                text.push(code.kind.sign());
                text += self.whole_text(code);
            }
        }
        text
    }

    /// Returns whether a search finds anything in a row.
    pub(super) fn row_matches(&self, row: usize, pattern: &Regex) -> bool {
        match &self.rows[row] {
            Row::Prose { text, .. } | Row::File { title: text, .. } => {
                pattern.is_match(&text.plain())
            }
            Row::Entry { left, right, .. } => {
                pattern.is_match(&left.plain()) || pattern.is_match(&right.plain())
            }
            Row::Hunk { .. } => false,
            Row::Code(code) => pattern.is_match(self.shown_text(code)),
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
