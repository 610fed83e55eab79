//! A list with its detail: side by side on a wide screen, one above the other on a narrow one.

use ratatui::layout::Rect;

use crate::tui::canvas::{Focus, cells, split_left, split_top};
use crate::tui::keys::Action;

const WIDE: u16 = 120;

#[derive(Default)]
pub struct Split {
    pub is_in_detail: bool,
    is_zoomed: bool,
    pub list: Rect,
    pub detail: Rect,
}

impl Split {
    /// Sets the two areas for a list of `rows`, and returns how many lines a row of the list may take.
    pub fn arrange(&mut self, area: Rect, rows: usize) -> u16 {
        let tallest = area.height / 5 * 2 + 1;
        (self.list, self.detail) = if self.is_zoomed {
            split_top(area, 0)
        } else if area.width >= WIDE {
            split_left(area, (area.width / 5 * 2).clamp(52, 84))
        } else if self.is_in_detail {
            // One row of the list stays, to say what the detail is of.
            split_top(area, 3)
        } else {
            split_top(area, tallest.min(cells(rows + 2)).max(3))
        };
        if area.width >= WIDE && self.list.height >= 14 { 2 } else { 1 }
    }

    pub fn list_focus(&self) -> Focus {
        if self.is_in_detail { Focus::Elsewhere } else { Focus::Here }
    }

    pub fn detail_focus(&self) -> Focus {
        if self.is_in_detail { Focus::Here } else { Focus::Elsewhere }
    }

    pub fn leave_detail(&mut self) {
        self.is_in_detail = false;
        self.is_zoomed = false;
    }

    /// Follows the keys and clicks that move the focus. Returns whether the action is for the detail.
    pub fn route(&mut self, action: Action) -> bool {
        match action {
            Action::SwitchPane if self.is_in_detail => self.leave_detail(),
            Action::SwitchPane => self.is_in_detail = true,
            Action::Zoom => {
                self.is_in_detail = true;
                self.is_zoomed = !self.is_zoomed;
            }
            Action::Click(at) => self.is_in_detail = self.detail.contains(at),
            Action::Wheel(at, _) => return self.detail.contains(at),
            Action::Scroll(_) => return true,
            _ => {}
        }
        self.is_in_detail
    }
}
