//! Diffs one version of a file with the next, by lines and apart from whitespace.

use std::hash::BuildHasher;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};
use gix_imara_diff::{Algorithm, Diff, Hunk, IndentHeuristic, IndentLevel, Token};

use crate::text::likeness::CommonEnds;
use crate::text::lines::count_lines;

/// How many columns a tab counts for when hunks are placed by indentation.
const TAB_WIDTH: u8 = 8;

/// What is kept of a line in order to compare it.
#[derive(Clone, Copy)]
pub(super) struct LineKey {
    /// The hash of the line without its whitespace.
    pub hash: u64,
    /// How many of its bytes are letters or digits. Every byte outside ASCII counts.
    pub weight: usize,
    indent: IndentLevel,
}

impl LineKey {
    /// Returns the key of a line. `buffer` is scratch space, which saves an allocation per line.
    fn of(line: &[u8], buffer: &mut Vec<u8>) -> Self {
        buffer.clear();
        buffer.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
        let is_weighty = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
        Self {
            hash: FixedState::default().hash_one(&buffer),
            weight: buffer.iter().filter(is_weighty).count(),
            indent: IndentLevel::for_ascii_line(line.iter().copied(), TAB_WIDTH),
        }
    }
}

/// A version of a file, with the key of each line. The default is an empty file.
#[derive(Default)]
pub struct KeyedLines {
    text: Vec<u8>,
    keys: Vec<LineKey>,
}

impl KeyedLines {
    /// Moves on to the version `text`, and returns what it changed. The lines that both versions
    /// start and end with are not hashed again.
    pub fn step_to(&mut self, text: Vec<u8>) -> LineStep {
        let common = CommonEnds::of(&self.text, &text);
        let start = count_lines(&text[..common.prefix]);
        let end = self.keys.len() - count_lines(&text[text.len() - common.suffix..]);
        let old_keys = self.keys.clone();
        let mut buffer = Vec::new();
        let changed_lines = common.strip_from(&text).lines_with_terminator();
        self.keys.splice(start..end, changed_lines.map(|line| LineKey::of(line, &mut buffer)));
        self.text = text;
        LineStep::between(&old_keys, &self.keys)
    }
}

/// What one version changed, apart from whitespace. Steps do not depend on each other, so they can
/// be worked out in parallel.
pub struct LineStep {
    pub(super) replacements: Vec<Replacement>,
}

/// A run of lines that a step replaces with another. Either may be empty.
pub(super) struct Replacement {
    /// Where the run starts in the old version, in lines counted from 0.
    pub start: usize,
    pub removed: Vec<LineKey>,
    pub added: Vec<LineKey>,
}

impl LineStep {
    /// Diffs two versions with gitoxide's port of git's own diff. Any other diff pairs up blank
    /// lines differently, and so disagrees with `git blame` on some lines in every hundred.
    fn between(old: &[LineKey], new: &[LineKey]) -> Self {
        let mut interner =
            Interner { tokens: HashMap::with_capacity(old.len()), indents: Vec::new() };
        let old_tokens: Vec<_> = old.iter().map(|line| interner.token(line)).collect();
        let new_tokens: Vec<_> = new.iter().map(|line| interner.token(line)).collect();
        let indents = interner.indents;

        let mut diff = Diff::default();
        diff.compute_with(Algorithm::Myers, &old_tokens, &new_tokens, indents.len() as u32);
        let heuristic = IndentHeuristic::new(|Token(index)| indents[index as usize]);
        diff.postprocess_with(&old_tokens, &new_tokens, heuristic);

        let replacements = diff.hunks().map(|Hunk { before, after }| Replacement {
            start: before.start as usize,
            removed: keys_in(old, before),
            added: keys_in(new, after),
        });
        Self { replacements: replacements.collect() }
    }

    /// Returns how many lines the step adds, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        let added = self.replacements.iter().map(|replacement| replacement.added.len()).sum();
        let removed = self.replacements.iter().map(|replacement| replacement.removed.len()).sum();
        (added, removed)
    }
}

fn keys_in(keys: &[LineKey], lines: Range<u32>) -> Vec<LineKey> {
    keys[lines.start as usize..lines.end as usize].to_vec()
}

/// Numbers the distinct lines from 0, as the diff needs them.
struct Interner {
    tokens: HashMap<u64, Token>,
    /// The indentation of the first line that got each token.
    indents: Vec<IndentLevel>,
}

impl Interner {
    fn token(&mut self, line: &LineKey) -> Token {
        *self.tokens.entry(line.hash).or_insert_with(|| {
            self.indents.push(line.indent);
            Token(self.indents.len() as u32 - 1)
        })
    }
}
