//! The selection and scroll position of a list. Its owner holds the rows.

use ratatui::layout::Rect;

use crate::tui::canvas::{Canvas, cells};
use crate::tui::keys::Action;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;

#[derive(Default)]
pub struct List {
    pub selected: usize,
    pub top: usize,
    area: Rect,
    row_height: u16,
}

impl List {
    /// Returns how many rows fitted when the list was last drawn.
    pub fn page(&self) -> usize {
        usize::from(self.area.height / self.row_height.max(1)).max(1)
    }

    /// Moves among `length` rows, and returns whether the action was a move.
    pub fn act(&mut self, action: Action, length: usize) -> bool {
        let wanted = match action {
            Action::Move(motion) => self.selected.saturating_add_signed(motion.rows(self.page())),
            Action::Wheel(_, motion) => return self.act(Action::Move(motion), length),
            Action::Click(at) if self.area.contains(at) => {
                let row = self.top + usize::from((at.y - self.area.y) / self.row_height.max(1));
                if row < length { row } else { self.selected }
            }
            _ => return false,
        };
        self.selected = wanted.min(length.saturating_sub(1));
        true
    }

    /// Draws the rows in view. `row` gives the lines of one, for a width.
    pub fn draw(
        &mut self,
        (area, row_height): (Rect, u16),
        length: usize,
        canvas: &mut Canvas,
        row: impl Fn(usize, usize) -> Vec<Rich>,
    ) {
        self.area = area;
        self.row_height = row_height;
        let page = self.page();
        self.selected = self.selected.min(length.saturating_sub(1));
        let margin = usize::from(page > 4);
        self.top = self.top.min(self.selected.saturating_sub(margin));
        self.top = self.top.max((self.selected + margin + 1).saturating_sub(page));
        self.top = self.top.min(length.saturating_sub(page));
        for (place, index) in (self.top..length).take(page).enumerate() {
            let y = area.y + cells(place) * row_height;
            let slot = Rect { y, height: row_height, ..area }.intersection(area);
            canvas.lines(slot, row(index, area.width.into()));
            if index == self.selected {
                canvas.tint(slot, Role::Selected);
            }
        }
    }
}
