//! Syntax colours and changed words, worked out only for the rows near the screen.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::syntax::{Colours, Highlighter};
use super::{Code, Document};
use crate::text::{self, LineKind, Spans};

/// Lines are paired by likeness within blocks up to this long, and by position in longer ones.
const LONGEST_SEARCHED_BLOCK: usize = 24;

#[derive(Clone, Default)]
pub struct Decoration {
    pub colours: Colours,
    pub changed_words: Spans,
}

pub type Decorations = HashMap<usize, Decoration>;

impl Document {
    /// An entry for each row of code in `rows`, and for those beside them.
    pub(super) fn decorate(&self, rows: Range<usize>) -> Decorations {
        let partners = rows.clone().filter_map(|row| self.code(row)?.partner);
        let rows: BTreeSet<_> = rows.chain(partners).collect();
        let mut highlighters = HashMap::new();
        let mut decorate = |row, code: &Code| {
            let (lines, line) = self.line_of(code);
            let highlighter = highlighters
                .entry((code.source, code.kind == LineKind::Removed))
                .or_insert_with(|| Highlighter::new(&self.sources[code.source].path, lines));
            Decoration {
                colours: highlighter.as_mut().map(|it| it.colours(line)).unwrap_or_default(),
                changed_words: self.changed_words(row, code).unwrap_or_default(),
            }
        };
        rows.into_iter().filter_map(|row| Some((row, decorate(row, self.code(row)?)))).collect()
    }

    /// Compares a line with the most similar one on the other side of its block.
    fn changed_words(&self, row: usize, code: &Code) -> Option<Spans> {
        let is_changed =
            |row: &usize| self.code(*row).is_some_and(|it| it.kind != LineKind::Context);
        if !is_changed(&row) {
            return None;
        }
        let above = (0..row).rev().take_while(is_changed).take(LONGEST_SEARCHED_BLOCK);
        let below = (row + 1..).take_while(is_changed).take(LONGEST_SEARCHED_BLOCK);
        let mut block: Vec<_> = above.chain(below).collect();
        if block.len() >= LONGEST_SEARCHED_BLOCK {
            block.clear();
        }
        let others = code.partner.into_iter().chain(block).filter_map(|row| self.code(row));
        let compare = |other: &Code| {
            let (own, other) = (self.text_of(code).as_bytes(), self.text_of(other).as_bytes());
            match code.kind {
                LineKind::Removed => text::changed_words(own, other),
                _ => text::changed_words(other, own).map(|(old, new)| (new, old)),
            }
        };
        let size =
            |(own, other): &(Spans, Spans)| own.iter().chain(other).map(Range::len).sum::<usize>();
        let compared = others.filter(|other| other.kind != code.kind).filter_map(compare);
        let mut spans = compared.min_by_key(size)?.0;
        // A change of indentation is plain to see, and a block of colour there hides what matters.
        spans.retain(|span| {
            span.start > 0
                || self.text_of(code).as_bytes()[span.clone()].iter().any(|it| *it != b' ')
        });
        Some(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::rich::Rich;

    #[test]
    fn a_line_is_compared_with_its_like_and_not_with_a_comment_added_above_it() {
        let mut document = Document::default();
        let (old, new) = ("let limit = 10;\n", "// Servers are slow.\nlet limit = 30;\n");
        document.diff(&"a.rs".into(), Rich::default(), old.as_bytes(), new.as_bytes());
        let decorations = document.decorate(0..document.len());
        let words = |row| {
            let text = document.text_of(document.code(row).unwrap());
            decorations[&row]
                .changed_words
                .iter()
                .map(|span| &text[span.clone()])
                .collect::<String>()
        };
        assert_eq!([words(2), words(3), words(4)], ["10", "", "30"]);
    }
}
