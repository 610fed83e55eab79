//! Ranks a change's hunks by how likely each is to be behind a failure. The ranking only decides
//! what is tried first.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::query::{self, FileChange};
use crate::model::ProjectPath;
use crate::store::Snapshot;

/// Words with fewer letters than this say nothing about a failure.
const MIN_WORD_LETTERS: usize = 3;

/// The distinct words of a text, in lower case.
type Words = HashSet<Vec<u8>>;

/// What a file is for, from the least to the most wanted as an answer. Undoing a test makes it pass
/// too, but mends nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Prose,
    Test,
    Code,
}

impl Role {
    /// Guesses a file's role from its path.
    fn of(path: &ProjectPath) -> Self {
        if matches!(path.extension(), Some("md" | "rst" | "adoc")) {
            return Self::Prose;
        }
        let mut words = path.as_bytes().fields_with(|character| !character.is_alphanumeric());
        let is_test = words.any(|word| {
            matches!(word, b"test" | b"tests" | b"spec" | b"specs" | b"conftest" | b"snapshots")
        });
        if is_test { Self::Test } else { Self::Code }
    }
}

/// The smallest part of a change that can be undone: a hunk, or an edit that has no hunks to pick.
#[derive(Clone, Debug)]
pub struct Piece {
    pub path: ProjectPath,
    /// The number by which an undo picks it.
    pub hunk: usize,
    pub role: Role,
    /// How much it has in common with the failure's output.
    pub likeness: f64,
}

/// Returns the pieces of some files, with the one most likely to be behind the `failure` last.
pub fn ranked(snapshot: &Snapshot, files: &[FileChange], failure: &str) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut words_of_pieces = Vec::new();
    for file in files {
        let role = Role::of(&file.path);
        for diff in query::file_diffs(snapshot, file) {
            let diff = diff?;
            let hunks = diff.hunks();
            for (index, number) in diff.hunk_numbers().enumerate() {
                let mut piece_words: Words = words(file.path.as_bytes()).collect();
                if let Some(hunk) = hunks.get(index) {
                    piece_words.extend(hunk.lines.iter().flat_map(|line| words(line.text)));
                }
                words_of_pieces.push(piece_words);
                pieces.push(Piece { path: file.path.clone(), hunk: number, role, likeness: 0.0 });
            }
        }
    }

    let counts = count_words(failure, &words_of_pieces);
    for (piece, piece_words) in pieces.iter_mut().zip(&words_of_pieces) {
        piece.likeness = likeness(piece_words, &counts);
    }
    pieces.sort_by(|a, b| a.role.cmp(&b.role).then(a.likeness.total_cmp(&b.likeness)));
    Ok(pieces)
}

/// How common one of the failure's words is.
#[derive(Default)]
struct WordCount {
    /// How often the failure has it.
    in_failure: u32,
    /// How many pieces have it.
    in_pieces: u32,
}

impl WordCount {
    /// Returns what the word counts for: more the more often the failure has it, and the fewer
    /// pieces do. It is a whole number, so that the order of the words cannot change a sum.
    fn weight(&self) -> u64 {
        (1000.0 * libm::log1p(f64::from(self.in_failure)) / f64::from(self.in_pieces)) as u64
    }
}

/// Counts each word of the failure, there and in the pieces.
fn count_words(failure: &str, words_of_pieces: &[Words]) -> HashMap<Vec<u8>, WordCount> {
    let mut counts: HashMap<_, WordCount> = HashMap::new();
    for word in words(failure.as_bytes()) {
        counts.entry(word).or_default().in_failure += 1;
    }
    for word in words_of_pieces.iter().flatten() {
        if let Some(count) = counts.get_mut(word) {
            count.in_pieces += 1;
        }
    }
    counts
}

/// Returns the mean weight of a piece's words. A word that the failure lacks weighs nothing.
fn likeness(piece_words: &Words, counts: &HashMap<Vec<u8>, WordCount>) -> f64 {
    let total: u64 =
        piece_words.iter().filter_map(|word| counts.get(word)).map(WordCount::weight).sum();
    total as f64 / piece_words.len().max(1) as f64
}

/// Returns the runs of ASCII letters in a text that are long enough to count, in lower case.
fn words(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    text.split(|byte| !byte.is_ascii_alphabetic())
        .filter(|word| word.len() >= MIN_WORD_LETTERS)
        .map(<[u8]>::to_ascii_lowercase)
}
