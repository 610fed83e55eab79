//! Turns one row of a document into screen lines.

use std::ops::Range;

use regex::Regex;

use super::decorate::Decorations;
use super::{Code, Document, Row};
use crate::model::wording::printable;
use crate::text::LineKind;
use crate::tui::rich::{Rich, TAB_WIDTH, glyphs, graphemes, rich};
use crate::tui::theme::Role;

/// The longest emoji fit, and only heaps of combining marks do not.
const GLYPH_BYTES: usize = 35;

/// What one or two cells show. It holds its text itself, since a frame makes thousands.
#[derive(Clone, Copy)]
pub struct Glyph {
    bytes: [u8; GLYPH_BYTES],
    length: u8,
    pub width: u8,
    /// Styles from the bottom up: the text's own, its line's, and a highlight.
    pub layers: [Role; 3],
}

impl Glyph {
    fn new(text: &str, width: usize, layers: [Role; 3]) -> Self {
        let (text, width) = if text.len() > GLYPH_BYTES { ("\u{fffd}", 1) } else { (text, width) };
        let mut bytes = [0; GLYPH_BYTES];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() as u8, width: width as u8, layers }
    }

    pub fn text(&self) -> &str {
        match self.bytes[..self.length.into()] {
            [b' '] => " ",
            ref bytes => str::from_utf8(bytes).unwrap_or_default(),
        }
    }
}

pub type Strip = Vec<Glyph>;

pub struct Layout<'a> {
    pub document: &'a Document,
    pub decorations: &'a Decorations,
    pub pattern: Option<&'a Regex>,
    pub width: usize,
    pub is_split: bool,
    pub wraps: bool,
    /// How many columns of code are scrolled off to the left.
    pub pan: usize,
}

