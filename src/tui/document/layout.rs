//! Turns a document's rows into screen lines, and counts its way through those lines.

use std::iter;
use std::ops::Range;

use regex::Regex;

use super::content::Document;
use super::decorate::Decorations;
use super::glyph::{
    Break, Glyph, Layers, ScreenLine, clip, glyphs_of, push_rich, push_text, tinted, width_of, wrap,
};
use super::row::{Code, Row};
use crate::app::history::LineKind;
use crate::model::wording::printable;
use crate::tui::rich::{Rich, TAB_WIDTH, graphemes, rich};
use crate::tui::theme::Role;

/// Identifies one screen line of a document.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub row: usize,
    /// The screen line within the row.
    pub line: usize,
}

impl Position {
    /// Returns the position of a row's first screen line.
    pub fn start_of(row: usize) -> Self {
        Self { row, line: 0 }
    }
}

/// Holds a document with all that decides how it looks on the screen.
pub struct Layout<'a> {
    pub document: &'a Document,
    pub decorations: &'a Decorations,
    /// The search whose matches are highlighted.
    pub pattern: Option<&'a Regex>,
    pub width: usize,
    /// Whether diffs are shown side by side.
    pub is_split: bool,
    /// Whether long lines of code are wrapped.
    pub wraps: bool,
    /// How many columns of code are scrolled off to the left.
    pub pan: usize,
}

