//! What panes draw on.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Constraint, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::keys::Action;
use super::rich::{Rich, glyphs, rich};
use super::theme::{Role, Theme};
use crate::model::Time;

/// Says whether a panel has the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Here,
    Elsewhere,
}

/// One frame while it is being drawn.
pub struct Canvas<'a> {
    pub buffer: Buffer,
    pub theme: &'a Theme,
    pub now: Time,
    /// Set while drawing what lies under a dialog, which must not look as if it had the keys.
    pub is_covered: bool,
    /// Places that stand for a key when clicked.
    pub buttons: Vec<(Rect, Action)>,
}

impl<'a> Canvas<'a> {
    pub fn new(area: Rect, theme: &'a Theme, now: Time) -> Self {
        let mut blank = Cell::EMPTY;
        blank.set_style(theme[Role::Text]);
        let buffer = Buffer::filled(area, blank);
        Self { buffer, theme, now, is_covered: false, buttons: Vec::new() }
    }

    /// Writes on the first row of `area`, and returns the cells that it took.
    pub fn line(&mut self, area: Rect, text: Rich) -> Rect {
        let area = area.intersection(self.buffer.area);
        let mut x = area.x;
        if !area.is_empty() {
            for (role, part) in text.cut(area.width.into()).spans() {
                let style = if role == Role::Text { Style::new() } else { self.theme[role] };
                for (glyph, width) in glyphs(part).filter(|(_, width)| *width > 0) {
                    self.put(Position::new(x, area.y), glyph, style);
                    x = x.saturating_add(cells(width)).min(area.right());
                }
            }
        }
        Rect { width: x - area.x, height: area.height.min(1), ..area }
    }

    pub fn put(&mut self, at: Position, glyph: &str, style: Style) {
        if let Some(cell) = self.buffer.cell_mut(at) {
            // Most of a frame is blank, and was so already.
            if glyph != " " || cell.symbol() != " " {
                cell.set_symbol(glyph);
            }
            cell.set_style(style);
        }
    }

    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Rich>) {
        for (row, line) in area.rows().zip(lines) {
            self.line(row, line);
        }
    }

    /// Writes a clickable `label` at the start of `area`, and shortens `area` by it.
    pub fn button(&mut self, area: &mut Rect, label: Rich, action: Action) {
        let taken = self.line(*area, label);
        self.buttons.push((taken, action));
        area.x += taken.width;
        area.width -= taken.width;
    }

    pub fn tint(&mut self, area: Rect, role: Role) {
        self.buffer.set_style(area, self.theme[role]);
    }

    /// Draws a titled border and returns the room inside. The focused one is heavier, so that it
    /// stands out without colour too.
    pub fn panel(&mut self, area: Rect, title: Rich, focus: Focus) -> Rect {
        let (border, role) = if focus == Focus::Here && !self.is_covered {
            (BorderType::Thick, Role::Focus)
        } else {
            (BorderType::Rounded, Role::Border)
        };
        let block = Block::bordered().border_type(border).border_style(self.theme[role]);
        block.render(area, &mut self.buffer);
        self.caption(area.inner(Margin::new(1, 0)), title);
        area.inner(Margin::new(1, 1))
    }

    /// Draws a titled line across the top of `area`, and returns the room below.
    pub fn rule(&mut self, area: Rect, title: Rich) -> Rect {
        let (line, below) = split_top(area, 1);
        self.line(line, rich(Role::Border, "─".repeat(line.width.into())));
        if !line.is_empty() {
            self.caption(line, title);
        }
        below
    }

    /// Writes a note at the right of a panel's bottom border.
    pub fn footnote(&mut self, panel: Rect, note: Rich) {
        let edge = panel.inner(Margin::new(2, 0)).rows().next_back().unwrap_or_default();
        let width = edge.width.min(cells(note.width() + 2));
        self.caption(Rect { x: edge.right() - width, width, ..edge }, note);
    }

    fn caption(&mut self, edge: Rect, text: Rich) {
        if !text.is_empty() {
            let text = text.cut(usize::from(edge.width).saturating_sub(2));
            let text = rich(Role::Text, ' ').then(text).and(Role::Text, ' ');
            self.clear(Rect { width: edge.width.min(cells(text.width())), height: 1, ..edge });
            self.line(edge, text);
        }
    }

    /// Marks on the border to the right of `inside` which part of the whole is in view.
    pub fn scrollbar(&mut self, inside: Rect, first: usize, shown: usize, total: usize) {
        let height = usize::from(inside.height);
        if shown >= total || height < 2 {
            return;
        }
        let length = (height * shown / total).max(1);
        let start = (height - length) * first.min(total - shown) / (total - shown);
        for y in (inside.y + cells(start)..).take(length) {
            if let Some(cell) = self.buffer.cell_mut(Position::new(inside.right(), y)) {
                cell.set_symbol("▐");
            }
        }
    }

    /// Clears a box of at most this size in the middle of `area`, and returns it.
    pub fn popup(&mut self, area: Rect, width: u16, height: u16) -> Rect {
        let popup = area.centered(Constraint::Length(width), Constraint::Length(height));
        // Half of a wide character under the left edge would hide the border.
        for y in popup.top()..popup.bottom() {
            if let Some(cell) = popup.x.checked_sub(1).and_then(|x| self.buffer.cell_mut((x, y)))
                && rich(Role::Text, cell.symbol()).width() > 1
            {
                cell.set_symbol(" ");
            }
        }
        self.clear(popup);
        popup
    }

    /// Sends all that is drawn so far into the background, where it cannot be clicked.
    pub fn fade(&mut self) {
        self.buttons.clear();
        let faded = self.theme[Role::Text].patch(self.theme[Role::Border]);
        for cell in &mut self.buffer.content {
            cell.set_style(Style::reset().patch(faded));
        }
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area.intersection(self.buffer.area), &mut self.buffer);
        self.tint(area, Role::Text);
    }

    /// Says, in the middle of an empty pane, what to do next.
    pub fn notice(&mut self, area: Rect, lines: &[&str]) {
        let area = area.centered_vertically(Constraint::Length(cells(lines.len())));
        for (index, (row, line)) in area.rows().zip(lines).enumerate() {
            let line = rich(if index == 0 { Role::Strong } else { Role::Dim }, line);
            self.line(row.centered_horizontally(Constraint::Length(cells(line.width()))), line);
        }
    }
}

/// Returns a count as a number of terminal cells, which cannot overflow.
pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Returns `area` without a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Returns the first `height` rows of `area`, and the rest.
pub fn split_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// Returns all but the last `height` rows of `area`, and those.
pub fn split_bottom(area: Rect, height: u16) -> (Rect, Rect) {
    split_top(area, area.height.saturating_sub(height))
}

/// Returns the first `width` columns of `area`, and the rest.
pub fn split_left(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}