impl Layout<'_> {
    /// How many strips a row has, without making them where that is plain.
    pub fn height(&self, row: usize) -> usize {
        match self.document.code(row) {
            Some(code) if self.is_beside_another(code) => 0,
            Some(_) if !self.wraps => 1,
            _ => self.strips(row).len(),
        }
    }

    fn is_beside_another(&self, code: &Code) -> bool {
        self.is_split && code.kind == LineKind::Added && code.partner.is_some()
    }

    /// None at all for a row that is shown beside another.
    pub fn strips(&self, row: usize) -> Vec<Strip> {
        let one = |text: Rich, line| vec![tinted(self.searched(&text), line)];
        match self.document.rows.get(row) {
            None => Vec::new(),
            Some(Row::Prose { lead, text, .. }) => self.prose(lead, text),
            Some(Row::Entry { left, right, .. }) => {
                one(left.clone().spread(right.clone(), self.width), Role::Text)
            }
            Some(Row::File { title, note, .. }) => {
                one(title.clone().spread(note.clone(), self.width), Role::File)
            }
            Some(Row::Hunk { title, .. }) => vec![strip(&title.clone().cut(self.width))],
            Some(Row::Code(code))
                if self.is_split && self.document.sources[code.source].has_two_sides() =>
            {
                self.split(row, code)
            }
            Some(Row::Code(code)) => self.code(row, self.unified_gutter(code), self.width),
        }
    }

    fn prose(&self, lead: &Rich, text: &Rich) -> Vec<Strip> {
        let lead = lead.clone().cut(self.width / 2);
        // A bar goes on down the side; a label is not repeated.
        let blanked = |(role, text): (Role, &str)| match text.contains('▎') {
            true => rich(role, text),
            false => Rich::default().fit(rich(role, text).width()),
        };
        let hanging = lead.spans().map(blanked).fold(Rich::default(), Rich::then);
        let pieces = wrap(self.searched(text), self.width - lead.width(), true).into_iter();
        let leads = std::iter::once(&lead).chain(std::iter::repeat(&hanging));
        leads.zip(pieces).map(|(lead, piece)| [strip(lead), piece].concat()).collect()
    }

    fn number(&self, code: &Code, line: usize) -> String {
        let digits = self.document.sources[code.source].digits();
        format!("{:>digits$} ", line + 1)
    }

    fn unified_gutter(&self, code: &Code) -> Rich {
        let number = rich(Role::Gutter, self.number(code, self.document.line_of(code).1));
        match &code.margin {
            Some(margin) => margin
                .0
                .clone()
                .fit((self.width * 2 / 5).min(56))
                .and(Role::Border, " │")
                .then(number),
            None => number.then(sign(code.kind)),
        }
    }

    fn split(&self, row: usize, code: &Code) -> Vec<Strip> {
        let (left, right) = match (code.kind, code.partner) {
            (LineKind::Context, _) => (Some(row), Some(row)),
            (LineKind::Removed, partner) => (Some(row), partner),
            (LineKind::Added, None) => (None, Some(row)),
            (LineKind::Added, Some(_)) => return Vec::new(),
        };
        let half = self.width.saturating_sub(1) / 2;
        let side = |row: Option<usize>, line: fn(&Code) -> usize, width| {
            let Some((row, code)) = row.zip(row.and_then(|row| self.document.code(row))) else {
                return Vec::new();
            };
            let gutter = rich(Role::Gutter, self.number(code, line(code)));
            self.code(row, gutter.then(sign(code.kind)), width)
        };
        let left = side(left, |code| code.old, half);
        let right = side(right, |code| code.new, self.width.saturating_sub(half + 1));
        let (blank, divider) = (strip(&Rich::default().fit(half)), strip(&rich(Role::Border, '│')));
        let join = |at| {
            let right = right.get(at).map_or(&[][..], Vec::as_slice);
            [left.get(at).unwrap_or(&blank), &divider[..], right].concat()
        };
        (0..left.len().max(right.len())).map(join).collect()
    }

    /// Strips of exactly `width` cells.
    fn code(&self, row: usize, gutter: Rich, width: usize) -> Vec<Strip> {
        let Some(code) = self.document.code(row) else { return Vec::new() };
        let gutter = gutter.cut(width);
        let room = width - gutter.width();
        let text = self.code_glyphs(row, code);
        let pieces =
            if self.wraps { wrap(text, room, false) } else { vec![window(text, self.pan, room)] };
        let wrapped = (pieces.len() > 1)
            .then(|| Rich::default().spread(rich(Role::Gutter, "↪ "), gutter.width()));
        let gutters = std::iter::once(&gutter).chain(wrapped.iter().cycle());
        let line = match code.kind {
            LineKind::Context => Role::Text,
            LineKind::Removed => Role::RemovedLine,
            LineKind::Added => Role::AddedLine,
        };
        let finish = |(gutter, piece): (&Rich, Strip)| {
            let mut whole = Strip::with_capacity(width);
            gutter.spans().for_each(|(role, text)| {
                _ = push(&mut whole, text, [role, Role::Text, Role::Text])
            });
            whole.extend(&piece);
            let blank = Glyph::new(" ", 1, [Role::Text; 3]);
            whole.extend(std::iter::repeat_n(blank, room.saturating_sub(width_of(&piece))));
            tinted(whole, line)
        };
        gutters.zip(pieces).map(finish).collect()
    }

    fn code_glyphs(&self, row: usize, code: &Code) -> Strip {
        let (lines, index) = self.document.line_of(code);
        let (text, hidden) = lines.shown(index);
        let decoration = self.decorations.get(&row);
        let mut colours = decoration.iter().flat_map(|it| &it.colours).peekable();
        let words = decoration.map_or(&[][..], |it| &it.changed_words);
        let word = if code.kind == LineKind::Added { Role::AddedWord } else { Role::RemovedWord };
        let matches = self.matches(text);
        let mut glyphs = Strip::with_capacity(self.width);
        let (mut at, mut column) = (0, 0);
        // Without wrapping, nothing past the right edge matters.
        let end = if self.wraps { usize::MAX } else { self.pan + self.width };
        for glyph in graphemes(text) {
            if column > end {
                break;
            }
            while colours.next_if(|(range, _)| range.end <= at).is_some() {}
            let own = colours.peek().map_or(Role::Text, |(_, role)| *role);
            let highlight = match (covers(&matches, at), covers(words, at)) {
                (true, _) => Role::Match,
                (false, true) => word,
                (false, false) => Role::Text,
            };
            let layers = [own, Role::Text, highlight];
            column += match glyph.as_bytes() {
                [b' '..=b'~'] => {
                    glyphs.push(Glyph::new(glyph, 1, layers));
                    1
                }
                b"\t" => push(&mut glyphs, &" ".repeat(TAB_WIDTH - column % TAB_WIDTH), layers),
                _ => push(&mut glyphs, &printable(glyph), layers),
            };
            at += glyph.len();
        }
        let note = match hidden {
            0 => self.document.line_end_note(code).unwrap_or_default().to_owned(),
            _ => format!("… and {hidden} more bytes"),
        };
        push(&mut glyphs, &note, [Role::Dim, Role::Text, Role::Text]);
        glyphs
    }

    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        self.pattern.iter().flat_map(|it| it.find_iter(text)).map(|found| found.range()).collect()
    }

    fn searched(&self, text: &Rich) -> Strip {
        let mut glyphs = strip(text);
        if self.pattern.is_some() {
            let matches = self.matches(&glyphs.iter().map(|it| it.text()).collect::<String>());
            let mut at = 0;
            for glyph in &mut glyphs {
                glyph.layers[2] = if covers(&matches, at) { Role::Match } else { Role::Text };
                at += glyph.text().len();
            }
        }
        glyphs
    }
}

