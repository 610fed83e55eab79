//! Syntax colours and changed words, worked out in the background for the rows near the screen.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::content::Document;
use super::row::Code;
use super::syntax::{Colours, Highlighter};
use crate::app::history::{Line, LineKind, Spans, WordPairing};
use crate::tui::jobs::{Job, Waker};

/// The most changed lines in a block that are all compared with each other. In a longer block, a
/// line is compared only with its partner.
const LONGEST_SEARCHED_BLOCK: usize = 24;

/// Holds the colours of one row of code.
#[derive(Clone, Default)]
pub struct Decoration {
    pub colours: Colours,
    pub changed_words: Spans,
}

/// Maps a row's index to its decoration.
pub type Decorations = HashMap<usize, Decoration>;

/// Keeps the decorations of a pager's document, and has the missing ones worked out.
#[derive(Default)]
pub struct Decorator {
    pub decorations: Decorations,
    job: Job<(Arc<Document>, Decorations)>,
}

impl Decorator {
    /// Takes in what the background job has finished, unless that was for another document.
    pub fn collect(&mut self, document: &Arc<Document>) {
        if let Some((decorated, decorations)) = self.job.take()
            && Arc::ptr_eq(&decorated, document)
        {
            self.decorations.extend(decorations);
        }
    }

    /// Starts on the bare rows among those shown. Once there are none, it goes on to a page on each
    /// side, so that scrolling finds them ready.
    pub fn request(
        &self,
        document: &Arc<Document>,
        shown: Range<usize>,
        page: usize,
        waker: &Waker,
    ) {
        if self.job.is_busy() {
            return;
        }
        let near = shown.start.saturating_sub(page)..shown.end + page;
        let rows = if let Some(rows) = self.bare_rows(document, shown) {
            rows
        } else if let Some(rows) = self.bare_rows(document, near) {
            rows.start..rows.end + page
        } else {
            return;
        };
        let document = document.clone();
        self.job.start(waker, move || {
            let decorations = decorate(&document, rows);
            (document, decorations)
        });
    }

    /// Returns the rows from the first to the last line of code in `rows` that has no decoration.
    fn bare_rows(&self, document: &Document, mut rows: Range<usize>) -> Option<Range<usize>> {
        let is_bare =
            |row: &usize| document.code(*row).is_some() && !self.decorations.contains_key(row);
        let first = rows.clone().find(is_bare)?;
        let last = rows.rfind(is_bare)?;
        Some(first..last + 1)
    }
}

/// Returns a decoration for each line of code in `rows`, and for their partners.
fn decorate(document: &Document, rows: Range<usize>) -> Decorations {
    let partners = rows.clone().filter_map(|row| document.code(row)?.partner);
    let rows: BTreeSet<_> = rows.chain(partners).collect();
    let mut highlighters = HashMap::new();
    let mut words = HashMap::new();
    let mut decorations = Decorations::new();
    for row in rows {
        let Some(code) = document.code(row) else { continue };
        let (lines, line) = document.line_of(code);
        let is_old_version = code.kind == LineKind::Removed;
        let highlighter = highlighters
            .entry((code.source, is_old_version))
            .or_insert_with(|| Highlighter::new(&document.sources[code.source].path, lines));
        let colours = highlighter.as_mut().map(|highlighter| highlighter.colours(line));
        if code.kind != LineKind::Context && !words.contains_key(&row) {
            words.extend(changed_words(document, &rows_to_compare(document, row, code)));
        }
        let changed_words = words.remove(&row).unwrap_or_default();
        decorations.insert(row, Decoration { colours: colours.unwrap_or_default(), changed_words });
    }
    decorations
}

/// Returns, in order, the rows of the block that a changed line is in. For a long block it returns
/// only the line and its partner.
fn rows_to_compare(document: &Document, row: usize, code: &Code) -> Vec<usize> {
    let is_changed = |row: &usize| document.rows.get(*row).is_some_and(|row| row.is_changed_line());
    let above = (0..row).rev().take_while(is_changed).take(LONGEST_SEARCHED_BLOCK).count();
    let below = (row + 1..).take_while(is_changed).take(LONGEST_SEARCHED_BLOCK).count();
    if above + below < LONGEST_SEARCHED_BLOCK {
        return (row - above..=row + below).collect();
    }
    match code.partner {
        Some(partner) => vec![row.min(partner), row.max(partner)],
        None => vec![row],
    }
}

/// Compares changed lines with each other, and returns each row with the words that changed in it.
fn changed_words(document: &Document, rows: &[usize]) -> impl Iterator<Item = (usize, Spans)> {
    let lines: Vec<_> = rows
        .iter()
        .filter_map(|row| document.code(*row))
        .map(|code| Line { kind: code.kind, text: document.shown_text(code).as_bytes() })
        .collect();
    rows.iter().copied().zip(WordPairing::ByLikeness.changed_words(&lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::history::FileDiff;
    use crate::tui::rich::Rich;

    /// Returns the changed words of each line in the diff of two texts.
    fn changed_words_of(old: &str, new: &str) -> Vec<String> {
        let mut document = Document::default();
        let diff = FileDiff::new("a.rs".into(), None, None, old.into(), new.into());
        document.add_diff(Rich::default(), &diff);
        let decorations = decorate(&document, 0..document.len());
        let words = |row| {
            let text = document.shown_text(document.code(row)?);
            Some(decorations[&row].changed_words.iter().map(|span| &text[span.clone()]).collect())
        };
        (0..document.len()).filter_map(words).collect()
    }

    #[test]
    fn a_line_is_compared_with_its_like_and_not_with_a_comment_added_above_it() {
        let words =
            changed_words_of("let limit = 10;\n", "// Servers are slow.\nlet limit = 30;\n");
        assert_eq!(words, ["10", "", "30"]);
    }

    #[test]
    fn in_a_long_block_a_line_is_compared_with_its_partner() {
        let old = "let limit = 10;\n".repeat(LONGEST_SEARCHED_BLOCK);
        let words = changed_words_of(&old, "let limit = 30;\n");
        assert_eq!(words.concat(), "1030");
    }
}
