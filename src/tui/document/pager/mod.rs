//! Scrolling, searching and marking in a document.

mod draw;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ratatui::layout::Rect;
use regex::{Regex, RegexBuilder};

use super::decorate::Decorations;
use super::layout::Layout;
use super::{Document, Link, Row};
use crate::model::ProjectPath;
use crate::text::LineKind;
use crate::tui::canvas::cells;
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Motion};
use crate::tui::pane::Context;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

/// Below this, each side would be too narrow to read.
const NARROWEST_SPLIT: u16 = 76;

const PAN_STEP: usize = 12;

/// How the user likes diffs, in every pager alike.
#[derive(Clone, Copy, Default)]
pub struct Presentation {
    pub is_split: bool,
    pub wraps: bool,
}

/// A row, and a screen line within it.
type Place = (usize, usize);

#[derive(Default)]
pub struct Pager {
    document: Arc<Document>,
    decorations: Decorations,
    decorating: Job<(Arc<Document>, Decorations)>,
    /// Without one, moves scroll the whole page.
    pub has_cursor: bool,
    top: Place,
    cursor: Place,
    pan: usize,
    pattern: Option<Regex>,
    marked: BTreeSet<(usize, usize)>,
    area: Rect,
    presentation: Presentation,
}

impl Pager {
    pub fn of(document: Document) -> Self {
        Self { document: Arc::new(document), ..Self::default() }
    }

    /// Shows another document from its start.
    pub fn show(&mut self, document: impl Into<Arc<Document>>) {
        self.take_up(document, false);
    }

    /// Shows a document, from the same place if it is a newer form of the last one.
    pub fn take_up(&mut self, document: impl Into<Arc<Document>>, is_same: bool) {
        let document = document.into();
        if !is_same {
            (self.top, self.cursor, self.pan) = Default::default();
        }
        // A mark names a hunk by its place, which holds only while the diff is the same.
        if !is_same || self.marked.is_empty() || document.sources != self.document.sources {
            self.marked.clear();
        }
        let last = (document.len().saturating_sub(1), 0);
        (self.top, self.cursor) = (self.top.min(last), self.cursor.min(last));
        self.decorations.clear();
        self.document = document;
    }

    pub fn link(&self) -> Option<&Link> {
        self.document.rows.get(self.cursor.0)?.link()
    }

    /// The file at the cursor, or else the next one below it.
    pub fn file(&self) -> Option<&ProjectPath> {
        if let Some(Link::File(path)) = self.link() {
            return Some(path);
        }
        let source = self.document.rows.get(self.cursor.0..)?.iter().find_map(Row::source)?;
        Some(&self.document.sources[source].path)
    }

    pub fn files(&self) -> Vec<ProjectPath> {
        let mut files: Vec<_> = self.document.sources.iter().map(|it| it.path.clone()).collect();
        files.dedup();
        files
    }

    pub fn is_panned(&self) -> bool {
        self.pan > 0
    }

    /// The cursor's line in the newer version, from 0.
    pub fn line(&self) -> Option<usize> {
        Some(self.document.code(self.cursor.0)?.new)
    }

    pub fn marked_hunks(&self) -> BTreeMap<ProjectPath, Vec<usize>> {
        let mut hunks = BTreeMap::<_, Vec<_>>::new();
        for (source, hunk) in &self.marked {
            hunks.entry(self.document.sources[*source].path.clone()).or_default().push(*hunk);
        }
        hunks
    }

    pub fn drop_marks(&mut self) {
        self.marked.clear();
    }

    /// Drops the search, or else the marks. False if there was neither.
    pub fn dismiss(&mut self) -> bool {
        self.pattern.take().is_some() || !std::mem::take(&mut self.marked).is_empty()
    }

