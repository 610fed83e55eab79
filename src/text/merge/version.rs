use std::ops::Range;

use crate::text::lines::is_blank;
use crate::text::shape::{Atom, Edge, Shape};
use crate::text::syntax::{self, Language};

/// One version of the file, by lines. Every line has its line end.
pub struct Version<'a> {
    pub language: Language,
    pub text: &'a [u8],
    pub lines: Vec<&'a [u8]>,
    starts: Vec<usize>,
    /// Empty until `with_shape`: an ordinary merge does not need it.
    shape: Shape<'a>,
}

impl<'a> Version<'a> {
    pub fn new(language: Language, text: &'a [u8]) -> Self {
        let ends = memchr::memchr_iter(b'\n', text).map(|end| end + 1);
        let starts: Vec<_> = std::iter::once(0).chain(ends).collect();
        let lines = starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect();
        Self { language, text, lines, starts, shape: Shape::default() }
    }

    pub fn with_shape(self) -> Self {
        Self { shape: Shape::of(self.language, self.text), ..self }
    }

    pub fn slice(&self, lines: &Range<usize>) -> &'a [u8] {
        &self.text[self.starts[lines.start]..self.starts[lines.end]]
    }

    pub fn shape(&self) -> &Shape<'a> {
        &self.shape
    }

    pub fn edge(&self, line: usize) -> &Edge {
        &self.shape().edges[line]
    }

    pub fn atoms(&self, lines: &Range<usize>) -> &[Atom<'a>] {
        &self.shape().atoms[self.edge(lines.start).atom..self.edge(lines.end).atom]
    }

    pub fn is_blank(&self, line: usize) -> bool {
        is_blank(self.lines[line])
    }

    /// Whether the lines are only white space that carries no meaning.
    pub fn is_spacing(&self, lines: &Range<usize>) -> bool {
        is_blank(self.slice(lines)) && self.atoms(lines).is_empty()
    }

    /// The lines of a range that are not blank.
    pub fn filled(&self, lines: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        lines.filter(|&line| !self.is_blank(line))
    }

    pub fn level(&self, line: usize) -> usize {
        syntax::level(self.language, self.lines[line])
    }
}

/// How far up and down a run of items could be moved, within `bounds`, leaving the same sequence
/// when it is taken out.
pub fn play<T: PartialEq>(items: &[T], run: &Range<usize>, bounds: Range<usize>) -> (usize, usize) {
    let up = (bounds.start..run.start).rev().take_while(|&at| items[at] == items[at + run.len()]);
    let down = (run.end..bounds.end).take_while(|&at| items[at] == items[at - run.len()]);
    (up.count(), down.count())
}

pub fn shifted(range: &Range<usize>, by: isize) -> Range<usize> {
    range.start.saturating_add_signed(by)..range.end.saturating_add_signed(by)
}
