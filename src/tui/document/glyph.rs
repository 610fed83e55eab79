//! Screen lines as lists of styled glyphs: making, cutting, wrapping and painting them.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::tui::canvas::Canvas;
use crate::tui::rich::{Rich, glyphs, rich};
use crate::tui::theme::Role;

/// The most bytes of one glyph. The longest emoji fit, and only heaps of combining marks do not.
const GLYPH_BYTES: usize = 35;

/// Holds what one or two cells show. It keeps its text inline, since a frame makes thousands.
#[derive(Clone, Copy)]
pub struct Glyph {
    bytes: [u8; GLYPH_BYTES],
    length: u8,
    width: u8,
    pub layers: Layers,
}

/// Holds a glyph's styles, from the bottom up. `Role::Text` stands for no style.
#[derive(Clone, Copy, PartialEq)]
pub struct Layers {
    pub text: Role,
    pub line: Role,
    pub highlight: Role,
}

impl Layers {
    /// Returns the layers of text that has only its own style.
    pub fn of(text: Role) -> Self {
        Self { text, line: Role::Text, highlight: Role::Text }
    }
}

impl Glyph {
    /// Makes a glyph that is `width` cells wide. One that is too long becomes U+FFFD.
    pub fn new(text: &str, width: usize, layers: Layers) -> Self {
        if text.len() > GLYPH_BYTES {
            return Self::new("\u{fffd}", 1, layers);
        }
        let mut bytes = [0; GLYPH_BYTES];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() as u8, width: width as u8, layers }
    }

    /// Returns what the glyph shows.
    pub fn text(&self) -> &str {
        match self.bytes[..self.length.into()] {
            [b' '] => " ",
            ref bytes => str::from_utf8(bytes).unwrap_or_default(),
        }
    }
}

/// One line on the screen, or a part of one.
pub type ScreenLine = Vec<Glyph>;

/// Adds text to a line, and returns how many cells that took.
pub fn push_text(line: &mut ScreenLine, text: &str, layers: Layers) -> usize {
    let start = line.len();
    let visible = glyphs(text).filter(|(_, width)| *width > 0);
    line.extend(visible.map(|(text, width)| Glyph::new(text, width, layers)));
    width_of(&line[start..])
}

/// Adds styled text to a line.
pub fn push_rich(line: &mut ScreenLine, text: &Rich) {
    for (role, part) in text.spans() {
        push_text(line, part, Layers::of(role));
    }
}

/// Returns the glyphs of styled text.
pub fn glyphs_of(text: &Rich) -> ScreenLine {
    let mut line = ScreenLine::new();
    push_rich(&mut line, text);
    line
}

/// Gives a whole line a style beneath its highlights.
pub fn tinted(mut line: ScreenLine, role: Role) -> ScreenLine {
    for glyph in &mut line {
        glyph.layers.line = role;
    }
    line
}

/// Returns how many cells some glyphs take.
pub fn width_of(glyphs: &[Glyph]) -> usize {
    glyphs.iter().map(|glyph| usize::from(glyph.width)).sum()
}

/// Returns how many of the first glyphs fit in `width` cells.
fn count_fitting(glyphs: &[Glyph], width: usize) -> usize {
    let mut used = 0;
    for (index, glyph) in glyphs.iter().enumerate() {
        used += usize::from(glyph.width);
        if used > width {
            return index;
        }
    }
    glyphs.len()
}

/// Returns the `width` cells of a line that follow the first `pan`. It ends in a mark if there is
/// more.
pub fn clip(mut line: ScreenLine, pan: usize, width: usize) -> ScreenLine {
    line.drain(..count_fitting(&line, pan));
    if width_of(&line) > width {
        line.truncate(count_fitting(&line, width.saturating_sub(1)));
        push_rich(&mut line, &rich(Role::Dim, '›').cut(width));
    }
    line
}

/// Says where a line may be broken.
#[derive(Clone, Copy, PartialEq)]
pub enum Break {
    Anywhere,
    /// At the last space that leaves the piece over half full, or else anywhere.
    AtSpace,
}

/// Breaks a line into pieces of at most `width` cells. There is at least one piece.
pub fn wrap(line: &[Glyph], width: usize, breaks: Break) -> Vec<ScreenLine> {
    let mut pieces = Vec::new();
    let mut rest = line;
    loop {
        let end = count_fitting(rest, width).max(1);
        if end >= rest.len() {
            pieces.push(rest.to_vec());
            return pieces;
        }
        if breaks == Break::AtSpace
            && let Some(space) = rest[..=end].iter().rposition(|glyph| glyph.text() == " ")
            && space > end / 2
        {
            pieces.push(rest[..space].to_vec());
            rest = &rest[space + 1..];
        } else {
            pieces.push(rest[..end].to_vec());
            rest = &rest[end..];
        }
    }
}

/// Puts a line on the canvas, as far as it fits in `area`.
pub fn paint(canvas: &mut Canvas, area: Rect, line: &[Glyph]) {
    let mut x = area.x;
    for run in line.chunk_by(|left, right| left.layers == right.layers) {
        let Layers { text, line, highlight } = run[0].layers;
        let roles = [text, line, highlight].into_iter().filter(|role| *role != Role::Text);
        let style = roles.fold(Style::new(), |style, role| style.patch(canvas.theme[role]));
        for glyph in run {
            let end = x.saturating_add(glyph.width.into());
            if end <= area.right() {
                canvas.put((x, area.y).into(), glyph.text(), style);
            }
            x = end;
        }
    }
}
