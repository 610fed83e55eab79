//! Shows a document, and lets the user scroll, search and mark hunks in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ratatui::layout::Rect;
use regex::{Regex, RegexBuilder};

use super::content::Document;
use super::decorate::Decorator;
use super::glyph::{ScreenLine, paint};
use super::layout::{Layout, Position};
use super::presentation::Presentation;
use super::row::{HunkId, Link, Row};
use crate::model::ProjectPath;
use crate::tui::canvas::{Canvas, cells, split_left};
use crate::tui::keys::{Action, Motion};
use crate::tui::pane::Context;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

/// The least width for a side-by-side diff. Below it, each side would be too narrow to read.
const NARROWEST_SPLIT: u16 = 76;

/// How many columns one key scrolls sideways.
const PAN_STEP: usize = 12;

/// How many lines one notch of the mouse wheel scrolls.
const WHEEL_STEP: usize = 3;

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

/// Holds a document with the user's place, search and marks in it.
#[derive(Default)]
pub struct Pager {
    document: Arc<Document>,
    decorator: Decorator,
    /// Whether there is a cursor. Without one, a move scrolls the whole page.
    pub has_cursor: bool,
    top: Position,
    cursor: Position,
    /// How many columns of code are scrolled off to the left.
    pan: usize,
    pattern: Option<Regex>,
    marked: BTreeSet<HunkId>,
    /// Where it was last drawn.
    area: Rect,
    presentation: Presentation,
}

impl Pager {
    /// Returns a pager at the start of a document.
    pub fn of(document: Document) -> Self {
        Self { document: Arc::new(document), ..Self::default() }
    }

    /// Shows another document from its start.
    pub fn show(&mut self, document: impl Into<Arc<Document>>) {
        self.top = Position::default();
        self.cursor = Position::default();
        self.pan = 0;
        self.marked.clear();
        self.show_newer(document);
    }

    /// Shows a newer form of the same document, from the same place.
    pub fn show_newer(&mut self, document: impl Into<Arc<Document>>) {
        let document = document.into();
        // A mark names a hunk by its number, which holds only while the diff is the same.
        if !self.marked.is_empty() && document.sources != self.document.sources {
            self.marked.clear();
        }
        let last = Position::start_of(document.len().saturating_sub(1));
        self.top = self.top.min(last);
        self.cursor = self.cursor.min(last);
        self.decorator.decorations.clear();
        self.document = document;
    }

    /// Returns where Enter leads from the cursor's row.
    pub fn link(&self) -> Option<&Link> {
        self.cursor_row()?.link()
    }

    /// Returns the file at the cursor, or else the next one below it.
    pub fn file(&self) -> Option<&ProjectPath> {
        if let Some(Link::File(path)) = self.link() {
            return Some(path);
        }
        let source = self.document.rows.get(self.cursor.row..)?.iter().find_map(Row::source)?;
        Some(&self.document.sources[source].path)
    }

    /// Returns every file that the document shows.
    pub fn files(&self) -> Vec<ProjectPath> {
        let sources = self.document.sources.iter();
        let mut files: Vec<_> = sources.map(|source| source.path.clone()).collect();
        files.dedup();
        files
    }

    /// Returns whether code is scrolled sideways.
    pub fn is_panned(&self) -> bool {
        self.pan > 0
    }

    /// Returns the cursor's line in the newer version of its file, from 0.
    pub fn line(&self) -> Option<usize> {
        Some(self.document.code(self.cursor.row)?.new_line)
    }

    /// Returns the marked hunks of each file, by the numbers that an undo takes.
    pub fn marked_hunks(&self) -> BTreeMap<ProjectPath, Vec<usize>> {
        let mut hunks = BTreeMap::<_, Vec<_>>::new();
        for hunk in &self.marked {
            let path = self.document.sources[hunk.source].path.clone();
            hunks.entry(path).or_default().push(hunk.number);
        }
        hunks
    }

    /// Marks or unmarks the hunk at the cursor. Returns false if there is none.
    pub fn toggle_mark(&mut self) -> bool {
        let Some(hunk) = self.cursor_row().and_then(Row::hunk) else { return false };
        if !self.marked.remove(&hunk) {
            self.marked.insert(hunk);
        }
        true
    }

    /// Unmarks every hunk.
    pub fn drop_marks(&mut self) {
        self.marked.clear();
    }

    /// Drops the search, or else the marks. Returns false if there was neither.
    pub fn dismiss(&mut self) -> bool {
        self.pattern.take().is_some() || !std::mem::take(&mut self.marked).is_empty()
    }

    /// Puts the cursor on a file's bar, or on the hunk of it that has this number.
    pub fn go_to_file(&mut self, path: &ProjectPath, hunk: Option<usize>) {
        let found = self.document.rows.iter().position(|row| {
            row.source().is_some_and(|source| self.document.sources[source].path == *path)
                && (hunk.is_none() || row.hunk().map(|id| id.number) == hunk)
        });
        if let Some(row) = found {
            self.go_to_row(row, usize::from(hunk.is_some()));
        }
    }

