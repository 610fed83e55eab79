//! Scrolling, searching and marking in a document.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use regex::{Regex, RegexBuilder};

use super::decorate::Decorations;
use super::layout::{Layout, Strip};
use super::{Document, Link, Row};
use crate::model::ProjectPath;
use crate::text::LineKind;
use crate::tui::canvas::{Canvas, cells, split_left};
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
        self.decorations = document.opening.clone();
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

    /// Draws inside a panel, whose right border takes the scroll bar.
    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        (self.area, self.presentation) = (area, cx.presentation);
        if let Some((document, decorations)) = self.decorating.take()
            && Arc::ptr_eq(&document, &self.document)
        {
            self.decorations.extend(decorations);
        }
        self.cursor = self.shown_at(self.cursor);
        self.top = self.shown_at(self.top);
        if self.top > (0, 0) {
            self.top = self.top.min(self.last_top());
        }
        let mut lines = self.lines_from_top();
        if self.has_cursor && lines.last().is_some_and(|(last, _)| *last < self.cursor) {
            self.top = self.walk(self.cursor, 1 - self.page() as isize);
            lines = self.lines_from_top();
        }
        let end = lines.last().map_or(0, |(place, _)| place.0 + 1);
        self.pin_file_name(&mut lines);
        for (row, (place, strip)) in area.rows().zip(lines) {
            self.draw_line(row, place, &strip, canvas);
        }
        canvas.scrollbar(area, self.top.0, end.saturating_sub(self.top.0), self.document.len());
        self.decorate(self.top.0..end, cx);
    }

    /// Where a place is seen now that the layout may have changed.
    fn shown_at(&self, (row, line): Place) -> Place {
        match self.layout().height(row) {
            0 => (self.document.code(row).and_then(|code| code.partner).unwrap_or(row), 0),
            height => (row, line.min(height - 1)),
        }
    }

    fn lines_from_top(&self) -> Vec<(Place, Strip)> {
        let layout = self.layout();
        let lines = (self.top.0..self.document.len()).flat_map(|row| {
            layout
                .strips(row)
                .into_iter()
                .enumerate()
                .map(move |(line, strip)| ((row, line), strip))
        });
        lines.skip(self.top.1).take(self.page()).collect()
    }

    /// Keeps the file's bar on the first line while its diff scrolls under it.
    fn pin_file_name(&self, lines: &mut [(Place, Strip)]) {
        let rows = &self.document.rows;
        if let Some(first) = lines.first_mut()
            && rows[first.0.0].hunk().is_some()
            && !(self.has_cursor && first.0 == self.cursor)
            && let Some(bar) =
                rows[..first.0.0].iter().rposition(|row| matches!(row, Row::File { .. }))
        {
            *first = ((bar, 0), self.layout().strips(bar).concat());
        }
    }

    fn draw_line(&self, area: Rect, place: Place, strip: &Strip, canvas: &mut Canvas) {
        let (edge, area) = split_left(area, 1);
        let mut x = area.x;
        for run in strip.chunk_by(|a, b| a.layers == b.layers) {
            let roles = run[0].layers.into_iter().filter(|role| *role != Role::Text);
            let style = roles.fold(Style::new(), |style, role| style.patch(canvas.theme[role]));
            for glyph in run {
                let end = x.saturating_add(glyph.width.into());
                if end <= area.right() {
                    canvas.put((x, area.y).into(), glyph.text(), style);
                }
                x = end;
            }
        }
        let row = &self.document.rows[place.0];
        let is_marked = row.hunk().is_some_and(|hunk| self.marked.contains(&hunk));
        if self.has_cursor && place == self.cursor && !canvas.is_covered {
            canvas.line(edge, rich(if is_marked { Role::Warning } else { Role::Key }, '▶'));
            let is_changed = matches!(row, Row::Code(code) if code.kind != LineKind::Context);
            // A changed line keeps its own colours: only its number is lit.
            let width = if is_changed { 4 } else { area.width.saturating_sub(1) };
            canvas.tint(split_left(area, width).0, Role::Selected);
        } else if is_marked {
            canvas.line(edge, rich(Role::Warning, '▌'));
        }
    }

    fn decorate(&self, shown: std::ops::Range<usize>, cx: &Context) {
        let is_bare =
            |row: &usize| self.document.code(*row).is_some() && !self.decorations.contains_key(row);
        // The rows in view come first, then a page on each side so that scrolling finds them ready.
        let near = shown.start.saturating_sub(self.page())..shown.end + self.page();
        let bare = |rows: std::ops::Range<usize>| {
            Some(rows.clone().find(is_bare)?..rows.rev().find(is_bare)? + 1)
        };
        let ahead = || bare(near).map(|rows| rows.start..rows.end + self.page());
        if !self.decorating.is_busy()
            && let Some(rows) = bare(shown).or_else(ahead)
        {
            let document = self.document.clone();
            self.decorating.start(&cx.waker, move || {
                let decorations = document.decorate(rows);
                (document, decorations)
            });
        }
    }
}
