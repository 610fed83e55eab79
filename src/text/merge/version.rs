//! The three versions of the file that is being merged, indexed by line.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::lines::{BYTE_ORDER_MARK, is_blank, lacks_line_end, line_end, without_mark};
use crate::text::shape::{Atom, Edge, Shape};
use crate::text::syntax::{self, Language};

/// The inputs of a merge.
pub struct Versions<'a> {
    /// The file before the change.
    pub before: Version<'a>,
    /// The file as the change left it, which is the base of the merge.
    pub after: Version<'a>,
    /// The present file.
    pub now: Version<'a>,
}

impl Versions<'_> {
    /// Works out the shape of each version, which a merge by lines does not need.
    pub fn with_shapes(self) -> Self {
        Self {
            before: self.before.with_shape(),
            after: self.after.with_shape(),
            now: self.now.with_shape(),
        }
    }
}

/// Returns a file without its byte order mark, and with a line end on its last line.
pub fn whole_lines(raw: &[u8]) -> Cow<'_, [u8]> {
    let text = without_mark(raw);
    if lacks_line_end(text) { [text, line_end(text)].concat().into() } else { text.into() }
}

/// One version of the file. Its lines are counted from 0, and each has its line end.
pub struct Version<'a> {
    pub language: Language,
    /// The file's exact bytes.
    pub raw: &'a [u8],
    /// The file as [`whole_lines`] returns it.
    pub text: &'a [u8],
    pub lines: Vec<&'a [u8]>,
    /// The offset in `text` of each line, and then of the end.
    line_starts: Vec<usize>,
    /// The shape, which is empty until [`Versions::with_shapes`] is called.
    shape: Shape<'a>,
}

impl<'a> Version<'a> {
    /// Indexes `text`, which must be `whole_lines(raw)`.
    pub fn new(language: Language, raw: &'a [u8], text: &'a [u8]) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1);
        let line_starts: Vec<_> = std::iter::once(0).chain(line_ends).collect();
        let lines = line_starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect();
        Self { language, raw, text, lines, line_starts, shape: Shape::default() }
    }

    fn with_shape(self) -> Self {
        Self { shape: Shape::of(self.language, self.text), ..self }
    }

    /// Returns whether the file starts with a byte order mark.
    pub fn has_byte_order_mark(&self) -> bool {
        self.raw.starts_with(BYTE_ORDER_MARK)
    }

    /// Returns the bytes of a range of lines.
    pub fn slice(&self, lines: &Range<usize>) -> &'a [u8] {
        &self.text[self.line_starts[lines.start]..self.line_starts[lines.end]]
    }

    /// Returns the text reduced to what a formatter may not change.
    pub fn shape(&self) -> &Shape<'a> {
        &self.shape
    }

    /// Returns what the shape knows of the start of a line. The line past the last has an edge too.
    pub fn edge(&self, line: usize) -> &Edge {
        &self.shape.edges[line]
    }

    /// Returns the atoms that start in a range of lines.
    pub fn atoms(&self, lines: &Range<usize>) -> &[Atom<'a>] {
        &self.shape.atoms[self.edge(lines.start).atom..self.edge(lines.end).atom]
    }

    /// Returns whether a line is all whitespace.
    pub fn is_blank(&self, line: usize) -> bool {
        is_blank(self.lines[line])
    }

    /// Returns whether the lines are only whitespace that carries no meaning.
    pub fn is_spacing(&self, lines: &Range<usize>) -> bool {
        is_blank(self.slice(lines)) && self.atoms(lines).is_empty()
    }

    /// Returns the lines of a range that are not blank.
    pub fn non_blank(&self, lines: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        lines.filter(|&line| !self.is_blank(line))
    }

    /// Returns a number that orders lines by how deeply they are indented.
    pub fn level(&self, line: usize) -> usize {
        syntax::level(self.language, self.lines[line])
    }
}
