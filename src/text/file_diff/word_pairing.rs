//! Pairs the removed and added lines of a diff, to pick out the words that changed.

use std::ops::Range;

use crate::text::diff::{Line, LineKind};
use crate::text::likeness::{Spans, changed_words};

/// Chooses the line that a changed line is compared with. Both are in one block: some removed lines,
/// and the added lines that follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordPairing {
    /// Takes the line at the same position, but only if as many lines were added as removed.
    ByPosition,
    /// Takes the most similar line, and leaves changes of indentation unmarked. It compares every
    /// pair in a block, so the caller must keep blocks short.
    ByLikeness,
}

impl WordPairing {
    /// Returns, for each of a hunk's lines, the byte ranges of the words that changed in it.
    pub fn changed_words(self, lines: &[Line]) -> Vec<Spans> {
        let is_context = |line: &Line| line.kind == LineKind::Context;
        let mut words = Vec::with_capacity(lines.len());
        for block in lines.chunk_by(|above, below| is_context(above) == is_context(below)) {
            words.extend(self.words_in_block(block));
        }
        words
    }

    fn words_in_block(self, block: &[Line]) -> Vec<Spans> {
        let removed = block.partition_point(|line| line.kind == LineKind::Removed);
        let mut best: Vec<Option<Comparison>> = vec![None; block.len()];
        for (old, new) in self.pairs(removed, block.len() - removed) {
            let Some((old_words, new_words)) = changed_words(block[old].text, block[new].text)
            else {
                continue;
            };
            let changed_bytes = old_words.iter().chain(&new_words).map(Range::len).sum();
            // Among equally similar lines, the one at the same position wins, and then the nearest.
            let distance = if new - old == removed { 0 } else { new - old };
            let rank = (changed_bytes, distance);
            for (index, words) in [(old, old_words), (new, new_words)] {
                if best[index].as_ref().is_none_or(|best| rank < best.rank) {
                    best[index] = Some(Comparison { rank, words });
                }
            }
        }
        let mut all_words = Vec::with_capacity(block.len());
        for (line, comparison) in block.iter().zip(best) {
            let mut words = comparison.map(|comparison| comparison.words).unwrap_or_default();
            if self == Self::ByLikeness {
                // Indentation is plain to see, and a block of colour there hides what matters.
                words.retain(|span| !is_indentation(line, span));
            }
            all_words.push(words);
        }
        all_words
    }

    /// Returns the pairs to compare in a block, as indices of a removed and of an added line.
    fn pairs(self, removed: usize, added: usize) -> Vec<(usize, usize)> {
        match self {
            Self::ByPosition if removed == added => (0..removed).zip(removed..).collect(),
            Self::ByPosition => Vec::new(),
            Self::ByLikeness => (0..removed)
                .flat_map(|old| (removed..removed + added).map(move |new| (old, new)))
                .collect(),
        }
    }
}

/// Holds what comparing a line with one other line found.
#[derive(Clone)]
struct Comparison {
    /// The comparison with the lowest rank is the one that is shown.
    rank: (usize, usize),
    words: Spans,
}

fn is_indentation(line: &Line, span: &Range<usize>) -> bool {
    span.start == 0 && line.text[span.clone()].iter().all(|byte| *byte == b' ')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::diff::diff;

    fn marked(pairing: WordPairing, old: &str, new: &str) -> Vec<String> {
        let lines = diff(old.as_bytes(), new.as_bytes(), 3).remove(0).lines;
        let text_of = |(line, spans): (&Line, Spans)| {
            spans.into_iter().map(|span| String::from_utf8_lossy(&line.text[span])).collect()
        };
        lines.iter().zip(pairing.changed_words(&lines)).map(text_of).collect()
    }

    #[test]
    fn only_likeness_pairs_lines_in_a_block_of_unequal_sides() {
        let old = "same\nlet limit = 10;\n";
        let new = "same\n// Servers are slow.\nlet limit = 30;\n";
        assert_eq!(marked(WordPairing::ByLikeness, old, new), ["", "10", "", "30"]);
        assert_eq!(marked(WordPairing::ByPosition, old, new), ["", "", "", ""]);
    }

    #[test]
    fn only_position_marks_indentation() {
        let old = "let limit = 10;\n";
        let new = "  let limit = 30;\n";
        assert_eq!(marked(WordPairing::ByLikeness, old, new), ["10", "30"]);
        assert_eq!(marked(WordPairing::ByPosition, old, new), ["10", "  30"]);
    }
}