impl Layout<'_> {
    /// Returns how many screen lines a row takes. It makes them only if it cannot tell otherwise.
    pub fn height(&self, row: usize) -> usize {
        match self.document.code(row) {
            Some(code) if self.is_beside_partner(code) => 0,
            Some(_) if !self.wraps => 1,
            _ => self.screen_lines(row).len(),
        }
    }

    fn is_beside_partner(&self, code: &Code) -> bool {
        self.is_split && code.kind == LineKind::Added && code.partner.is_some()
    }

    /// Returns the position so many screen lines on, or as near to that as the document allows.
    /// `isize::MIN` and `isize::MAX` go straight to the ends.
    pub fn walk(&self, from: Position, lines: isize) -> Position {
        let positions = |row| (0..self.height(row)).map(move |line| Position { row, line });
        let distance = lines.unsigned_abs();
        match lines {
            isize::MIN => Position::default(),
            isize::MAX => {
                let mut rows = (0..self.document.len()).rev();
                rows.find_map(|row| positions(row).next_back()).unwrap_or_default()
            }
            0.. => {
                let below = (from.row..self.document.len()).flat_map(positions);
                below.filter(|position| *position > from).take(distance).last().unwrap_or(from)
            }
            _ => {
                let above = (0..=from.row).rev().flat_map(|row| positions(row).rev());
                above.filter(|position| *position < from).take(distance).last().unwrap_or_default()
            }
        }
    }

    /// Returns where a position from an earlier layout is in this one.
    pub fn nearest_visible(&self, position: Position) -> Position {
        let Position { row, line } = position;
        match self.height(row) {
            0 => Position::start_of(
                self.document.code(row).and_then(|code| code.partner).unwrap_or(row),
            ),
            height => Position { row, line: line.min(height - 1) },
        }
    }

    /// Returns up to `count` screen lines from `top` on, each with its position.
    pub fn lines_from(&self, top: Position, count: usize) -> Vec<(Position, ScreenLine)> {
        let lines = (top.row..self.document.len()).flat_map(|row| {
            let positions = (0..).map(move |line| Position { row, line });
            positions.zip(self.screen_lines(row))
        });
        lines.skip(top.line).take(count).collect()
    }

    /// Returns a row's screen lines. There are none for a row that is shown beside its partner.
    pub fn screen_lines(&self, row: usize) -> Vec<ScreenLine> {
        let spread = |left: &Rich, right: &Rich, role| {
            vec![tinted(self.highlighted(&left.clone().spread(right.clone(), self.width)), role)]
        };
        match self.document.rows.get(row) {
            None => Vec::new(),
            Some(Row::Prose { lead, text }) => self.prose_lines(lead, text),
            Some(Row::Entry { left, right, .. }) => spread(left, right, Role::Text),
            Some(Row::File { title, note, .. }) => spread(title, note, Role::File),
            Some(Row::Hunk { title, .. }) => vec![glyphs_of(&title.clone().cut(self.width))],
            Some(Row::Code(code)) => {
                if self.is_split && self.document.sources[code.source].has_two_sides() {
                    self.side_by_side_lines(row, code)
                } else {
                    self.code_lines(row, code, self.unified_gutter(code), self.width)
                }
            }
        }
    }

    fn prose_lines(&self, lead: &Rich, text: &Rich) -> Vec<ScreenLine> {
        let lead = lead.clone().cut(self.width / 2);
        let continuation = continuation_of(&lead);
        let pieces = wrap(&self.highlighted(text), self.width - lead.width(), Break::AtSpace);
        let leads = iter::once(&lead).chain(iter::repeat(&continuation));
        leads.zip(pieces).map(|(lead, piece)| [glyphs_of(lead), piece].concat()).collect()
    }

    fn line_number(&self, code: &Code, line: usize) -> Rich {
        let digits = self.document.sources[code.source].digits();
        rich(Role::Gutter, format!("{:>digits$} ", line + 1))
    }

    /// Returns what stands left of a line of code: its number, and its sign or its annotation.
    fn unified_gutter(&self, code: &Code) -> Rich {
        let (_, line) = self.document.line_of(code);
        let number = self.line_number(code, line);
        let Some(annotation) = &code.annotation else { return number.then(sign(code.kind)) };
        let note = annotation.note.clone().fit((self.width * 2 / 5).min(56));
        note.and(Role::Border, " │").then(number)
    }

    fn side_by_side_lines(&self, row: usize, code: &Code) -> Vec<ScreenLine> {
        let (old_row, new_row) = match (code.kind, code.partner) {
            (LineKind::Context, _) => (Some(row), Some(row)),
            (LineKind::Removed, partner) => (Some(row), partner),
            (LineKind::Added, None) => (None, Some(row)),
            (LineKind::Added, Some(_)) => return Vec::new(),
        };
        let left_width = self.width.saturating_sub(1) / 2;
        let right_width = self.width.saturating_sub(left_width + 1);
        let left = self.one_side(old_row, |code| code.old_line, left_width);
        let right = self.one_side(new_row, |code| code.new_line, right_width);
        let blank = glyphs_of(&Rich::default().fit(left_width));
        let divider = glyphs_of(&rich(Role::Border, '│'));
        let mut lines = Vec::new();
        for index in 0..left.len().max(right.len()) {
            let right = right.get(index).map_or(&[][..], Vec::as_slice);
            lines.push([left.get(index).unwrap_or(&blank), &divider[..], right].concat());
        }
        lines
    }

    /// Returns one half of a side-by-side row. `line_of` picks the line number for that side.
    fn one_side(
        &self,
        row: Option<usize>,
        line_of: fn(&Code) -> usize,
        width: usize,
    ) -> Vec<ScreenLine> {
        let Some(row) = row else { return Vec::new() };
        let Some(code) = self.document.code(row) else { return Vec::new() };
        let gutter = self.line_number(code, line_of(code)).then(sign(code.kind));
        self.code_lines(row, code, gutter, width)
    }

    /// Returns a line of code after its gutter, as screen lines of exactly `width` cells.
    fn code_lines(&self, row: usize, code: &Code, gutter: Rich, width: usize) -> Vec<ScreenLine> {
        let gutter = gutter.cut(width);
        let room = width - gutter.width();
        let text = self.code_glyphs(row, code);
        let pieces = if self.wraps {
            wrap(&text, room, Break::Anywhere)
        } else {
            vec![clip(text, self.pan, room)]
        };
        let tint = match code.kind {
            LineKind::Context => Role::Text,
            LineKind::Removed => Role::RemovedLine,
            LineKind::Added => Role::AddedLine,
        };
        let blank = Glyph::new(" ", 1, Layers::of(Role::Text));
        let mut lines = Vec::with_capacity(pieces.len());
        for piece in pieces {
            let mut line = ScreenLine::with_capacity(width);
            if lines.is_empty() {
                push_rich(&mut line, &gutter);
            } else {
                let mark = rich(Role::Gutter, "↪ ");
                push_rich(&mut line, &Rich::default().spread(mark, gutter.width()));
            }
            line.extend(&piece);
            line.extend(iter::repeat_n(blank, room.saturating_sub(width_of(&piece))));
            lines.push(tinted(line, tint));
        }
        lines
    }

    /// Returns a line of code with its syntax colours, its changed words and the search's matches.
    fn code_glyphs(&self, row: usize, code: &Code) -> ScreenLine {
        let (lines, index) = self.document.line_of(code);
        let text = lines.shown(index);
        let decoration = self.decorations.get(&row);
        let mut colours = decoration.iter().flat_map(|decoration| &decoration.colours).peekable();
        let changed_words = decoration.map_or(&[][..], |decoration| &decoration.changed_words);
        let word_role =
            if code.kind == LineKind::Added { Role::AddedWord } else { Role::RemovedWord };
        let matches = self.matches_in(text);
        // Without wrapping, nothing past the right edge matters.
        let last_column = if self.wraps { usize::MAX } else { self.pan + self.width };

        let mut glyphs = ScreenLine::with_capacity(self.width);
        let mut offset = 0;
        let mut column = 0;
        for grapheme in graphemes(text) {
            if column > last_column {
                break;
            }
            while colours.next_if(|(range, _)| range.end <= offset).is_some() {}
            let mut layers = Layers::of(colours.peek().map_or(Role::Text, |(_, role)| *role));
            if covers(&matches, offset) {
                layers.highlight = Role::Match;
            } else if covers(changed_words, offset) {
                layers.highlight = word_role;
            }
            column += match grapheme.as_bytes() {
                [b' '..=b'~'] => {
                    glyphs.push(Glyph::new(grapheme, 1, layers));
                    1
                }
                b"\t" => {
                    push_text(&mut glyphs, &" ".repeat(TAB_WIDTH - column % TAB_WIDTH), layers)
                }
                _ => push_text(&mut glyphs, &printable(grapheme), layers),
            };
            offset += grapheme.len();
        }
        let note = match lines.hidden_bytes(index) {
            0 => self.document.line_end_note(code).unwrap_or_default().to_owned(),
            hidden => format!("… and {hidden} more bytes"),
        };
        push_text(&mut glyphs, &note, Layers::of(Role::Dim));
        glyphs
    }

    /// Returns the byte ranges that the search matches in `text`.
    fn matches_in(&self, text: &str) -> Vec<Range<usize>> {
        let Some(pattern) = self.pattern else { return Vec::new() };
        pattern.find_iter(text).map(|found| found.range()).collect()
    }

    /// Returns the glyphs of styled text, with the search's matches highlighted.
    fn highlighted(&self, text: &Rich) -> ScreenLine {
        let mut glyphs = glyphs_of(text);
        if self.pattern.is_some() {
            let matches = self.matches_in(&glyphs.iter().map(Glyph::text).collect::<String>());
            let mut offset = 0;
            for glyph in &mut glyphs {
                if covers(&matches, offset) {
                    glyph.layers.highlight = Role::Match;
                }
                offset += glyph.text().len();
            }
        }
        glyphs
    }
}

/// Returns what stands in place of `lead` on a paragraph's later lines: a bar goes on down the side,
/// and a label is not repeated.
fn continuation_of(lead: &Rich) -> Rich {
    let mut continuation = Rich::default();
    for (role, text) in lead.spans() {
        let span = rich(role, text);
        let span = if text.contains('▎') { span } else { Rich::default().fit(span.width()) };
        continuation = continuation.then(span);
    }
    continuation
}

/// Returns whether one of some sorted ranges holds `offset`.
fn covers(ranges: &[Range<usize>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges.get(next).is_some_and(|range| range.contains(&offset))
}

fn sign(kind: LineKind) -> Rich {
    match kind {
        LineKind::Context => rich(Role::Text, "  "),
        LineKind::Removed => rich(Role::Bad, "- "),
        LineKind::Added => rich(Role::Good, "+ "),
    }
}