    /// The hunk at the cursor as a patch's lines, or else the row's text.
    fn text_at_cursor(&self) -> Option<String> {
        let document = &self.document;
        let row = document.rows.get(self.cursor.0)?;
        let Some(hunk) = row.hunk() else {
            return match row {
                Row::Prose { text, .. } => Some(text.plain()),
                Row::Code(code) => Some(document.text_of(code).to_owned()),
                _ => self.file().map(ProjectPath::to_string),
            };
        };
        let lines = (0..document.len()).filter(|row| document.rows[*row].hunk() == Some(hunk));
        let lines = lines.filter_map(|row| document.code(row)).map(|code| {
            let (lines, index) = document.line_of(code);
            let sign = match code.kind {
                LineKind::Context => ' ',
                LineKind::Removed => '-',
                LineKind::Added => '+',
            };
            format!("{sign}{}", lines.whole(index))
        });
        Some(lines.collect())
    }

    pub fn go_to_file(&mut self, path: &ProjectPath, hunk: Option<usize>) {
        let is_wanted = |row: &Row| {
            row.source().is_some_and(|source| self.document.sources[source].path == *path)
                && (hunk.is_none() || row.hunk().map(|(_, hunk)| hunk) == hunk)
        };
        if let Some(row) = self.document.rows.iter().position(is_wanted) {
            self.go_to_row(row, usize::from(hunk.is_some()));
        }
    }

    /// Puts the cursor on `row`, with `lead` rows showing above it.
    pub fn go_to_row(&mut self, row: usize, lead: usize) {
        let row = row.min(self.document.len().saturating_sub(1));
        (self.top, self.cursor) = ((row.saturating_sub(lead), 0), (row, 0));
    }

    pub fn search(&mut self, text: &str, cx: &mut Context) {
        self.highlight(text);
        self.find(0, true, cx);
    }

    pub fn highlight(&mut self, text: &str) {
        let ignores_case = !text.contains(char::is_uppercase);
        let pattern =
            RegexBuilder::new(&regex::escape(text)).case_insensitive(ignores_case).build();
        self.pattern = pattern.ok().filter(|_| !text.is_empty());
    }

    fn find(&mut self, skip: usize, forward: bool, cx: &mut Context) {
        let Some(pattern) = &self.pattern else { return cx.say("Press / to search") };
        let (length, start) = (self.document.len(), self.cursor.0);
        let around = (skip..length + skip)
            .map(|step| if forward { start + step } else { start + length - step } % length);
        match around.into_iter().find(|row| self.document.matches(*row, pattern)) {
            Some(row) => self.go_to_row(row, self.page() / 3),
            None => cx.say("No match"),
        }
    }

