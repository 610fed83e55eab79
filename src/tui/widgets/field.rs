//! A line of text being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::canvas::{Canvas, split_left};
use crate::tui::rich::{rich, tail};
use crate::tui::theme::Role;

#[derive(Default)]
pub struct Field {
    text: String,
    /// The cursor's offset in bytes.
    cursor: usize,
    is_secret: bool,
}

impl Field {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), cursor: text.len(), is_secret: false }
    }

    pub fn secret() -> Self {
        Self { is_secret: true, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.trim_end_matches(['\r', '\n']).replace("\r\n", " ");
        let text = text.replace(char::is_control, " ");
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    /// Edits the text as a shell's prompt does, and returns whether the key meant anything here.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        let (before, after) = self.text.split_at(self.cursor);
        let previous = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let word = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        // Windows reports AltGr, which types `@` and `\` on many keyboards, as Ctrl with Alt.
        let control = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
        match (key.code, control) {
            (KeyCode::Char(character), false) => self.paste(&character.to_string()),
            (KeyCode::Left, false) | (KeyCode::Char('b'), true) => self.cursor = previous,
            (KeyCode::Left, true) => self.cursor = word,
            (KeyCode::Right, _) | (KeyCode::Char('f'), true) => self.cursor = next,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.cursor = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.cursor = self.text.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.cut(previous, self.cursor),
            (KeyCode::Delete, _) | (KeyCode::Char('d'), true) => self.cut(self.cursor, next),
            (KeyCode::Char('w'), true) => self.cut(word, self.cursor),
            (KeyCode::Char('u'), true) => self.cut(0, self.cursor),
            (KeyCode::Char('k'), true) => self.cut(self.cursor, self.text.len()),
            _ => return false,
        }
        true
    }

    fn cut(&mut self, start: usize, end: usize) {
        self.text.replace_range(start..end, "");
        self.cursor = start;
    }

    /// Returns a part of the text as it is drawn, which for a secret is a dot for each character.
    fn shown(&self, text: &str) -> String {
        if self.is_secret { "•".repeat(text.chars().count()) } else { text.to_owned() }
    }

    pub fn draw(&self, area: Rect, canvas: &mut Canvas) {
        let (before, after) = self.text.split_at(self.cursor);
        let before = tail(&self.shown(before), usize::from(area.width).saturating_sub(2));
        let taken = canvas.line(area, rich(Role::Text, before));
        let rest = split_left(area, taken.width).1;
        canvas.line(rest, rich(Role::Text, self.shown(after)));
        canvas.buffer.set_style(split_left(rest, 1).0, Style::new().reversed());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_keeps_whole_characters() {
        let mut field = Field::new("run 日本 e\u{301}");
        field.press(KeyCode::Backspace.into());
        field.press(KeyEvent::new(KeyCode::Char('w'), KeyModifiers::CONTROL));
        field.paste("a\r\nb\n");
        field.press(KeyCode::Left.into());
        field.press(KeyCode::Char('語').into());
        assert_eq!(field.text(), "run a 語b");
    }
}