/// `ranges` are in order.
fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|it| it.contains(&at))
}

fn sign(kind: LineKind) -> Rich {
    match kind {
        LineKind::Context => rich(Role::Text, "  "),
        LineKind::Removed => rich(Role::Bad, "- "),
        LineKind::Added => rich(Role::Good, "+ "),
    }
}

/// Returns the cells added.
fn push(strip: &mut Strip, text: &str, layers: [Role; 3]) -> usize {
    let start = strip.len();
    let visible = glyphs(text).filter(|(_, width)| *width > 0);
    strip.extend(visible.map(|(text, width)| Glyph::new(text, width, layers)));
    width_of(&strip[start..])
}

fn strip(text: &Rich) -> Strip {
    let mut strip = Strip::new();
    for (role, part) in text.spans() {
        push(&mut strip, part, [role, Role::Text, Role::Text]);
    }
    strip
}

fn tinted(mut strip: Strip, line: Role) -> Strip {
    strip.iter_mut().for_each(|glyph| glyph.layers[1] = line);
    strip
}

fn width_of(glyphs: &[Glyph]) -> usize {
    glyphs.iter().map(|glyph| usize::from(glyph.width)).sum()
}

/// How many of the first glyphs fit in `width` cells.
fn fitting(glyphs: &[Glyph], mut width: usize) -> usize {
    glyphs
        .iter()
        .map_while(|glyph| width.checked_sub(glyph.width.into()).map(|left| width = left))
        .count()
}

/// The part of a line that is in view, ending in a mark if there is more.
fn window(mut glyphs: Strip, pan: usize, width: usize) -> Strip {
    glyphs.drain(..fitting(&glyphs, pan));
    if width_of(&glyphs) > width {
        glyphs.truncate(fitting(&glyphs, width.saturating_sub(1)));
        glyphs.extend(strip(&rich(Role::Dim, '›').cut(width)));
    }
    glyphs
}

/// At least one piece.
fn wrap(glyphs: Strip, width: usize, at_spaces: bool) -> Vec<Strip> {
    let mut pieces = Vec::new();
    let mut rest = &glyphs[..];
    loop {
        let end = fitting(rest, width).max(1);
        if end >= rest.len() {
            pieces.push(rest.to_vec());
            return pieces;
        }
        let space = rest[..=end].iter().rposition(|glyph| at_spaces && glyph.text() == " ");
        let (end, next) = space.filter(|at| *at > end / 2).map_or((end, end), |at| (at, at + 1));
        pieces.push(rest[..end].to_vec());
        rest = &rest[next..];
    }
}
