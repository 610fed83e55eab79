//! Putting a pager's lines on the screen, and having those near it coloured.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Pager, Place};
use crate::text::LineKind;
use crate::tui::canvas::{Canvas, split_left};
use crate::tui::document::Row;
use crate::tui::document::layout::Strip;
use crate::tui::pane::Context;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

impl Pager {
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
