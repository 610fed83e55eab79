//! Text on its way to the screen. Whatever enters a [`Rich`] is made harmless to a terminal.

use std::fmt::Display;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

use super::theme::Role;
use crate::model::wording::printable;

pub const TAB_WIDTH: usize = 4;

/// Splits text into graphemes. Plain ASCII, which is nearly all text, needs none of Unicode's tables.
pub fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    let (ascii, other) = if text.is_ascii() { (text, "") } else { ("", text) };
    (0..ascii.len()).map(|at| &ascii[at..=at]).chain(other.graphemes(true))
}

/// Returns each grapheme with its width in cells. `text` must hold no control characters.
pub fn glyphs(text: &str) -> impl Iterator<Item = (&str, usize)> {
    graphemes(text).map(|glyph| (glyph, usize::from(glyph.cell_width())))
}

fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { glyphs(text).map(|(_, width)| width).sum() }
}

/// Returns the start of `text` with its whitespace, line ends included, squeezed to single spaces.
pub fn one_line(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(600)];
    start.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One line of styled text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rich(Vec<(Role, String)>);

/// Returns a line with one span.
pub fn rich(role: Role, text: impl Display) -> Rich {
    Rich::default().and(role, text)
}

impl Rich {
    /// Appends a span.
    pub fn and(mut self, role: Role, text: impl Display) -> Self {
        let mut text = text.to_string();
        if !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            text = printable(&text.replace('\t', &" ".repeat(TAB_WIDTH)));
        }
        self.0.push((role, text));
        self
    }

    /// Appends another line.
    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Joins the parts that are not empty, with `separator` between them.
    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        parts.reduce(|all, part| all.and(Role::Dim, separator).then(part)).unwrap_or_default()
    }

    pub fn spans(&self) -> impl Iterator<Item = (Role, &str)> {
        self.0.iter().map(|(role, text)| (*role, text.as_str()))
    }

    pub fn plain(&self) -> String {
        self.spans().map(|(_, text)| text).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.spans().all(|(_, text)| text.is_empty())
    }

    pub fn width(&self) -> usize {
        self.spans().map(|(_, text)| width_of(text)).sum()
    }

    /// Cuts the line to at most `width` cells, ending in an ellipsis if anything was cut.
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let Some(mut room) = width.checked_sub(1) else { return Self::default() };
        let mut kept = Self::default();
        for (role, text) in self.spans() {
            let fits = |(glyph, width): (&str, usize)| {
                room = room.checked_sub(width)?;
                Some(glyph.len())
            };
            let length: usize = glyphs(text).map_while(fits).sum();
            kept = kept.and(role, &text[..length]);
            if length < text.len() {
                return kept.and(role, '…');
            }
        }
        kept
    }

    /// Cuts or pads the line to exactly `width` cells.
    pub fn fit(self, width: usize) -> Self {
        let cut = self.cut(width);
        let padding = width.saturating_sub(cut.width());
        cut.and(Role::Text, " ".repeat(padding))
    }

    /// Fills exactly `width` cells, with `right` at the far end. This line keeps at least a third of them.
    pub fn spread(self, right: Self, width: usize) -> Self {
        if right.is_empty() {
            return self.fit(width);
        }
        let kept = self.width().min(width / 3);
        let right = rich(Role::Text, ' ').then(right).cut(width - kept);
        self.fit(width - right.width()).then(right)
    }
}

/// Returns the end of `text`, which is what tells paths apart, in at most `width` cells.
pub fn tail(text: &str, width: usize) -> String {
    let text = rich(Role::Text, text).plain();
    let mut excess = width_of(&text).saturating_sub(width);
    if excess == 0 {
        return text;
    }
    excess += 1;
    let dropped = |(_, width): &(&str, usize)| {
        let is_dropped = excess > 0;
        excess = excess.saturating_sub(*width);
        is_dropped
    };
    std::iter::once("…").chain(glyphs(&text).skip_while(dropped).map(|(glyph, _)| glyph)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_visible() {
        let shown = rich(Role::Text, "\x1b[2J\u{9b}\u{202e}a\tb\r\n").plain();
        assert_eq!(shown, "␛[2J��a    b␍␊");
    }

    #[test]
    fn wide_text_fits_any_width_exactly() {
        let text = rich(Role::Text, "日本語 👩‍👩‍👧 e\u{301}").and(Role::Dim, "ﾊﾞ end");
        for width in 0..30 {
            assert_eq!(text.clone().fit(width).width(), width);
            assert_eq!(text.clone().spread(text.clone(), width).width(), width);
            assert!(width_of(&tail(&text.plain(), width)) <= width.max(1));
        }
        assert_eq!(text.cut(6).plain(), "日本…");
        assert_eq!(tail("src/deep/main.rs", 9), "…/main.rs");
    }
}