    /// False for an action that means nothing to a pager.
    pub fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Move(motion) if self.has_cursor => self.move_cursor(motion),
            Action::Move(motion) | Action::Scroll(motion) => self.scroll(motion),
            Action::Wheel(_, motion) => (0..3).for_each(|_| self.scroll(motion)),
            Action::Click(at) if self.area.contains(at) => {
                self.cursor = self.walk(self.top, (at.y - self.area.y) as isize);
            }
            Action::Left => self.pan = self.pan.saturating_sub(PAN_STEP),
            Action::Right => self.pan = (self.pan + PAN_STEP).min(self.widest_in_view()),
            Action::NextFile | Action::PreviousFile => {
                self.jump(action == Action::NextFile, |row| matches!(row, Row::File { .. }));
            }
            Action::NextHunk | Action::PreviousHunk => {
                self.jump(action == Action::NextHunk, |row| matches!(row, Row::Hunk { .. }));
            }
            Action::NextMatch => self.find(1, true, cx),
            Action::PreviousMatch => self.find(1, false, cx),
            Action::Copy => self.text_at_cursor().into_iter().for_each(|text| cx.copy(text, "it")),
            Action::Wrap => cx.presentation.wraps ^= true,
            Action::SideBySide => {
                cx.presentation.is_split ^= true;
                if cx.presentation.is_split && self.area.width < NARROWEST_SPLIT {
                    cx.say("Too narrow for two sides: widen the window, or zoom with +");
                }
            }
            _ => return false,
        }
        true
    }

    /// Marks or unmarks the hunk at the cursor. False if there is none.
    pub fn mark(&mut self) -> bool {
        let hunk = self.document.rows.get(self.cursor.0).and_then(Row::hunk);
        hunk.is_some_and(|hunk| self.marked.remove(&hunk) || self.marked.insert(hunk))
    }

    fn widest_in_view(&self) -> usize {
        let codes = (self.top.0..).take(self.page()).filter_map(|row| self.document.code(row));
        let widest = codes.map(|code| rich(Role::Text, self.document.text_of(code)).width()).max();
        widest.unwrap_or(0).saturating_sub(PAN_STEP)
    }

    fn jump(&mut self, forward: bool, is_stop: fn(&Row) -> bool) {
        let (rows, here) = (&self.document.rows, self.cursor.0);
        let found = match forward {
            true => (here + 1..rows.len()).find(|row| is_stop(&rows[*row])),
            false => (0..here).rfind(|row| is_stop(&rows[*row])),
        };
        if let Some(row) = found {
            // The file's name takes the first line.
            self.go_to_row(row, usize::from(matches!(rows[row], Row::Hunk { .. })));
        }
    }

    fn page(&self) -> usize {
        usize::from(self.area.height).max(1)
    }

    fn layout(&self) -> Layout<'_> {
        Layout {
            document: &self.document,
            decorations: &self.decorations,
            pattern: self.pattern.as_ref(),
            width: usize::from(self.area.width).saturating_sub(2).max(1),
            is_split: self.presentation.is_split && self.area.width >= NARROWEST_SPLIT,
            wraps: self.presentation.wraps,
            pan: self.pan,
        }
    }

    /// The place so many screen lines on, or as near as the document allows.
    fn walk(&self, from: Place, lines: isize) -> Place {
        let layout = self.layout();
        let places = |row| (0..layout.height(row)).map(move |line| (row, line));
        let found = match lines {
            isize::MIN => None,
            isize::MAX => (0..self.document.len()).rev().find_map(|row| places(row).next_back()),
            0.. => {
                let below = (from.0..self.document.len()).flat_map(places);
                below.filter(|place| *place > from).take(lines.unsigned_abs()).last().or(Some(from))
            }
            _ => {
                let above = (0..=from.0).rev().flat_map(|row| places(row).rev());
                above.filter(|place| *place < from).take(lines.unsigned_abs()).last()
            }
        };
        found.unwrap_or_default()
    }

    fn move_cursor(&mut self, motion: Motion) {
        let lines = motion.rows(self.page());
        self.cursor = self.walk(self.cursor, lines);
        if lines.unsigned_abs() > 1 {
            self.top = self.walk(self.top, lines);
        }
        let margin = (self.page() / 5) as isize;
        let highest = self.walk(self.cursor, margin + 1 - self.page() as isize);
        self.top = self.top.min(self.walk(self.cursor, -margin)).max(highest);
    }

    pub fn scroll(&mut self, motion: Motion) {
        self.top = self.walk(self.top, motion.rows(self.page())).min(self.last_top());
        let bottom = self.walk(self.top, self.page() as isize - 1);
        self.cursor =
            if self.has_cursor { self.cursor.min(bottom).max(self.top) } else { self.top };
    }

    /// The top of the last page.
    fn last_top(&self) -> Place {
        self.walk(self.walk(self.top, isize::MAX), 1 - self.page() as isize)
    }

    /// How many screen lines it would take at this width, up to `most`.
    pub fn height(&self, width: u16, most: u16) -> u16 {
        let layout = Layout { width: usize::from(width).saturating_sub(2).max(1), ..self.layout() };
        let rows = (0..self.document.len()).take(most.into());
        cells(rows.map(|row| layout.height(row)).sum()).min(most)
    }
}