    /// Puts the cursor on `row`, with `rows_above` rows showing above it.
    pub fn go_to_row(&mut self, row: usize, rows_above: usize) {
        let row = row.min(self.document.len().saturating_sub(1));
        self.top = Position::start_of(row.saturating_sub(rows_above));
        self.cursor = Position::start_of(row);
    }

    /// Highlights `text`, and goes to the first row from the cursor on that has it.
    pub fn search(&mut self, text: &str, cx: &mut Context) {
        self.highlight(text);
        self.go_to_match(0, Direction::Forward, cx);
    }

    /// Highlights `text` wherever it stands. Case matters only if it has a capital.
    pub fn highlight(&mut self, text: &str) {
        if text.is_empty() {
            self.pattern = None;
            return;
        }
        let ignores_case = !text.contains(char::is_uppercase);
        let escaped = regex::escape(text);
        self.pattern = RegexBuilder::new(&escaped).case_insensitive(ignores_case).build().ok();
    }

    /// Carries out an action. Returns false for one that means nothing to a pager.
    pub fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Move(motion) if self.has_cursor => self.move_cursor(motion),
            Action::Move(motion) | Action::Scroll(motion) => self.scroll(motion),
            Action::Wheel(_, motion) => {
                for _ in 0..WHEEL_STEP {
                    self.scroll(motion);
                }
            }
            Action::Click(point) if self.area.contains(point) => {
                self.cursor = self.walk(self.top, (point.y - self.area.y) as isize);
            }
            Action::Left => self.pan = self.pan.saturating_sub(PAN_STEP),
            Action::Right => self.pan = (self.pan + PAN_STEP).min(self.furthest_pan()),
            Action::NextFile => self.jump(Direction::Forward, Row::is_file_bar),
            Action::PreviousFile => self.jump(Direction::Backward, Row::is_file_bar),
            Action::NextHunk => self.jump(Direction::Forward, Row::is_hunk_heading),
            Action::PreviousHunk => self.jump(Direction::Backward, Row::is_hunk_heading),
            Action::NextMatch => self.go_to_match(1, Direction::Forward, cx),
            Action::PreviousMatch => self.go_to_match(1, Direction::Backward, cx),
            Action::Copy => {
                if let Some(text) = self.text_at_cursor() {
                    cx.copy(text, "it");
                }
            }
            Action::Wrap => cx.presentation.wraps = !cx.presentation.wraps,
            Action::SideBySide => {
                cx.presentation.is_split = !cx.presentation.is_split;
                if cx.presentation.is_split && self.area.width < NARROWEST_SPLIT {
                    cx.say("Too narrow for two sides: widen the window, or zoom with +");
                }
            }
            _ => return false,
        }
        true
    }

    /// Moves the page, and keeps the cursor on it.
    pub fn scroll(&mut self, motion: Motion) {
        self.top = self.walk(self.top, motion.rows(self.page())).min(self.last_top());
        let bottom = self.walk(self.top, self.page() as isize - 1);
        self.cursor =
            if self.has_cursor { self.cursor.min(bottom).max(self.top) } else { self.top };
    }

    /// Returns how many screen lines the document would take at this width, up to `most`.
    pub fn height(&self, width: u16, most: u16) -> u16 {
        let layout = Layout { width: text_width(width), ..self.layout() };
        let rows = (0..self.document.len()).take(most.into());
        cells(rows.map(|row| layout.height(row)).sum()).min(most)
    }

    /// Draws inside a panel, whose right border takes the scroll bar.
    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        self.area = area;
        self.presentation = cx.presentation;
        self.decorator.collect(&self.document);
        let mut lines = self.lay_out_page();
        let end = lines.last().map_or(0, |(position, _)| position.row + 1);
        self.pin_file_bar(&mut lines);
        for (line_area, (position, line)) in area.rows().zip(lines) {
            self.draw_line(line_area, position, &line, canvas);
        }
        let top = self.top.row;
        canvas.scrollbar(area, top, end.saturating_sub(top), self.document.len());
        self.decorator.request(&self.document, top..end, self.page(), &cx.waker);
    }

    /// Fits the top and the cursor to the layout, which may have changed, and returns the lines in
    /// view.
    fn lay_out_page(&mut self) -> Vec<(Position, ScreenLine)> {
        self.cursor = self.layout().nearest_visible(self.cursor);
        self.top = self.layout().nearest_visible(self.top);
        if self.top > Position::default() {
            self.top = self.top.min(self.last_top());
        }
        let lines = self.layout().lines_from(self.top, self.page());
        if self.has_cursor && lines.last().is_some_and(|(last, _)| *last < self.cursor) {
            self.top = self.walk(self.cursor, 1 - self.page() as isize);
            return self.layout().lines_from(self.top, self.page());
        }
        lines
    }

    /// Keeps a file's bar on the first line while its diff scrolls under it.
    fn pin_file_bar(&self, lines: &mut [(Position, ScreenLine)]) {
        let rows = &self.document.rows;
        if let Some((position, line)) = lines.first_mut()
            && rows[position.row].hunk().is_some()
            && !(self.has_cursor && *position == self.cursor)
            && let Some(bar) = rows[..position.row].iter().rposition(Row::is_file_bar)
        {
            *position = Position::start_of(bar);
            *line = self.layout().screen_lines(bar).concat();
        }
    }

    /// Draws one line, after a column that shows the cursor and the marks.
    fn draw_line(&self, area: Rect, position: Position, line: &ScreenLine, canvas: &mut Canvas) {
        let (edge, area) = split_left(area, 1);
        paint(canvas, area, line);
        let row = &self.document.rows[position.row];
        let is_marked = row.hunk().is_some_and(|hunk| self.marked.contains(&hunk));
        if self.has_cursor && position == self.cursor && !canvas.is_covered {
            canvas.line(edge, rich(if is_marked { Role::Warning } else { Role::Key }, '▶'));
            // A changed line keeps its own colours: only its number is lit.
            let width = if row.is_changed_line() { 4 } else { area.width.saturating_sub(1) };
            let (lit, _) = split_left(area, width);
            canvas.tint(lit, Role::Selected);
        } else if is_marked {
            canvas.line(edge, rich(Role::Warning, '▌'));
        }
    }

    fn cursor_row(&self) -> Option<&Row> {
        self.document.rows.get(self.cursor.row)
    }

    /// Returns the hunk at the cursor as a patch's lines, or else the row's text.
    fn text_at_cursor(&self) -> Option<String> {
        let row = self.cursor_row()?;
        if let Some(hunk) = row.hunk() {
            return Some(self.document.hunk_text(hunk));
        }
        match row {
            Row::Prose { text, .. } => Some(text.plain()),
            Row::Code(code) => Some(self.document.shown_text(code).to_owned()),
            _ => self.file().map(ProjectPath::to_string),
        }
    }

    /// Goes to the nearest match that is at least `skip` rows from the cursor, wrapping around.
    fn go_to_match(&mut self, skip: usize, direction: Direction, cx: &mut Context) {
        let Some(pattern) = &self.pattern else { return cx.say("Press / to search") };
        let length = self.document.len();
        let mut rows = (skip..length + skip).map(|step| match direction {
            Direction::Forward => (self.cursor.row + step) % length,
            Direction::Backward => (self.cursor.row + length - step) % length,
        });
        match rows.find(|row| self.document.row_matches(*row, pattern)) {
            Some(row) => self.go_to_row(row, self.page() / 3),
            None => cx.say("No match"),
        }
    }

    /// Goes to the nearest row of some kind, if there is one in that direction.
    fn jump(&mut self, direction: Direction, is_stop: fn(&Row) -> bool) {
        let rows = &self.document.rows;
        let here = self.cursor.row;
        let found = match direction {
            Direction::Forward => (here + 1..rows.len()).find(|row| is_stop(&rows[*row])),
            Direction::Backward => (0..here).rfind(|row| is_stop(&rows[*row])),
        };
        if let Some(row) = found {
            // The file's bar takes the first line above a hunk.
            self.go_to_row(row, usize::from(rows[row].is_hunk_heading()));
        }
    }

    /// Moves the cursor, and scrolls to keep a fifth of a page in view on each side of it.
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

    /// Returns the pan at which the end of the widest line in view is still shown.
    fn furthest_pan(&self) -> usize {
        let lines = (self.top.row..).take(self.page()).filter_map(|row| self.document.code(row));
        let widths = lines.map(|code| rich(Role::Text, self.document.shown_text(code)).width());
        widths.max().unwrap_or(0).saturating_sub(PAN_STEP)
    }

    /// Returns the top of the last page.
    fn last_top(&self) -> Position {
        self.walk(self.walk(self.top, isize::MAX), 1 - self.page() as isize)
    }

    /// Returns how many screen lines are in view.
    fn page(&self) -> usize {
        usize::from(self.area.height).max(1)
    }

    fn walk(&self, from: Position, lines: isize) -> Position {
        self.layout().walk(from, lines)
    }

    fn layout(&self) -> Layout<'_> {
        Layout {
            document: &self.document,
            decorations: &self.decorator.decorations,
            pattern: self.pattern.as_ref(),
            width: text_width(self.area.width),
            is_split: self.presentation.is_split && self.area.width >= NARROWEST_SPLIT,
            wraps: self.presentation.wraps,
            pan: self.pan,
        }
    }
}

/// Returns the columns that are left for text in a pager of this width, with one free on each side.
fn text_width(width: u16) -> usize {
    usize::from(width).saturating_sub(2).max(1)
}
