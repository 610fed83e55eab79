//! A change's hunks, ranked by how likely each is to be behind a failure. The ranking only decides
//! what is tried first.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::query::{self, FileChange};
use crate::model::ProjectPath;
use crate::store::Snapshot;
use crate::text;

/// From the least to the most wanted as an answer. Undoing a test makes it pass too, but mends nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Prose,
    Test,
    Code,
}

impl Role {
    fn of(path: &ProjectPath) -> Self {
        let mut words = path.as_bytes().fields_with(|letter| !letter.is_alphanumeric());
        if matches!(path.extension(), Some("md" | "rst" | "adoc")) {
            Self::Prose
        } else if words.any(|word| {
            matches!(word, b"test" | b"tests" | b"spec" | b"specs" | b"conftest" | b"snapshots")
        }) {
            Self::Test
        } else {
            Self::Code
        }
    }
}

/// One hunk, or a file that has no more than one.
#[derive(Clone, Debug)]
pub struct Piece {
    pub path: ProjectPath,
    /// Counted as `undo` counts them.
    pub hunk: usize,
    pub role: Role,
    /// How much it has in common with the failure's output.
    pub likeness: f64,
}

/// The likeliest piece comes last.
pub fn ranked(snapshot: &Snapshot, files: &[FileChange], failure: &str) -> Result<Vec<Piece>> {
    let (mut pieces, mut texts) = (Vec::new(), Vec::new());
    for file in files {
        let first = texts.len();
        for run in &file.runs {
            let (before, after) = (
                query::entry_bytes(snapshot, run.before)?,
                query::entry_bytes(snapshot, run.after)?,
            );
            let (count, is_text) = (
                run.hunk_count(&before, &after),
                !text::is_binary(&before) && !text::is_binary(&after),
            );
            let hunks =
                if is_text { text::diff(&before, &after, text::CONTEXT) } else { Vec::new() };
            for hunk in 0..count {
                let lines =
                    hunks.get(hunk).into_iter().flat_map(|hunk| &hunk.lines).map(|line| line.text);
                texts.push(lines.chain([file.path.as_bytes()]).flat_map(words).collect());
            }
        }
        let (path, role) = (&file.path, Role::of(&file.path));
        pieces.extend((0..texts.len() - first).map(|hunk| Piece {
            path: path.clone(),
            hunk,
            role,
            likeness: 0.0,
        }));
    }
    for (piece, likeness) in pieces.iter_mut().zip(likenesses(&texts, failure)) {
        piece.likeness = likeness;
    }
    pieces.sort_by(|a, b| a.role.cmp(&b.role).then(a.likeness.total_cmp(&b.likeness)));
    Ok(pieces)
}

/// A word counts for more the oftener the failure has it, and the fewer of the texts do.
fn likenesses(texts: &[HashSet<Vec<u8>>], failure: &str) -> Vec<f64> {
    let mut counts: HashMap<_, (f64, f64)> = HashMap::new();
    words(failure.as_bytes()).for_each(|word| counts.entry(word).or_default().0 += 1.0);
    for word in texts.iter().flatten() {
        counts.get_mut(word).into_iter().for_each(|count| count.1 += 1.0);
    }
    let likeness = |text: &HashSet<Vec<u8>>| {
        let shared = text.iter().filter_map(|word| counts.get(word));
        // In whole numbers, so that the order of the words cannot change the sum.
        let sum: u64 = shared
            .map(|(in_failure, in_texts)| (1000.0 * libm::log1p(*in_failure) / in_texts) as u64)
            .sum();
        sum as f64 / text.len().max(1) as f64
    };
    texts.iter().map(likeness).collect()
}

fn words(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let words = text.split(|byte| !byte.is_ascii_alphabetic());
    words.filter(|word| word.len() > 2).map(<[u8]>::to_ascii_lowercase)
}
